package learned

import (
	"math"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
)

// capState says how sure a learned cap is.
type capState int

const (
	noCap capState = iota
	// capOnTrial holds calls to a suspected cap at full pace. A rate limit soon refuses them, and a cap does not.
	capOnTrial
	// capConfirmed has passed its trial, and a call just above it was refused.
	capConfirmed
)

// concurrencyLearner finds a limit on calls in flight.
type concurrencyLearner struct {
	state capState
	// slots is the cap. After period calls have taken its last slot, it is probed higher by step.
	slots, step   float64
	period, calls float64
	// confirmed is the last cap to pass its trial, or zero. The limiter counts a call for longer than the
	// API does, so a cap may be a little too high: refusals can push it down to floor.
	confirmed, floor float64
	// suspected is the cap that the last overshoot pointed to, or zero.
	suspected float64
	// skip is how many more overshoots must pass before the next trial, and failedTrials how many have failed.
	skip, failedTrials int
}

func (c *concurrencyLearner) probing() bool { return c.state != noCap && c.calls >= c.period }

// allowed returns how many calls may be in flight now.
func (c *concurrencyLearner) allowed() float64 {
	if c.probing() {
		return c.slots + c.step
	}
	return c.slots
}

// tookLastSlot counts a call that filled the cap.
func (c *concurrencyLearner) tookLastSlot() {
	c.calls++
	if c.calls-c.period > tuning.CapStepRounds*c.slots+tuning.CapLeastCalls {
		c.stepUp()
	}
}

// stepUp raises the cap by a step that was served, and doubles the step. A cap that probes leave far behind is dropped.
func (c *concurrencyLearner) stepUp() {
	c.slots += c.step
	c.step *= 2
	c.calls = c.period
	switch {
	case c.step > tuning.CapMostStep+c.slots/tuning.CapStepParts:
		c.state, c.slots, c.confirmed = noCap, 0, 0
	case !alike(c.slots, c.confirmed):
		c.state = capOnTrial
	}
}

// startPeriod starts a period at a cap.
func (c *concurrencyLearner) startPeriod(state capState, slots, period float64) {
	c.state, c.slots, c.period = state, max(math.Floor(slots), 1), period
	c.step, c.calls = 1, 0
	c.floor = c.slots - math.Round(c.slots/tuning.CapFloorParts)
}

// accept sets a cap that needs no trial.
func (c *concurrencyLearner) accept(slots, period float64) {
	c.startPeriod(capConfirmed, slots, max(period, tuning.LeastPeriod))
	c.floor, c.confirmed = c.slots, c.slots
}

// explains sets the cap if an overshoot was one of calls in flight, and reports whether it was.
// The API may have named that as the cause.
func (c *concurrencyLearner) explains(t trace, o *overshoot, named bool) bool {
	accepted, suspectedBefore := o.accepted(t), c.suspected
	c.suspected = 0
	if o.crowding != uncrowded && o.repeats == 0 {
		c.suspected = accepted
	}
	// A probe that costs a pause needs a period of this many calls to pay for it.
	pace := t.rate(max(o.began, o.onset.Add(-tuning.CapPaceTime)), o.onset)
	forPauses := pace.Over(tuning.PausesPerPeriod * o.wait)
	switch {
	case named:
		c.accept(min(accepted, o.level-1), min(tuning.NamedCapGrowth*c.period, tuning.CapPeriod))
	case o.relapse || c.suspected == 0:
		c.clear(o)
		return false
	case c.probing() && o.level > c.slots:
		c.confirm(forPauses)
	case c.slots > c.floor && o.level >= c.slots && (o.wait == 0 || c.state == capConfirmed):
		c.trim()
	case c.worthATrial(t, o, suspectedBefore):
		c.openTrial(o, accepted, forPauses)
	default:
		c.clear(o)
		return false
	}
	return true
}

// confirm follows a probe that was refused, and puts the next one further off.
func (c *concurrencyLearner) confirm(forPauses float64) {
	longest := max(tuning.CapPeriod, tuning.CapPeriodRounds*c.slots, forPauses*tuning.PausesPerSteadyPeriod/tuning.PausesPerPeriod)
	c.startPeriod(capConfirmed, c.slots, max(min(tuning.PeriodGrowth*c.period, longest), forPauses))
	c.confirmed, c.failedTrials = c.slots, 0
}

// trim lowers a cap that was refused although calls kept to it.
func (c *concurrencyLearner) trim() {
	c.slots = max(math.Floor(c.slots-max(1, c.slots/tuning.CapTrimParts)), c.floor)
	c.step, c.calls = 1, 0
	if c.state == capConfirmed {
		c.confirmed = c.slots
	}
}

// openTrial holds calls a little below the number that the API accepted, until each slot has been
// used a few times.
func (c *concurrencyLearner) openTrial(o *overshoot, accepted, forPauses float64) {
	slots := min(accepted, o.firstLevel-1)
	margin := (accepted + tuning.TrialMarginCalls) / tuning.TrialMarginParts
	if forPauses > 0 {
		// The trial is long, so its margin must be small.
		margin = accepted / tuning.LongTrialMarginParts
	}
	if o.endedTeachersProbe {
		margin = max(margin, slots/tuning.RoughTrialMarginParts)
	}
	c.startPeriod(capOnTrial, slots-math.Floor(margin), max(trialCalls(slots), forPauses))
}

// trialCalls returns how many calls must fill a cap before its trial has passed.
func trialCalls(slots float64) float64 { return tuning.TrialRounds*slots + tuning.CapLeastCalls }

// worthATrial reports whether an overshoot points to a new cap, given what the one before pointed to.
func (c *concurrencyLearner) worthATrial(t trace, o *overshoot, suspectedBefore float64) bool {
	noEstimate, cheap := o.plan.estimate == 0, o.wait == 0
	switch {
	case c.skip > 0 || c.state == capOnTrial || c.state == capConfirmed && c.suspected >= c.floor:
		return false
	case o.firstLevel-1 < c.suspected/2:
		// The first refusal came with few calls in flight.
		return false
	case o.endedTeachersProbe && c.state == noCap && cheap:
		// A teacher only estimates the calls in flight, so it takes a trial to tell a cap from a rate.
		return true
	case o.fromFull && c.state == noCap:
		// If calls are quick and refusals quicker, a trial costs one refusal and saves a slump.
		quickRefusal := t.rate(o.began, o.onset).Over(o.took) < tuning.QuickRefusalCalls
		return cheap && o.backlog && o.served(t) >= tuning.QuickCallRounds*o.level && quickRefusal
	case !o.fromFull && c.state == capConfirmed && cheap && noEstimate:
		// The cap has fallen.
		return true
	}
	// A steady pace keeps about as many calls in flight at every refusal, cap or no cap.
	return alike(c.suspected, suspectedBefore) && (noEstimate || o.crowding == newPeak)
}

// clear follows an overshoot that no cap explains. It ends a trial, and puts off the next.
func (c *concurrencyLearner) clear(o *overshoot) {
	c.skip = max(c.skip-1, 0)
	if c.state != capOnTrial || c.probing() && !o.relapse {
		return
	}
	c.state = noCap
	if c.confirmed > 0 {
		c.state = capConfirmed
	}
	c.slots, c.floor, c.step, c.calls = c.confirmed, c.confirmed, 1, 0
	c.failedTrials = min(c.failedTrials+1, tuning.MostFailedTrials)
	if !o.fromFull {
		c.skip = 1 << c.failedTrials
	}
}

// recount follows more refusals of one overshoot, which show that fewer calls were accepted.
func (c *concurrencyLearner) recount(accepted float64, named bool) {
	c.suspected = min(c.suspected, accepted)
	if named {
		c.accept(min(accepted, c.slots), c.period)
	}
}

// alike reports whether two counts of calls in flight could come from one cap.
func alike(a, b float64) bool {
	return min(a, b) >= 1 && math.Abs(a-b) <= math.Floor(max(a, b)/tuning.AlikeLevelParts)
}
