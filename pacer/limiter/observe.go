package limiter

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/advertised"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/learned"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Observe learns from the answer to a call that holds a permit. It ignores unknown tickets, and
// every answer to a call but the first.
func (l *Limiter) Observe(now time.Time, ticket Ticket, reading permit.Reading) {
	l.advanceClock(now)
	c := l.calls[ticket]
	if c == nil || c.state != inFlight {
		return
	}
	l.endFlight(c, true)
	defer l.wakeLimits(c)
	if !concernsOthers(reading) {
		l.abandonTests(c)
		return
	}

	r := c.route
	reading = scopedToPolicyRoute(c.request.Key, reading)
	outcome := l.observeBudgets(c, reading)
	if outcome.WaitIsMoot {
		reading.Wait = 0
	}
	if reading.Served() {
		l.observeServed(c)
	} else if reading.Verdict == permit.Throttled {
		l.observeRefused(c, reading, outcome)
	}
	l.settleTests(c, reading)
	l.applyWait(r, reading, outcome.Explained, l.now.Sub(c.sentAt))
	// The answer may have changed which limits the route meets.
	l.queue.Recheck(&r.line)
	l.recheckIfRescoped(r.account)
	l.watched.note(r.account)
}

// Settle notes how many tokens a call that holds a permit really took. Its charge is corrected when
// it is released.
func (l *Limiter) Settle(ticket Ticket, usage permit.Usage) {
	if c := l.calls[ticket]; c != nil {
		c.usage = usage
	}
}

// concernsOthers reports whether an answer says anything about other calls than its own.
func concernsOthers(reading permit.Reading) bool {
	if reading.Verdict == permit.Blocked {
		return reading.Covers == permit.CoversHost
	}
	return !reading.Local
}

// observeBudgets gives an answer to the lane whose budgets it shows.
func (l *Limiter) observeBudgets(c *call, reading permit.Reading) advertised.Outcome {
	r := c.route
	l.sortIntoLane(r, reading, c.sentAt)
	n := r.lane
	if n == nil {
		return advertised.Outcome{}
	}
	if c.budgets != n.budgets {
		l.wakeLane(c)
		c.budgets, c.receipt = n.budgets, n.budgets.Rebook(l.now, c.receipt)
	}
	pausedBefore := n.pausedUntil()
	outcome := n.budgets.Observe(l.now, &c.receipt, reading, l.terms())
	l.correctCharge(c, outcome.Excess)
	if outcome.First || c.lane != n {
		r.learner.DropStandIn()
		if shared := r.account.sharedByRoutes; shared != nil {
			shared.learner.DropStandIn()
		}
	}
	c.lane = n
	// A stated wait has its own say on when the lane may go on.
	if n.pausedUntil() > max(pausedBefore, l.now) && (reading.Served() || reading.Wait <= 0) {
		l.reviewRoutes(r.account)
	}
	return outcome
}

func (l *Limiter) observeServed(c *call) {
	r := c.route
	// With a budget to guard them, the starting caps open as fast as answers come.
	guarded := c.budgets.Has(unit.Requests)
	r.served = true
	if c.isNew {
		r.account.sharedByRoutes.newRoutes.Served(l.now, c.asNew)
	}
	r.learner.Served(l.now, c.learned)
	if guarded {
		r.learner.WidenStart()
	}
	for _, s := range c.shared {
		if s.limit == nil {
			continue
		}
		s.limit.group.Served(s.member, s.mark)
		s.limit.followGroup(l.conditions())
		if s.counted {
			s.limit.learner.Served(l.now, s.learned)
		}
		if guarded {
			s.limit.learner.WidenStart()
		}
	}
}

// observeRefused finds the scope of a refusal, and gives it to the learner of that scope.
func (l *Limiter) observeRefused(c *call, reading permit.Reading, outcome advertised.Outcome) {
	r := c.route
	byBudget := outcome.Explained && !outcome.Blind
	if byBudget {
		r.lane.pauseEnds = l.now.Add(tuning.ShortestPause)
	}
	refusal := learned.Refusal{Wait: unit.SecondsOf(reading.Wait), Concurrency: reading.Concurrency, Backlog: l.hasBacklog(r)}
	conditions := l.conditions()

	if s := &c.shared[amongCredentials]; s.limit != nil {
		s.limit.group.Refused(s.member, s.mark)
		s.limit.followGroup(conditions)
		// A budget cannot pace credentials that are each used once, as it is always heard too late.
		if (!byBudget || outcome.First) && s.offer(conditions, r, refusal) {
			return
		}
	}
	if byBudget {
		return
	}
	l.applyStatedScope(r, reading.Covers)
	if s := &c.shared[amongRoutes]; s.limit != nil {
		s.limit.group.Refused(s.member, s.mark)
		s.limit.followGroup(conditions)
		if s.offer(conditions, r, refusal) {
			return
		}
	}
	if !r.refused {
		r.refused = true
		r.account.grow(tuning.LearningBytes)
	}
	r.learner.Refused(conditions, c.learned, refusal)
}

// applyStatedScope lets the API's word on what a limit covers overrule the evidence.
func (l *Limiter) applyStatedScope(r *route, covers permit.Coverage) {
	shared := r.account.sharedByRoutes
	if shared == nil {
		return
	}
	switch covers {
	case permit.CoversCredential, permit.CoversHost:
		shared.group.Spread()
		shared.group.Join(r.member)
	case permit.CoversRoute, permit.CoversModel, permit.CoversBucket:
		shared.group.SetApart(r.member)
	}
}

// hasBacklog reports whether calls wait that a refusal on this route may concern.
func (l *Limiter) hasBacklog(r *route) bool {
	if r.line.Len() > 0 {
		return true
	}
	shared := r.account.sharedByRoutes
	return shared != nil && (!shared.barrier.Empty() || !shared.newRoutesBarrier.Empty())
}
