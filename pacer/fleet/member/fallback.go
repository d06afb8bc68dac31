package member

import (
	"cmp"
	"math"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
)

// fallBack puts the member on its shares. It runs again when an election changes them; calls that
// its limiters already hold keep their places.
func (m *Member) fallBack(now time.Time) {
	m.Unlink()
	m.fallenBack, m.fallbackAt = true, time.Time{}
	if m.electing = m.electing && now.Before(m.electionEnds); m.electing {
		m.fallbackAt = m.electionEnds
	}
	for _, d := range m.destinations {
		if d.shared {
			m.applyShare(now, d)
			m.drain(now, d)
		}
	}
	for _, call := range m.sharedCalls() {
		m.place(now, call)
	}
}

func (m *Member) applyShare(now time.Time, d *destination) {
	share, spare := 1.0, math.MaxInt
	if d.shared && m.electing {
		share = 0
	} else if d.shared {
		share, spare = cmp.Or(d.share, fleet.DefaultShare(d.target)), d.slots-1
	}
	if d.limiter.SetShare(now, share); d.slots > 0 {
		d.limiter.SetSpare(now, spare)
	}
}

// drain empties every burst, since the leader may just have granted it to others. The member keeps
// its turn, or all would make their first call at once. With no share it has no turn to keep yet.
func (m *Member) drain(now time.Time, d *destination) {
	if m.electing {
		return
	}
	d.limiter.Drain(now, math.MaxInt64)
	for partition, last := range d.latest {
		d.limiter.Follow(now, partition, last.tokens, last.at)
	}
}

// AwaitElection notes that a standby has answered, so a leader is near. A member that has never had
// one then falls back to no share at all, as its default share would come on top of the others'.
// Its own limiters hold the calls, and so still bound the queue and refuse what cannot go in time.
func (m *Member) AwaitElection(now time.Time) {
	if m.electing || !m.heardAt.IsZero() || !now.Before(m.electionEnds) {
		return
	}
	if m.electing = true; m.fallenBack {
		m.fallBack(now)
	}
}
