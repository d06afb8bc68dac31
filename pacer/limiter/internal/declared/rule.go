package declared

import (
	"cmp"
	"math"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Rule is one declared rate. One with per is a token bucket, and with no burst in the policy a
// sliding window keeps the count too. One with every is a budget for each window of a calendar.
type Rule struct {
	// Written is the rate as the policy gives it.
	Written config.Rate
	Kind    unit.Kind
	// Amount is what may be spent in each Per.
	Amount float64
	Refill unit.Rate
	Burst  float64
	// Window is the length of the sliding window with its margin, or zero if there is none.
	Window unit.Seconds

	// drainedUntil is when the bursts that Drain emptied are whole again, in every partition.
	drainedUntil unit.Instant
	// othersUntil is the part of that which stands for partitions that a snapshot left out.
	othersUntil unit.Instant

	name      permit.LimitName
	allotment Allotment

	// calendar is nil for a rate with per.
	calendar *calendar
	// since is when the limiter began to keep the rule, and fellBackAt when its pod last fell back.
	since, fellBackAt unit.Instant
}

func newRule(written config.Rate, wall *unit.Wall, now unit.Instant) Rule {
	r := Rule{Written: written, Kind: unit.Requests, drainedUntil: unit.LongAgo, since: now, fellBackAt: unit.LongAgo}
	r.name = permit.LimitName{Source: permit.SourceDeclared, Unit: permit.UnitRequests, Span: written.Span()}
	if written.Tokens > 0 {
		r.Kind, r.name.Unit = unit.Tokens, permit.UnitTokens
	}
	per := max(unit.SecondsOf(r.Per()), unit.Epsilon)
	r.Amount = float64(max(written.Requests, written.Tokens, 1))
	r.Refill = unit.Per(r.Amount, per)
	r.Burst = float64(written.Burst)

	switch {
	case written.Every != "":
		// Status reports a zone that is unknown, and UTC stands in for it.
		zone, _ := config.Zone(written.TimeZone)
		r.calendar = &calendar{every: written.Every, zone: zone, wall: wall}
		r.Burst = r.Amount
	case written.Burst <= 0:
		r.Window = per + min(per*tuning.WindowMargin, tuning.MaxWindowMargin)
		r.Refill = unit.Per(r.Amount, r.Window)
		r.Burst = max(math.Floor(r.Amount/tuning.BurstDivisor), 1)
		if r.Amount > 1 {
			r.Burst = max(r.Burst, tuning.LeastBurst)
		}
		if written.Global {
			r.narrowBurst()
		}
	case written.Burst == 1:
		// With no burst to absorb jitter, the gap between calls has to.
		margin := min(r.Refill.TimeFor(tuning.WindowMargin), tuning.MaxWindowMargin)
		r.Refill = unit.Per(1, r.Refill.TimeFor(1)+margin)
	}
	return r
}

// OnCalendar reports whether the rate has every. It then says nothing about the pace that the API can take.
func (r *Rule) OnCalendar() bool { return r.calendar != nil }

// Per returns the span that the policy gives, or the usual length of its calendar window.
func (r *Rule) Per() time.Duration {
	return cmp.Or(time.Duration(r.Written.Per), usualLengths[r.Written.Every])
}

// Rate returns the rate as the policy gives it, with no margin.
func (r *Rule) Rate() unit.Rate { return unit.Per(r.Amount, unit.SecondsOf(r.Per())) }

// MostCostly returns the costliest call that the rule ever allows.
func (r *Rule) MostCostly() float64 {
	if r.slides() {
		return r.Amount
	}
	return r.Burst
}

func (r *Rule) slides() bool { return r.Window > 0 }

// margin is how much longer the sliding window is than the span that the policy gives.
func (r *Rule) margin() unit.Seconds { return r.Window - unit.SecondsOf(r.Per()) }

// refillTime is how long an empty burst takes to become whole.
func (r *Rule) refillTime() unit.Seconds { return r.Refill.TimeFor(r.Burst) }

// mostAlike returns the index of the rule of the same sort with the nearest span, or -1.
func (r *Rule) mostAlike(rules []Rule) int {
	distance := func(i int) float64 {
		return math.Abs(math.Log(float64(rules[i].Per()) / float64(r.Per())))
	}
	best := -1
	for i := range rules {
		if rules[i].Written == r.Written {
			return i
		}
		sameSort := rules[i].Kind == r.Kind && rules[i].OnCalendar() == r.OnCalendar()
		if sameSort && (best < 0 || distance(i) < distance(best)) {
			best = i
		}
	}
	return best
}
