package limiter

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// refusedBy is the limit that held the last call to be refused, and when that was.
type refusedBy struct {
	limit permit.LimitName
	at    unit.Instant
}

// bindingLimit names the limit that holds the call with the nearest deadline or, if none waits, that has just refused one.
func (l *Limiter) bindingLimit() permit.LimitName {
	if c, found := l.queue.Overdue(unit.Never); found {
		return l.holderOf(c)
	}
	if l.now.Sub(l.watched.refused.at) < tuning.RefusalShownFor {
		return l.watched.refused.limit
	}
	return permit.LimitName{}
}

// holderOf names the limit that holds a waiting call the longest. It names none for a starting cap.
func (l *Limiter) holderOf(c *call) permit.LimitName {
	var holder permit.LimitName
	longest := l.now
	consider := func(limit permit.LimitName, until unit.Instant) {
		if !until.Reached(longest) {
			holder, longest = limit, until
		}
	}
	k := check{limiter: l, call: c, jumpsQueue: true}
	if !k.passesWaits() {
		return permit.LimitName{Source: permit.SourceOrdered}
	}
	for p := range c.partitions {
		limit, until := p.limits.Holder(&p.usage, l.now, l.share, c.charge(p, c.declaredCost()))
		limit.Route = p.limits.policyRoute
		consider(limit, until)
	}
	if !k.passesBudgets() {
		consider(permit.LimitName{Source: permit.SourceAdvertised}, k.until)
	}
	if !k.passesLearned() {
		consider(permit.LimitName{Source: permit.SourceLearned}, k.until)
	}
	if holder.Source == "" && !k.passesReserves() {
		return permit.LimitName{Source: permit.SourceReserve}
	}
	return holder
}
