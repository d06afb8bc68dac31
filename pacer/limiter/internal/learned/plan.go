package learned

import (
	"math"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// phase is where a plan stands on its way from a guess to an estimate, and past it.
type phase int

const (
	// unpaced means that there is no rate.
	unpaced phase = iota
	// searching raises the rate quickly, as there is no estimate yet.
	searching
	// cruising keeps just below the estimate for a period of calls.
	cruising
	// probing rises above the estimate, slowly at first, until a call is refused.
	probing
	// outgrown searches again, as a probe has left the estimate far behind.
	outgrown
)

// plan is a rate and how it will change.
type plan struct {
	phase phase
	shape
	rate, estimate unit.Rate
	// period is how many calls a cruise lasts. held counts the calls that the plan has held back.
	period, held float64
	// ramp is the time in which a probe doubles the rate, and probed how long it has run.
	ramp, probed unit.Seconds
	// Below gentleBelow, a search takes ramp, and not a second, to grow by a factor of e.
	gentleBelow unit.Rate
	// lag is how long a refusal takes to come. A search grows little in that time.
	lag unit.Seconds
}

func searchFrom(rate unit.Rate) plan { return plan{phase: searching, rate: rate} }

func cruiseAt(s shape, estimate unit.Rate, period float64, ramp unit.Seconds) plan {
	return plan{phase: cruising, shape: s, rate: estimate * tuning.Cruise, estimate: estimate, period: period, ramp: ramp}
}

// restarted returns the plan as it was at the start of its cruise.
func (p *plan) restarted() plan { return cruiseAt(p.shape, p.estimate, p.period, p.ramp) }

// settled reports whether the rate is at or near an estimate.
func (p *plan) settled() bool { return p.phase == cruising || p.phase == probing }

// pastPeriod reports whether an estimate has held for its whole period, so that a refusal is expected.
func (p *plan) pastPeriod() bool { return p.phase == probing || p.phase == outgrown }

// rise moves the plan on by a call that it held back, so a rate never grows while idle. Under a share
// that call stands for several. A teacher's period counts them all, as no other cluster probes. Any
// other period counts it once, as every other share probes too.
func (p *plan) rise(c Conditions) {
	calls := c.Share.ToWhole(1)
	if c.InTouch {
		p.held += calls
	} else {
		p.held++
	}
	if p.phase == cruising && p.held > p.period {
		p.phase = probing
	}
	switch {
	case p.phase == cruising:
	case p.phase == probing:
		p.probed += p.rate.TimeFor(calls)
		progress := unit.Rate(p.probed / p.ramp)
		p.rate = p.estimate * (tuning.Cruise + progress*progress)
		if p.probed > p.ramp {
			p.phase = outgrown
		}
	case p.rate < p.gentleBelow:
		p.rate += unit.Per(min(calls, float64(p.rate)), p.ramp)
	default:
		step := min(calls, tuning.MostSearchStep*float64(p.rate))
		p.rate = min(p.rate+unit.Per(step, p.searchTime(c)), unit.Largest)
	}
}

// searchTime returns the time in which a search grows by a factor of e.
func (p *plan) searchTime(c Conditions) unit.Seconds {
	least := tuning.SearchTime
	if c.InTouch && p.phase == outgrown {
		least = tuning.TeachersSearchTime
	}
	return max(tuning.SearchLags*p.lag, least)
}

// keepBelow stops a search or a probe at a rate.
func (p *plan) keepBelow(most unit.Rate) {
	p.rate, p.probed = min(p.rate, most), 0
	if p.phase == outgrown {
		p.phase = probing
	}
}

// planSearch plans the way to a second overshoot, from the rate that led to the first.
func planSearch(t trace, o *overshoot) plan {
	// A stated wait is often a penalty, which says little about the rate, so only a part of it counts.
	until := o.resume.Add(-unit.Clamp(o.wait-tuning.WaitCounted, 0, o.wait*(1-tuning.WaitPartCounted)))
	recent := t.rate(max(o.began, o.onset.Add(-tuning.RecentRateTime)), until)
	p := searchFrom(max(recent, t.rate(o.began, until), tuning.LeastSearchRate))
	p.lag = o.took
	served := o.served(t)
	switch {
	case o.amongStrays:
	case o.repeats > 0:
		// This looks like a window, which a fast search would spend early.
		p.gentleBelow = tuning.GentleWindowRise * p.rate
		p.ramp = unit.Clamp(tuning.GentleWindowRamps*o.resume.Sub(o.began), tuning.SearchTime, tuning.LongestGentleRamp)
	case o.wait > 0 && served > tuning.StartSlots && served < tuning.SmallBucket:
		// A fast search of a small bucket would bring a second wait while the same calls still queue.
		p.gentleBelow, p.ramp = tuning.GentleBucketRise*p.rate, tuning.GentleBucketRamp
	}
	return p
}

// probeCost is what one probe costs.
type probeCost struct {
	refusals float64
	// wasted is the time for which quota goes unused.
	wasted unit.Seconds
}

// planCruise plans to cruise at a guess that rests on this many served calls. The period grows while
// estimates agree, and with what a probe costs.
func planCruise(g guess, o *overshoot, served float64, cost probeCost) plan {
	estimate := unit.Clamp(g.rate, tuning.LeastLearnedRate, unit.Largest)
	before := &o.plan
	period := tuning.FirstPeriodFactor * min(served, estimate.Over(tuning.ShortestPeriod))
	change := float64(estimate / before.estimate)
	switch {
	case math.Abs(change-1) > tuning.LikeEstimates:
	case before.pastPeriod():
		period = min(tuning.PeriodGrowth*before.period, longestPeriod(estimate, cost))
	default:
		period = tuning.PeriodShrink * before.period
	}
	shortest := max(tuning.ShortestPeriod, tuning.PeriodWindows*g.span, tuning.PausesPerPeriod*cost.wasted)
	period = max(period, min(tuning.PeriodRuns*served, tuning.LeastPeriod), estimate.Over(shortest))

	lasts := estimate.TimeFor(period)
	ramp := max(lasts/tuning.RampsPerPeriod, tuning.SearchTime, tuning.RampLags*o.took, tuning.RampWindows*g.span)
	return cruiseAt(g.shape, estimate, period, max(ramp, min(tuning.RampPauses*cost.wasted, lasts)))
}

// longestPeriod returns the calls between the probes of an estimate that has long held.
func longestPeriod(estimate unit.Rate, cost probeCost) float64 {
	forRefusals := min(tuning.CallsPerRefusal*cost.refusals, estimate.Over(tuning.LongestPeriod))
	forPauses := estimate.Over(tuning.PausesPerSteadyPeriod * cost.wasted)
	return max(tuning.CallsPerRefusal, estimate.Over(tuning.SteadyPeriod), forRefusals, forPauses)
}
