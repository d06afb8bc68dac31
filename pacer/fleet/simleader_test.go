package fleet_test

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"

	"github.com/egress-pacer/egress-pacer/pacer/fleet/leader"
)

type simLeader struct {
	*leader.Leader
	w           *world
	began, due  time.Time
	dead        bool
	frozenUntil time.Time
	streams     []*simStream
}

// elect starts a leader. Unless a test has filled status, it knows only what members tell it.
func (w *world) elect() {
	w.terms++
	l := &simLeader{Leader: leader.New(w.terms, w.now), w: w, began: w.now}
	w.leader = l
	for _, p := range w.pods {
		p.announce()
	}
	inherited := map[fleet.QuotaID]permit.State{}
	if w.terms > 1 {
		inherited[quotaID] = w.status
	}
	l.Configure(w.now, namespace, config.NewTable(w.config), inherited)
	l.settle()
}

// kill ends the leader. Its streams are reset, or fall silent as when its node is lost.
func (w *world) kill(silently bool) {
	w.leader.dead = true
	for _, s := range w.leader.streams {
		s.cut(silently)
	}
	w.leader = nil
}

// resign stops the leader cleanly.
func (w *world) resign() {
	l := w.leader
	l.when(func() { l.Resign(w.now) })
	l.dead, w.leader = true, nil
}

// when runs do as soon as the leader is not frozen.
func (l *simLeader) when(do func()) {
	switch {
	case l.dead:
	case l.w.now.Before(l.frozenUntil):
		l.w.at(l.frozenUntil, func() { l.when(do) })
	default:
		do()
		l.flush()
	}
}

func (l *simLeader) settle() { l.when(func() {}) }

func (l *simLeader) flush() {
	w := l.w
	w.wake(&l.due, l.Advance(w.now), l.settle)
	if len(l.TakeChanged()) > 0 {
		counts := l.TakeCounts(quotaID)
		w.counted += counts.Calls()
	}
	open := l.streams[:0]
	for _, s := range l.streams {
		if s.session.Closed() {
			s.toMember(func() { s.pod.drop(s) })
			continue
		}
		open = append(open, s)
		if s.woken {
			down := carry(w, l.Take(w.now, s.session))
			s.woken = false
			s.toMember(func() { s.pod.receive(s, down) })
		}
	}
	l.streams = open
}

type simStream struct {
	w              *world
	pod            *simPod
	leader         *simLeader
	session        *leader.Session
	woken          bool
	joined, silent bool
	down, up       time.Time
}

func (s *simStream) deliver(last *time.Time, do func()) {
	if at := s.w.now.Add(s.w.lag/2 + s.w.upTo(s.w.lag)); at.After(*last) {
		*last = at
	}
	s.w.at(*last, func() {
		if !s.silent {
			do()
		}
	})
}

func (s *simStream) toMember(do func()) {
	s.deliver(&s.down, do)
	s.w.worstDelay = max(s.w.worstDelay, s.down.Sub(s.w.now))
}

func (s *simStream) toLeader(do func()) { s.deliver(&s.up, func() { s.leader.when(do) }) }

func (s *simStream) cut(silently bool) {
	if s.silent = true; !silently {
		s.pod.drop(s)
		s.leader.when(func() { s.leader.Disconnect(s.w.now, s.session) })
	}
}
