package leader

import (
	"maps"
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// A stream starts with a resync, in which the member tells all that the leader may not know of it;
// see fleet.Event.

// applyHello drops what an earlier run of the sidecar left behind.
func (l *Leader) applyHello(now time.Time, m *member, instance string, features []string) {
	m.features = slices.DeleteFunc(fleet.Features(), func(known string) bool { return !slices.Contains(features, known) })
	if m.instance == instance {
		return
	}
	m.instance = instance
	l.finishCalls(now, m, everyCall)
	for _, s := range m.seats {
		s.reported.thisRun = false
		s.toldSpends = nil
	}
}

func (l *Leader) applyResync(now time.Time, m *member, resync *fleet.ResyncState) {
	s := m.seats[resync.Destination]
	if s == nil || !fleet.Shared(s.quota.target) {
		return
	}
	q := s.quota
	slots, mostSpends := resync.RouteSlots, fleet.MostSpends(q.target.Destination)
	put(&slots, "", resync.Slots)
	l.setAllowances(now, s, clamp(resync.Share, fleet.WholeQuota), slots)
	state := boundedState(resync.State, mostSpends)
	state.Spend = s.withoutRepeats(state.Spend)
	q.limiter.Restore(now, state)
	maps.DeleteFunc(resync.Spent, func(partition string, _ fleet.Spent) bool { return len(partition) > maxName })
	if len(resync.Spent) <= mostSpends {
		s.uncharged = resync.Spent
		s.unchargedOver = resync.Over
	}
	if len(resync.State.Waits) > 0 {
		l.noteOrderedWait(q)
	} else {
		q.version.noteChange()
	}
}

// withoutRepeats takes out what the member's last resync has told of its calendar budgets already.
// A member whose stream breaks before it hears the leader's count tells its own again.
func (s *seat) withoutRepeats(spends []permit.Spend) []permit.Spend {
	news := slices.Clone(spends)
	for i := range news {
		for _, told := range s.toldSpends {
			if sameCount(told, news[i]) {
				news[i].Window.Granted -= told.Window.Granted
				news[i].Window.Alone -= told.Window.Alone
			}
		}
	}
	s.toldSpends = slices.DeleteFunc(spends, func(spend permit.Spend) bool { return !spend.OnCalendar() })
	return news
}

// sameCount reports whether two spends start from the same count of the same window.
func sameCount(a, b permit.Spend) bool {
	for _, spend := range []*permit.Spend{&a, &b} {
		spend.Age, spend.Window.Granted, spend.Window.Alone = 0, 0, 0
		spend.Window.GrantedUpTo = permit.Stamp{}
	}
	return a == b
}

// finishResync takes the member back under the leader's control.
func (l *Leader) finishResync(now time.Time, m *member) {
	l.finishCalls(now, m, func(c *call) bool { return c.unconfirmed })
	for _, s := range m.seats {
		if s.shareUnknown() {
			s.quota.claimedShare += s.share.sent
			for route, promised := range s.slots {
				put(&s.quota.claimedSlots, route, s.quota.claimedSlots[route]+max(promised.sent-1, 0))
			}
		}
	}
	m.session.state = synced
	l.applyEcho(now, m)
	for _, s := range m.seats {
		q := s.quota
		l.noteChange(q)
		if !fleet.Shared(q.target) {
			continue
		}
		// The member's share comes back first, so that what it spent is weighed against the right whole.
		l.updateOwnShare(now, q)
		for partition, spent := range s.uncharged {
			q.limiter.Charge(now, partition, spent.Requests, spent.Tokens, s.unchargedOver)
		}
		s.uncharged = nil
		l.wakeups.Touch(q.limiter)
		s.sendState(now, l.stateForMembers(now, q))
	}
}
