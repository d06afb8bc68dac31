package declared

import (
	"math"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// credit is what one partition has left of one rule.
type credit struct {
	// amount is what is left of size, which is the rule's number, or its burst if it names one.
	amount, size float64
	// wholeAt is when all is back, if nothing more is spent.
	wholeAt unit.Instant
}

// Budget describes what a usage has left of one rule, for status.
func (l *Limits) Budget(u *Usage, rule int, now unit.Instant, share unit.Share) permit.BudgetLeft {
	r := &l.Rules[rule]
	left := u.meters[rule].left(r, now, share)
	budget := permit.BudgetLeft{LimitName: r.name, Limit: left.size, Remaining: math.Floor(left.amount + unit.Epsilon)}
	if budget.Remaining < left.size {
		budget.Reset = left.wholeAt.Sub(now).Duration()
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

func (m *pace) left(r *Rule, now unit.Instant, share unit.Share) credit {
	// This also brings the window up to date.
	debt := m.owed(r, now, share)
	if r.slides() {
		return credit{size: r.Amount, amount: max(r.Amount-m.log.Total(), 0), wholeAt: m.log.Newest().Add(r.Window)}
	}
	return credit{size: r.Burst, amount: max(r.Burst-r.Refill.Over(debt), 0), wholeAt: now.Add(debt)}
}

// hint points to the burst only if the window would have let the call go.
func (m *pace) hint(r *Rule, cost float64) permit.Hint {
	if r.slides() && m.log.Total()+cost <= r.Amount {
		return permit.WindowHasRoom
	}
	return ""
}
