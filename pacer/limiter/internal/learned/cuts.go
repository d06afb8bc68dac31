package learned

import (
	"math"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// cutRecord judges whether slowing down helps. A steady limit serves the same rate whatever is sent
// above it. Among strays, or beside a heavy user of the same quota, each cut only gets less served.
type cutRecord struct {
	streak
	// last is the first refusal of the last overshoot.
	last moment
	// passed holds the strays since then.
	passed passedRefusals
	// mistakes counts the times that cuts were undone wrongly. Each makes the next undoing wait for more evidence.
	mistakes int
	check    undoCheck
	trial    clusterTrial
}

// streak is the overshoots since a limit last held for long.
type streak struct {
	since unit.Instant
	// failures weighs the evidence that its cuts did not help.
	failures float64
	// calls and refusals count the latest overshoots most.
	calls, refusals float64
	// proved is the highest rate that the API has served from one overshoot to the next, or from the strays before the first.
	proved unit.Rate
	// fastest is the highest rate that was in force.
	fastest unit.Rate
	// calm is set if it began at a pace that the API had been serving, and not in an opening rush.
	calm bool
}

// undoCheck watches the first refusals after cuts were undone. If no more is served than under the
// cuts, there is a limit after all.
type undoCheck struct {
	// left is how many refusals it still waits for. Zero means that there is no check.
	left   int
	since  unit.Instant
	served float64
	toBeat unit.Rate
	// waits counts the stated waits that have run since the first refusal, and waited is their length.
	waits  int
	waited unit.Seconds
	// waitEnds is the end of the latest.
	waitEnds unit.Instant
}

// cutsFailed takes in the refusal that begins an overshoot, and reports whether the cuts before it should be undone.
func (e *estimator) cutsFailed(t trace, at unit.Instant, gap float64) bool {
	r := &e.cuts
	last, passed := r.last, r.passed
	r.passed = passedRefusals{}
	r.last = moment{at, t.servedBefore(at)}
	served, took := r.last.served-last.served, max(at.Sub(last.at), tuning.ShortestPause)
	if !e.limiting() || !e.latest().known() && e.origin.source != restored {
		r.streak = streak{since: at, calm: r.calm, proved: passed.rateUpTo(r.last)}
		return false
	}
	r.fastest = max(r.fastest, e.plan.rate)
	heldLong := gap >= tuning.LongGap
	if e.probeGainedNothing(served, took) {
		r.proved = 0
	}
	if heldLong && (e.plan.pastPeriod() || e.cap.probing()) || e.probeGainedNothing(served, took) {
		r.failures--
		if r.failures <= 0 {
			r.streak, r.mistakes = streak{since: at, calm: r.calm}, 0
			return false
		}
	} else {
		r.failures += e.failureWeight(served, took)
	}
	// What was served before the streak's first refusal says nothing of a limit that has just fallen.
	isFirst := r.refusals == 0
	outdated := isFirst && heldLong
	if !e.latest().byCap() && !outdated {
		r.proved = max(r.proved, unit.Per(served-1, took))
	}
	if isFirst {
		gap = min(gap, tuning.FirstStrayGap)
	}
	r.calls = r.calls*tuning.StreakMemory + gap
	r.refusals = r.refusals*tuning.StreakMemory + 1
	return r.failures >= tuning.FailuresToUndo*float64(1+r.mistakes)
}

// probeGainedNothing reports whether a probe went well above the estimate, and yet got no more served. Only a limit does that.
func (e *estimator) probeGainedNothing(served float64, took unit.Seconds) bool {
	change := math.Abs(float64(unit.Per(served, took)/e.plan.estimate) - 1)
	return e.plan.pastPeriod() && e.plan.rate > tuning.UndoGain*e.plan.estimate && served >= tuning.LeastPeriod && change < tuning.CloseEstimates/2
}

// failureWeight says how strongly an overshoot shows that the last cut failed, from what was served since the one before.
func (e *estimator) failureWeight(served float64, took unit.Seconds) float64 {
	switch {
	case unit.Per(served+1, took) < e.cuts.proved && e.cap.confirmed == 0:
		return 1
	case e.cap.state == capConfirmed && !e.cap.probing() && !e.plan.pastPeriod():
		return tuning.WeakFailure
	case served >= tuning.FewCalls && e.plan.phase == cruising:
		return tuning.CruiseFailure
	case served >= tuning.FewCalls:
		return tuning.SlightFailure
	case e.cuts.calm || e.recovery.good.rate > 0:
		return 1
	}
	// A slow limit that was met in a rush also serves few calls between its first overshoots.
	return tuning.WeakFailure
}

// noteRepeat counts the refusal of a lone call after a pause.
func (r *cutRecord) noteRepeat() {
	if r.refusals > 0 {
		r.calls++
		r.refusals++
	}
}

// noteMistake records that cuts were undone although they may have been right.
func (r *cutRecord) noteMistake() {
	r.mistakes = min(r.mistakes+1, tuning.MostMistakes)
}

// undoCuts goes back to the fastest rate of the streak, and lets refusals like the streak's pass as strays.
func (e *estimator) undoCuts(t trace, now unit.Instant) {
	r := &e.cuts
	lasted := now.Sub(r.since)
	e.strays.prove(r.refusals, r.calls, now.Add(max(tuning.StraysBelieved, tuning.StraysBelievedStreaks*lasted)))
	uncut := max(r.fastest, e.recovery.good.rate, tuning.LeastSearchRate)
	r.check = undoCheck{left: tuning.UndoCheckRefusals, toBeat: min(t.rate(r.since, now), t.rate(e.latest().onset, now))}
	r.streak = streak{since: now, calm: r.calm}

	r.trial.before = e.plan
	e.dropEvidence()
	e.plan, e.cap = searchFrom(uncut), concurrencyLearner{}
	e.recovery = recovery{good: e.plan}
	e.heldAt = now
}

// fails counts a refusal, and reports whether the check has ended with no more served than under the cuts.
func (c *undoCheck) fails(now unit.Instant, gap float64) bool {
	if c.left == 0 {
		return false
	}
	c.served += gap - 1
	if c.left == tuning.UndoCheckRefusals {
		// Up to the first refusal, a limit may have served what it saved during the cuts.
		c.since, c.served = now, 0
	}
	c.left--
	return c.left == 0 && c.served < 1+tuning.UndoGain*c.toBeat.Over(now.Sub(c.since))
}

// backfires follows fails with the same refusal. It reports whether the waits that refusals ordered
// have cost far more calls than undoing has served. Refusals with waits are few, so fails would be slow to see that.
func (c *undoCheck) backfires(now unit.Instant, wait unit.Seconds) bool {
	if c.left == 0 || wait == 0 || now < c.waitEnds {
		return false
	}
	if c.waits >= tuning.UndoCheckWaits && c.served < tuning.UndoLoss*c.toBeat.Over(c.waited) {
		c.left = 0
		return true
	}
	c.waits++
	c.waited += wait
	c.waitEnds = now.Add(wait)
	return false
}
