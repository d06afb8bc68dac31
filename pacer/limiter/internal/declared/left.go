package declared

import (
	"math"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Left is what one partition has left of one rule.
type Left struct {
	// Amount is what is left of Size, which is the rule's number, or its burst if it names one.
	Amount, Size float64
	// Free is the part of Amount that this limiter may spend under its share.
	Free float64
	// WholeAt is when all is back, if nothing more is spent.
	WholeAt unit.Instant
	// ToRun is the part of a calendar window that is still to run, from 1 to 0. It is zero for a rate with per.
	ToRun float64
}

// Left returns what a usage has left of one rule.
func (l *Limits) Left(u *Usage, rule int, now unit.Instant, share unit.Share) Left {
	return u.meters[rule].left(&l.Rules[rule], now, share)
}

// Budget describes what a usage has left of one rule, for status.
func (l *Limits) Budget(u *Usage, rule int, now unit.Instant, share unit.Share) permit.BudgetLeft {
	r, left := &l.Rules[rule], l.Left(u, rule, now, share)
	budget := permit.BudgetLeft{LimitName: r.name, Limit: left.Size, Remaining: math.Floor(left.Amount + unit.Epsilon)}
	if budget.Remaining < left.Size {
		budget.Reset = left.WholeAt.Sub(now).Duration()
	}
	if budget.Remaining < 1 && share > 0 {
		budget.SpentFor = u.meters[rule].readyAt(r, now, share, 0, 1).Sub(now).Duration()
	}
	return budget
}

// HasAmpleCredit reports whether a call could go now even behind a crowd: all that the rule gives in
// a span, and no less than what a nearly spent burst has left.
func (l *Limits) HasAmpleCredit(u *Usage, rule int, now unit.Instant, share unit.Share, span unit.Seconds) bool {
	r := &l.Rules[rule]
	crowd := max(r.Refill.Over(span), r.Burst*permit.NearlySpent)
	return share > 0 && u.meters[rule].readyAt(r, now, share, share.Of(crowd), 1).Reached(now)
}

// Holder names the limit that holds a call the longest, and says until when.
func (l *Limits) Holder(u *Usage, now unit.Instant, share unit.Share, cost unit.Amounts) (permit.LimitName, unit.Instant) {
	if share == 0 {
		return permit.LimitName{}, now
	}
	at, rule := l.RatesReadyAt(u, now, share, unit.Amounts{}, cost)
	if l.MaxConcurrent > 0 && u.Slots.ReadyAt(float64(l.MaxConcurrent), share) > at {
		return permit.LimitName{Source: permit.SourceDeclared, Unit: permit.UnitConcurrent}, unit.Never
	}
	if rule == nil {
		return permit.LimitName{}, now
	}
	return rule.name, at
}

// Hint says why a rule that RatesReadyAt has just returned holds a call, with these amounts ahead of it.
func (l *Limits) Hint(u *Usage, r *Rule, ahead, cost unit.Amounts) permit.Hint {
	for i := range l.Rules {
		if &l.Rules[i] == r {
			return u.meters[i].hint(r, ahead[r.Kind]+cost[r.Kind])
		}
	}
	return ""
}

func (m *pace) left(r *Rule, now unit.Instant, share unit.Share) Left {
	debt := m.owed(r, now, share)
	left := Left{Size: r.Burst, Amount: max(r.Burst-r.Refill.Over(debt), 0), WholeAt: now.Add(debt)}
	if r.slides() {
		left = Left{Size: r.Amount, Amount: max(r.Amount-m.log.Total(), 0), WholeAt: m.log.Newest().Add(r.Window)}
	}
	left.Free = share.Of(left.Amount)
	return left
}

// hint points to the burst only if the window would have let the call go.
func (m *pace) hint(r *Rule, cost float64) permit.Hint {
	if r.slides() && m.log.Total()+cost <= r.Amount {
		return permit.WindowHasRoom
	}
	return ""
}
