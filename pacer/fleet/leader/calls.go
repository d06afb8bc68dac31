package leader

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/limiter"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// retryWhenFull is a guess, as nothing says when the leader will have room for a call again.
const retryWhenFull = time.Second

// call is one waiting or permitted call.
type call struct {
	seat    *seat
	ticket  limiter.Ticket
	granted bool
	load    *load
	// unconfirmed marks a call from an earlier session that the present one has not mentioned yet.
	unconfirmed bool
}

func (l *Leader) applyAsk(now time.Time, m *member, ask *fleet.Ask) {
	if c := m.calls[ask.Seq]; c != nil && c.granted && ask.Granted {
		c.unconfirmed = false
		return
	}
	// A permit that was lost with a stream is asked for again.
	l.finishCall(now, m, ask.Seq)

	s := m.seats[ask.Destination]
	if s == nil || !fleet.Shared(s.quota.target) {
		// The member asked before it heard of an edit. The edit reaches it ahead of this grant, so it
		// will have placed the call anew, and takes the grant only if the call is no longer paced.
		m.session.sendDecision(ask.Seq, nil)
		return
	}
	if s.quota.capacity.calls >= maxCalls || oversized(ask.Key) {
		m.session.sendDecision(ask.Seq, &permit.Refusal{Reason: permit.QueueFull, RetryAfter: retryWhenFull})
		return
	}
	q := s.quota
	c := &call{seat: s, granted: ask.Granted, ticket: limiter.Ticket{Pod: m.pod.UID, Seq: ask.Seq}}
	request := permit.Request{
		Call:     ask.Call,
		Arrived:  now.Add(-clamp(ask.Waited, maxSpan)),
		Deadline: now.Add(clamp(ask.Left, maxSpan)),
		Patient:  q.mayGrow(),
	}
	c.load = q.need.arrive(&ask.Call, c.granted)
	m.calls[ask.Seq] = c
	q.capacity.calls++
	s.demand += demandOf(ask.Priority)
	q.newCalls = true
	if c.granted {
		q.limiter.Adopt(now, c.ticket, request)
	} else {
		q.limiter.Enqueue(now, c.ticket, request)
	}
	l.wakeups.Touch(q.limiter)
}

// deliver passes a limiter's decision on to the member that asked.
func (l *Leader) deliver(now time.Time, decision limiter.Decision) {
	// A call that was refused at once may have left, or its pod gone, before the refusal comes out.
	m := l.members[decision.Ticket.Pod]
	if m == nil {
		return
	}
	seq := decision.Ticket.Seq
	c := m.calls[seq]
	if c == nil || c.granted {
		return
	}
	if decision.Refusal != nil {
		l.finishCall(now, m, seq)
	} else {
		c.granted = true
		c.load.waiting--
		c.load.running++
		c.seat.quota.version.noteChange()
	}
	m.session.sendDecision(seq, decision.Refusal)
}

// sendDecision grants a permit, or refuses it if there is a refusal.
func (s *Session) sendDecision(seq uint64, refusal *permit.Refusal) {
	down := s.sendNow()
	if refusal == nil {
		down.Grants = append(down.Grants, seq)
	} else {
		down.Refusals = append(down.Refusals, fleet.Refusal{Seq: seq, Refusal: *refusal})
	}
}

func (l *Leader) applyOutcome(now time.Time, m *member, outcome *fleet.Outcome) {
	c := m.calls[outcome.Seq]
	if c == nil || !c.granted || len(outcome.Bucket) > maxName {
		return
	}
	q := c.seat.quota
	q.limiter.Observe(now, c.ticket, outcome.Reading)
	l.wakeups.Touch(q.limiter)
	switch {
	case outcome.Verdict == permit.OK:
		q.version.noteChange()
	case outcome.Wait > 0:
		// Every member must learn of the wait, and its count should reach status together with it.
		l.noteOrderedWait(q)
		m.session.ping(now)
	default:
		// The next round asks for the count.
		q.version.noteChange()
		m.session.pinged = time.Time{}
	}
}

// settle notes how many tokens one of the member's calls really took.
func (m *member) settle(seq uint64, used permit.Usage) {
	if used == (permit.Usage{}) {
		return
	}
	if c := m.calls[seq]; c != nil {
		c.seat.quota.limiter.Settle(c.ticket, used)
		c.seat.quota.version.noteChange()
	}
}

func everyCall(*call) bool { return true }

// finishCalls ends some of a member's calls.
func (l *Leader) finishCalls(now time.Time, m *member, which func(*call) bool) {
	for seq, c := range m.calls {
		if which(c) {
			l.finishCall(now, m, seq)
		}
	}
}

// finishCall takes a call out of the queue, or frees its slot.
func (l *Leader) finishCall(now time.Time, m *member, seq uint64) {
	c := m.calls[seq]
	if c == nil {
		return
	}
	delete(m.calls, seq)
	*c.load.count(c.granted)--
	c.seat.quota.capacity.calls--
	c.seat.quota.limiter.Release(now, c.ticket)
	l.wakeups.Touch(c.seat.quota.limiter)
}
