package declared

import (
	"iter"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/reserve"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// meter is one partition's spend of one rule: a pace for a rate with per, or a budget for one with every.
type meter interface {
	// readyAt returns when a call may go, once the amount ahead of it has gone.
	readyAt(r *Rule, now unit.Instant, share unit.Share, ahead, cost float64) unit.Instant
	// reserveReadyAt returns when a call can go and still leave what is kept for higher priorities.
	reserveReadyAt(r *Rule, now unit.Instant, share unit.Share, cost float64, kept reserve.Reserve) unit.Instant
	spend(r *Rule, now unit.Instant, share unit.Share, cost float64)
	// correct changes the charge for calls up to an instant, now that the API has told their cost.
	correct(r *Rule, now, upTo unit.Instant, excess float64)
	// clearAt returns when the spend stops mattering.
	clearAt(r *Rule) unit.Instant

	left(r *Rule, now unit.Instant, share unit.Share) credit
	// hint says why the rule has just held a call.
	hint(r *Rule, cost float64) permit.Hint

	// edited returns the meter that takes over under a rule that replaces the old one.
	edited(r, old *Rule, now unit.Instant, share unit.Share) meter
	// fullness ranks the meter for a place in a snapshot. Zero means that it has nothing to tell.
	fullness(r *Rule, now unit.Instant, share unit.Share) float64
	describe(r *Rule, now unit.Instant, share unit.Share) permit.Spend
	restore(r *Rule, now unit.Instant, share unit.Share, spend permit.Spend)
}

func (r *Rule) newMeter() meter {
	if r.OnCalendar() {
		return &budget{}
	}
	return newPace()
}

// paces yields the meters of the rates with per, each with its rule.
func (l *Limits) paces(u *Usage) iter.Seq2[*Rule, *pace] {
	return func(yield func(*Rule, *pace) bool) {
		for i := range l.Rules {
			if m, isPace := u.meters[i].(*pace); isPace && !yield(&l.Rules[i], m) {
				return
			}
		}
	}
}
