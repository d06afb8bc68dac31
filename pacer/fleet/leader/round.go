package leader

import (
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	// A round has at most maxSteps steps, stepEvery apart, so that permits never wait behind the
	// pings of a whole fleet. A step takes at least minStepSize sessions.
	maxSteps    = 20
	minStepSize = 64
	stepEvery   = 10 * time.Millisecond
	// A member whose calls keep its echo fresh is pinged only for its reports: every reportGap for
	// each member, and at least every stateEvery.
	reportGap = time.Millisecond
	// stateEvery is how often members are sent a quota's state when only its spend has moved.
	stateEvery = 2 * time.Second
)

// round is the leader's visit to every session, once in each fleet.PingEvery.
type round struct {
	unvisited []*Session
	stepSize  int
	nextStep  time.Time
}

// stateVersion counts the changes to a quota's state, and those among them that members must hear of at once.
type stateVersion struct{ changes, urgentChanges int }

func (v *stateVersion) noteChange() { v.changes++ }

func (v *stateVersion) noteUrgentChange() {
	v.changes++
	v.urgentChanges++
}

func (l *Leader) startRound(now time.Time) {
	var sessions []*Session
	for _, m := range l.members {
		if m.session != nil {
			sessions = append(sessions, m.session)
		}
	}
	slices.SortFunc(sessions, func(a, b *Session) int { return a.visited.Compare(b.visited) })
	l.round = round{unvisited: sessions, stepSize: max(len(sessions)/maxSteps+1, minStepSize), nextStep: now}
}

// advanceRound takes a step if one is due, and says when the next is; the zero time means never.
func (l *Leader) advanceRound(now time.Time) time.Time {
	r := &l.round
	if now.Before(r.nextStep) {
		return r.nextStep
	}
	snapshots := map[*quota]permit.State{}
	count := min(r.stepSize, len(r.unvisited))
	for _, session := range r.unvisited[:count] {
		if session.state != closed {
			l.visit(now, session, snapshots)
		}
	}
	r.unvisited = r.unvisited[count:]
	r.nextStep = now.Add(stepEvery)
	if len(r.unvisited) == 0 {
		*r = round{}
	}
	return r.nextStep
}

// visit pings a session if need be, and sends the states that its member lacks. The sessions of one
// step share their snapshots.
func (l *Leader) visit(now time.Time, session *Session, snapshots map[*quota]permit.State) {
	session.visited = now
	reportEvery := min(time.Duration(len(l.members))*reportGap, stateEvery)
	pingDue := now.Sub(session.echoed) > tickEvery || now.Sub(session.pinged) >= reportEvery
	if pingDue {
		session.ping(now)
	}
	l.sendStates(now, session, snapshots, func(s *seat) bool { return s.stateDue(now, pingDue) })
}

// sendStates sends a session the states that are due. It adds to snapshots those that it takes.
func (l *Leader) sendStates(now time.Time, session *Session, snapshots map[*quota]permit.State, due func(*seat) bool) {
	if session.state != synced {
		return
	}
	for _, s := range session.member.seats {
		q := s.quota
		if !fleet.Shared(q.target) || !due(s) {
			continue
		}
		if _, taken := snapshots[q]; !taken {
			snapshots[q] = l.stateForMembers(now, q)
		}
		s.sendState(now, snapshots[q])
	}
}

// stateForMembers returns a quota's state. Its counts are stamped, so that the next leader can tell which permits they include.
func (l *Leader) stateForMembers(now time.Time, q *quota) permit.State {
	state := q.limiter.Snapshot(now, fleet.StateEntries)
	for i := range state.Spend {
		if state.Spend[i].OnCalendar() {
			state.Spend[i].Window.Counted = l.stamp(now)
		}
	}
	return state
}

func (l *Leader) stamp(now time.Time) permit.Stamp {
	return permit.Stamp{Leader: l.began.UnixMilli(), At: now.Sub(l.began)}
}

// stateChanged reports whether the quota's state has changed since the member was sent it.
func (s *seat) stateChanged() bool { return s.sentVersion != s.quota.version }

// stateDue reports whether the member should be sent the quota's state. An ordinary change only
// goes along with a ping.
func (s *seat) stateDue(now time.Time, pinging bool) bool {
	if s.sentVersion.urgentChanges < s.quota.version.urgentChanges {
		return true
	}
	return pinging && s.stateChanged() && now.Sub(s.stateSentAt) >= stateEvery
}

// sendState sends a member a quota's waits, spend and learned limits, which it needs to fall back
// and to tell the next leader.
func (s *seat) sendState(now time.Time, state permit.State) {
	s.sentVersion = s.quota.version
	s.stateSentAt = now
	put(&s.member.session.sendNow().States, s.quota.target.ID, state)
}
