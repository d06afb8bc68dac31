package learned

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// clusterTrial tells strays from a limit that other busy clusters share. They take up what this one
// leaves, so its cuts seem to fail even under a steady limit. Undoing the cuts is therefore a trial:
// strays stay as frequent at the higher pace, and the refusals of a limit grow.
//
// Once any cluster's trial has met a limit, all of them slow down together. Refusals then become rare
// unless they are strays after all, in which case cuts may be undone again.
type clusterTrial struct {
	// before is the plan that was in force when cuts were last undone.
	before plan
	// foundLimit is set once a trial has met a limit, which last happened at foundAt.
	foundLimit bool
	foundAt    unit.Instant
	// calls and overshoots are counted since then, and the latest count most.
	calls, overshoots float64
	// peak is the highest rate that a refusal has ended, and deep is set once cuts have left little of it.
	peak unit.Rate
	deep bool
}

func (t *clusterTrial) noteLimit(now unit.Instant) {
	t.foundLimit, t.foundAt = true, now
	t.calls, t.overshoots = 0, 0
}

// refusalsPersist reports whether refusals are still frequent, although all clusters have had time to slow down.
func (t *clusterTrial) refusalsPersist(now unit.Instant) bool {
	return now.Sub(t.foundAt) > tuning.ClustersSlowDownIn &&
		t.overshoots > tuning.OvershootsToPersist && t.overshoots > tuning.PersistentPart*t.calls
}

// amongClusters reports whether other clusters are busy on the same quota.
func (c Conditions) amongClusters() bool { return c.Leads && c.Share < tuning.LoneShare }

// judgesCuts takes in the same refusal as cutsFailed, and reports whether cuts may be undone at all.
func (e *estimator) judgesCuts(c Conditions, gap float64) bool {
	trial := &e.cuts.trial
	trial.calls = trial.calls*tuning.TrialMemory + gap
	trial.overshoots = trial.overshoots*tuning.TrialMemory + 1
	trial.peak = max(trial.peak, e.plan.rate)
	if e.plan.phase != unpaced && e.plan.rate < tuning.DeepCut*trial.peak {
		trial.deep = true
	}
	return !c.amongClusters() || !trial.foundLimit || trial.deep || trial.refusalsPersist(c.Now)
}

// endTrial goes back below the plan from before the trial, which lets the other clusters recover from it.
func (e *estimator) endTrial(now unit.Instant) {
	e.cuts.trial.noteLimit(now)
	e.plan = e.cuts.trial.before
	e.plan.rate *= tuning.AfterTrial
	e.plan.estimate *= tuning.AfterTrial
	e.recovery = recovery{}
	e.strays.drop()
}

// takeConfirmation follows the first news that another cluster's trial has met a limit. This cluster's
// own trial might never show that, because it gains all that the others give up.
func (e *estimator) takeConfirmation(now unit.Instant) {
	switch {
	case e.cuts.trial.foundLimit:
	case e.strays.belief == proven:
		e.endTrial(now)
	default:
		e.cuts.trial.noteLimit(now)
	}
}
