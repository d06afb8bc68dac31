package leader

import (
	"reflect"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// sessionState only ever moves forward.
type sessionState int

const (
	// resyncing lasts until the member has told all that the leader may not know.
	resyncing sessionState = iota
	synced
	closed
)

// Session is one stream from one pod.
type Session struct {
	member *member
	state  sessionState
	// config is the last that the member was sent.
	config *config.Config

	// stamped is when the leader sent the latest message, and echoed the latest that the member has confirmed.
	stamped, echoed time.Time
	// visited is when a round last came to the session, and pinged when it was last asked for reports.
	visited, pinged time.Time
	// recalling is set while slots wait for the member to confirm that it has given them up.
	recalling bool

	// next is the message that is being put together, or nil.
	next *fleet.Down
	// wake asks the stream's writer to take that message. woken is set until it has.
	wake  func()
	woken bool
}

// Connect opens a session for a pod that SetPod has added, and closes any earlier one.
// wake runs when Take has a message or the session has ended, and must not call the leader.
func (l *Leader) Connect(now time.Time, uid string, wake func()) *Session {
	m := l.members[uid]
	if m.session != nil {
		l.Disconnect(now, m.session)
	}
	m.session = &Session{wake: wake, member: m, stamped: now, echoed: now}
	if !m.state.running() {
		m.holdAt = now.Add(holdAfter)
		l.setState(m, active)
	}
	m.session.sendLater().Leader = l.stamp(now).Leader
	l.sendConfig(m)
	return m.session
}

// Disconnect ends a session. The pod's waiting calls leave the queue, but its slots stay taken.
func (l *Leader) Disconnect(now time.Time, s *Session) {
	if s.state == closed {
		return
	}
	m := s.member
	m.session = nil
	s.state = closed
	s.next = nil
	s.wake()
	l.finishCalls(now, m, func(c *call) bool { return !c.granted })
	for _, c := range m.calls {
		c.unconfirmed = true
	}
	for _, seat := range m.seats {
		seat.reported.forgetSummary()
		l.noteChange(seat.quota)
	}
}

// Resign bids every member farewell. The caller must send no other message afterwards.
//
// The last counts go along. They also reach the next leader through status, and it would otherwise
// add the permits that each member has had since an older count.
func (l *Leader) Resign(now time.Time) {
	states := map[*quota]permit.State{}
	for _, m := range l.members {
		if m.session != nil {
			l.sendStates(now, m.session, states, (*seat).stateChanged)
			m.session.sendNow().Farewell = true
		}
	}
}

// Closed reports whether the session has ended.
func (s *Session) Closed() bool { return s.state == closed }

// Take returns the next message for a session's member, or nil.
func (l *Leader) Take(now time.Time, s *Session) *fleet.Down {
	down := s.next
	s.next = nil
	s.woken = false
	if down == nil {
		return nil
	}
	// Stamps rise strictly, so that an echo names one message.
	s.stamped = s.stamped.Add(max(now.Sub(s.stamped), time.Nanosecond))
	down.Term = l.term
	down.At = s.stamped.Sub(l.began)
	return down
}

// sendLater returns the next message, for adding what can wait until something else has it sent.
func (s *Session) sendLater() *fleet.Down {
	if s.next == nil {
		s.next = &fleet.Down{}
	}
	return s.next
}

// sendNow returns the next message, and has it sent.
func (s *Session) sendNow() *fleet.Down {
	if !s.woken {
		s.woken = true
		s.wake()
	}
	return s.sendLater()
}

func (s *Session) ping(now time.Time) {
	s.sendNow().Ping = true
	s.pinged = now
}

// sendConfig sends a member the policies that select it, if they have changed. The revision goes
// along even when only other policies changed, or an older file could seem newer.
func (l *Leader) sendConfig(m *member) {
	if m.session == nil {
		return
	}
	narrowed := m.namespace.table.Config.For(m.pod.Labels)
	if !reflect.DeepEqual(narrowed, m.session.config) {
		m.session.config = narrowed
		m.session.sendNow().Config = narrowed
	}
}

// Receive applies a message from a session's member.
func (l *Leader) Receive(now time.Time, s *Session, up *fleet.Up) {
	wasSent := up.Heard <= s.stamped.Sub(l.began)
	if echoed := l.began.Add(up.Heard); wasSent && echoed.After(s.echoed) {
		s.echoed = echoed
	}
	for i := 0; i < len(up.Events) && s.state != closed; i++ {
		l.applyEvent(now, s, &up.Events[i])
	}
	if s.state != synced {
		return
	}
	l.applyEcho(now, s.member)
	if s.recalling {
		l.confirmRecalls(now, s)
	}
}

func (l *Leader) applyEvent(now time.Time, s *Session, event *fleet.Event) {
	m := s.member
	switch {
	case event.Ask != nil:
		l.applyAsk(now, m, event.Ask)
	case event.Outcome != nil:
		l.applyOutcome(now, m, event.Outcome)
	case event.Done != 0:
		m.settle(event.Done, event.Used)
		l.finishCall(now, m, event.Done)
	case event.Report != nil:
		l.applyReport(now, m, event.Report)
	case event.Bye:
		l.Disconnect(now, s)
		l.endRun(now, m, left)
	case s.state != resyncing:
		// The remaining events count only at the start of a stream.
	case event.Hello != "":
		l.applyHello(now, m, clip(event.Hello), event.Features)
	case event.Resync != nil:
		l.applyResync(now, m, event.Resync)
	case event.Synced:
		l.finishResync(now, m)
	}
}

// put sets an entry of a map that may be nil.
func put[T any](entries *map[string]T, id string, entry T) {
	if *entries == nil {
		*entries = map[string]T{}
	}
	(*entries)[id] = entry
}
