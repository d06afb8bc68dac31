package learned

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// clusterTrial tells strays from a limit that other busy clusters share. Until they follow a cut, they
// take up what this one leaves, so its cuts seem to fail even under a steady limit. The first undoing of
// the cuts is therefore a trial: strays stay as frequent at the higher pace, and the refusals of a limit grow.
//
// Once the trial has met a limit, refusals become rare unless they are strays after all, in which
// case cuts may be undone again.
type clusterTrial struct {
	// before is the plan that was in force when cuts were last undone.
	before plan
	// foundLimit is set once a trial, a clean run or a lesson has shown a limit, which last happened at foundAt.
	foundLimit bool
	foundAt    unit.Instant
	// calls and overshoots are counted since then, and the latest count most.
	calls, overshoots float64
	// peak is the highest rate that a refusal has ended since then, and deep is set once cuts have left little of it.
	peak unit.Rate
	deep bool
}

func (t *clusterTrial) noteLimit(now unit.Instant) {
	t.foundLimit, t.foundAt = true, now
	t.calls, t.overshoots = 0, 0
	t.peak, t.deep = 0, false
}

// noteCleanRun takes a long run with no refusal as proof of a limit, so that a teacher needs no trial.
// Strays would have gone on at the lower pace.
func (e *estimator) noteCleanRun(c Conditions) {
	if c.InTouch && e.plan.held >= tuning.CleanRun && !e.cuts.trial.foundLimit && !e.strays.established() {
		e.cuts.trial.noteLimit(c.Now)
	}
}

// refusalsPersist reports whether refusals are still frequent, although all clusters have had time to slow down.
func (t *clusterTrial) refusalsPersist(now unit.Instant) bool {
	return now.Sub(t.foundAt) > tuning.ClustersSlowDownIn &&
		t.overshoots > tuning.OvershootsToPersist && t.overshoots > tuning.PersistentPart*t.calls
}

// amongClusters reports whether other clusters are busy on the same quota.
func (c Conditions) amongClusters() bool { return c.Leads && c.Share < tuning.LoneShare }

// deepCut returns the part of its peak rate at which a cluster may undo its cuts once more.
func (c Conditions) deepCut() unit.Rate {
	if c.InTouch {
		return tuning.DeepCut
	}
	return tuning.DeepCutOutOfTouch
}

// judgesCuts takes in the same refusal as cutsFailed, and reports whether cuts may be undone at all.
func (e *estimator) judgesCuts(c Conditions, gap float64) bool {
	trial := &e.cuts.trial
	trial.calls = trial.calls*tuning.TrialMemory + gap
	trial.overshoots = trial.overshoots*tuning.TrialMemory + 1
	trial.peak = max(trial.peak, e.plan.rate)
	if e.plan.phase != unpaced && e.plan.rate < c.deepCut()*trial.peak {
		trial.deep = true
	}
	return !c.amongClusters() || !trial.foundLimit || trial.deep || trial.refusalsPersist(c.Now)
}

// endTrial goes back below the plan from before the trial, which lets the other clusters recover from it.
func (e *estimator) endTrial(now unit.Instant) {
	e.cuts.trial.noteLimit(now)
	e.plan = e.cuts.trial.before
	part := unit.Rate(tuning.AfterTrial)
	if e.teaches {
		part = tuning.AfterTeachersTrial
	}
	e.plan.rate *= part
	e.plan.estimate *= part
	e.recovery = recovery{}
	e.strays.drop()
}
