package limiter

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/learned"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// stop is the first limit that holds a call, and until when. Its barrier is nil if none does.
type stop struct {
	barrier *barrier
	until   unit.Instant
}

// check takes a call past its limits, one by one, until one holds it.
type check struct {
	limiter *Limiter
	call    *call
	// jumpsQueue lets the call pass barriers at which earlier calls wait; mayJump has the one exception.
	jumpsQueue bool
	// recallsSlots is set if the call is about to wait for what holds it. Any other check only looks.
	recallsSlots bool
	stop
}

// passes reports whether a limit that is ready at an instant lets the call go now.
func (k *check) passes(b *barrier, readyAt unit.Instant) bool {
	if b.HasEarlier(&k.call.route.line) && !k.mayJump(b) {
		k.stop = stop{b, unit.Never}
		return false
	}
	if !readyAt.Reached(k.limiter.now) {
		k.stop = stop{b, readyAt}
		return false
	}
	return true
}

// mayJump reports whether the call may go before the earliest at a barrier. Cheap calls that run out
// of time would otherwise take, one by one, all that a costly call is waiting to gather.
func (k *check) mayJump(b *barrier) bool {
	if !k.jumpsQueue || b != &k.call.route.account.partition.barrier {
		return k.jumpsQueue
	}
	return k.limiter.queue.First(b.Earliest()).requestCost() <= max(k.call.requestCost(), 1)
}

// sendOrPark sends the first call of a route, or parks the route at the limit that holds that call.
func (l *Limiter) sendOrPark(c *call) {
	k := check{limiter: l, call: c, recallsSlots: true}
	if k.passesWaits() && k.passesBudgets() && k.passesLearned() && k.passesStartingCaps() && k.passesDeclared() && k.passesReserves() {
		l.send(c)
		return
	}
	l.queue.Park(&c.route.line, k.barrier, k.until)
}

// heldBy returns what holds a call that is out of time or out of room. That leaves out the starting
// caps, which rest on no evidence and so must not cost a call.
func (l *Limiter) heldBy(c *call) (held stop, isHeld bool) {
	k := check{limiter: l, call: c, jumpsQueue: true}
	free := k.passesWaits() && k.passesBudgets() && k.passesLearned() && k.passesDeclared() && k.passesReserves()
	return k.stop, !free
}

func (k *check) passesWaits() bool {
	l, r := k.limiter, k.call.route
	at := unit.LongAgo
	for _, hold := range r.holds(r.currentLane()) {
		if hold != nil {
			at = max(at, hold.ReadyAt())
		}
	}
	for _, m := range r.memberships() {
		if l.mayBeCovered(r, m) {
			at = max(at, l.sharedWaitReadyAt(k.call, m))
		}
	}
	return k.passes(&r.barrier, at)
}

func (k *check) passesBudgets() bool {
	l, n := k.limiter, k.call.route.currentLane()
	if n == nil {
		return true
	}
	terms := l.terms()
	terms.Urgent = l.queue.Outranks(&k.call.place)
	return k.passes(&n.barrier, max(n.pauseEnds, n.budgets.ReadyAt(l.now, k.call.estimate(), terms)))
}

// passesLearned checks the route's own limit, and the widest shared one that binds it.
func (k *check) passesLearned() bool {
	l, r := k.limiter, k.call.route
	if !k.passes(&r.barrier, r.learner.ReadyAt(l.share)) {
		return false
	}
	m, found := r.widestBound()
	return !found || l.isTest(r, m) || k.passes(&m.limit.barrier, m.limit.learner.ReadyAt(l.share))
}

// widestBound returns the widest shared limit that binds a route.
func (r *route) widestBound() (membership, bool) {
	all := r.memberships()
	for level := levels - 1; level >= 0; level-- {
		if all[level].bound() {
			return all[level], true
		}
	}
	return membership{}, false
}

// passesStartingCaps checks the route's own cap. Routes that have yet to be served also share one,
// or a thousand new routes would start a thousand times as fast as one.
func (k *check) passesStartingCaps() bool {
	l, r := k.limiter, k.call.route
	if l.share == 0 || k.call.hasRouteLimits() {
		return true
	}
	if !k.passes(&r.barrier, r.learner.OpenStart(l.conditions(), learned.Due)) {
		return false
	}
	if m, found := r.widestBound(); found {
		return l.isTest(r, m) || k.passes(&m.limit.barrier, m.limit.learner.OpenStart(l.conditions(), learned.Due))
	}
	shared := r.account.sharedByRoutes
	if shared == nil || r.served {
		return true
	}
	return k.passes(&shared.newRoutesBarrier, shared.newRoutes.OpenStart(l.conditions(), learned.Due))
}

// passesDeclared checks the policy route's limits before the destination's, so that a call which its
// own route holds keeps no other call waiting.
func (k *check) passesDeclared() bool {
	l, c := k.limiter, k.call
	for p := range c.partitions {
		cost := c.charge(p, c.declaredCost())
		at := p.limits.ReadyAt(&p.usage, l.now, l.share, cost)
		if at < unit.Never && !p.promisesAllow(c) {
			at = unit.Never
			if k.recallsSlots {
				l.recallUnused(c, p)
			}
		}
		if !k.passes(p.barrierFor(cost), at) {
			return false
		}
	}
	return true
}
