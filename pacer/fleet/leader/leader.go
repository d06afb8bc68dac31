// Package leader is the elected manager's side of the fleet: it grants permits from
// one limiter for each destination, hands out fallback shares, and sums what pods report.
// It trusts a session only for the pod that it was opened for, and only for policies that select it.
//
// Its records are a member for each injected pod, a quota for each destination, and a seat for each
// member in each quota whose policy selects it. A session is a member's present stream.
// One leader serves all namespaces, since a member may have seats under policies of both kinds.
package leader

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
)

const (
	// Each tick checks for silent members, and every ticksPerRound-th starts a round of pings.
	ticksPerRound = 2
	tickEvery     = fleet.PingEvery / ticksPerRound
	// timerSlack allows for a tick that comes late.
	timerSlack = 50 * time.Millisecond
	// holdAfter is the age of a member's last echo at which its shares are held back. Even one
	// tick later, the member cannot yet have fallen back.
	holdAfter = fleet.FallbackAfter - tickEvery - timerSlack
	// dropAfter is the age of a session's last echo at which it is closed.
	dropAfter = 2 * fleet.FallbackAfter
	// shortSpan separates the rates that a new leader simply starts empty from those whose spend
	// is stored in status.
	shortSpan = 10 * time.Second
)

// Leader is a state machine with no I/O, clock or lock. After any change, call Advance.
type Leader struct {
	term       int64
	began      time.Time
	namespaces map[string]*namespace
	policies   map[fleet.PolicyID]*policy
	// members is keyed by the pod's UID.
	members  map[string]*member
	wakeups  fleet.WakeupQueue
	nextTick time.Time
	ticks    int
	round    round

	// shareOutdated holds the quotas whose ownShare the next Advance must work out again.
	shareOutdated map[*quota]bool
	// globals has the Global quotas by name, and unannounced those with a wait that other clusters have yet to hear of.
	globals     map[string]*quota
	unannounced map[*quota]bool
	// changed holds the policies whose status may have changed.
	changed map[fleet.PolicyID]bool
}

// New returns a leader with no policies. began is when this term started.
func New(term int64, began time.Time) *Leader {
	return &Leader{
		term:          term,
		began:         began,
		namespaces:    map[string]*namespace{},
		policies:      map[fleet.PolicyID]*policy{},
		members:       map[string]*member{},
		shareOutdated: map[*quota]bool{},
		globals:       map[string]*quota{},
		unannounced:   map[*quota]bool{},
		changed:       map[fleet.PolicyID]bool{},
	}
}

// Advance makes the decisions that are due, and says when to call again; the zero time means never.
func (l *Leader) Advance(now time.Time) time.Time {
	if !now.Before(l.nextTick) {
		l.tick(now)
	}
	for q := range l.shareOutdated {
		l.updateOwnShare(now, q)
		delete(l.shareOutdated, q)
	}
	nextStep := l.advanceRound(now)
	decisions, next := l.wakeups.Advance(now)
	for _, decision := range decisions {
		l.deliver(now, decision)
	}
	for _, recall := range l.wakeups.Recalls() {
		l.members[recall.Pod].seats[recall.Destination].recall(recall.PolicyRoute, recall.InUse)
	}
	if len(l.members) == 0 {
		return next
	}
	return fleet.Earliest(next, fleet.Earliest(nextStep, l.nextTick))
}

func (l *Leader) tick(now time.Time) {
	l.nextTick = now.Add(tickEvery)
	l.ticks++
	for _, m := range l.members {
		l.checkDeadlines(now, m)
	}
	if l.ticks%ticksPerRound != 0 {
		return
	}
	l.startRound(now)
	for _, p := range l.policies {
		for _, q := range p.quotas {
			// Members report a call only once it is decided, but a queue should show before that.
			if q.newCalls {
				q.newCalls = false
				l.noteChange(q)
			}
			if fleet.Shared(q.target) {
				l.divideShares(now, q)
				l.promiseSlots(now, q)
				l.shareOutdated[q] = true
			}
		}
	}
}

func (l *Leader) noteChange(q *quota) { l.changed[q.id.Policy] = true }

// TakeChanged returns the policies whose status may have changed since the last call.
func (l *Leader) TakeChanged() map[fleet.PolicyID]bool {
	if len(l.changed) == 0 {
		return nil
	}
	changed := l.changed
	l.changed = map[fleet.PolicyID]bool{}
	return changed
}

// Members is the number of injected pods that a policy selects.
func (l *Leader) Members(id fleet.PolicyID) int {
	if p := l.policies[id]; p != nil {
		return len(p.members)
	}
	return 0
}

// HasPolicy reports whether a policy is in force.
func (l *Leader) HasPolicy(id fleet.PolicyID) bool { return l.policies[id] != nil }
