package member

import (
	"errors"
	"fmt"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// linkState says who decides the calls of shared destinations.
//
//	unlinked        --a standby answers a new member--> standbyAnswered
//	onShares        --a standby answers a new member--> awaitingElection
//	standbyAnswered --fallbackAt--> awaitingElection --electionEnds--> onShares
//	unlinked        --fallbackAt--> onShares
//	any state       --Join--> linked
//	linked          --the stream breaks--> unlinked
//	linked          --fallbackAt, or a farewell--> onShares
type linkState int

const (
	// unlinked has no stream, but the leader may not have given up the member's shares yet, so
	// nobody decides and calls wait. A new member starts here.
	unlinked linkState = iota
	// standbyAnswered is like unlinked, for a member that has never had a leader and knows that one is near.
	standbyAnswered
	// linked follows a leader, which decides every call.
	linked
	// onShares has fallen back: the member's own limiters decide, within its shares.
	onShares
	// awaitingElection has fallen back to no share at all. The member's own limiters hold the calls.
	awaitingElection
)

// fallenBack reports whether the member's own limiters hold the calls of shared destinations.
func (s linkState) fallenBack() bool { return s == onShares || s == awaitingElection }

// expectsElection reports whether the member does without a share until an election ends.
func (s linkState) expectsElection() bool { return s == standbyAnswered || s == awaitingElection }

// link is the member's relation to the leader.
type link struct {
	state linkState
	// fallbackAt is when the member falls back unless it hears a leader, or zero for never.
	fallbackAt time.Time
	// electionEnds is when a new member stops waiting for an election.
	electionEnds time.Time

	// leader names the leader of the latest stream; see permit.Stamp.
	leader int64
	// term, stamp and heardAt describe the latest message from a leader. The member echoes the stamp.
	term    int64
	stamp   time.Duration
	heardAt time.Time

	outbox []fleet.Event
	// replyOwed is set if the leader wants an echo even though there is no event to send.
	replyOwed bool
}

// Linked reports whether the member follows a leader. Once that turns false, the stream is of no
// more use and must be closed.
func (m *Member) Linked() bool { return m.link.state == linked }

// Join applies the first message of a stream, and tells the leader all that it may not know.
func (m *Member) Join(now time.Time, first *fleet.Down) error {
	// No deposed leader outlasts its lease, so after that a lower term is a new installation.
	if first.Term < m.link.term && now.Sub(m.link.heardAt) < fleet.LeaseDuration {
		return fmt.Errorf("the manager's term %d is older than %d", first.Term, m.link.term)
	}
	if first.Config == nil {
		return errors.New("the manager sent no config")
	}
	m.Unlink()
	m.endElection()
	if err := m.apply(now, first); err != nil {
		return err
	}
	calls := m.sharedCalls()
	for _, call := range calls {
		m.withdraw(now, call)
	}
	m.link.state = linked
	m.link.term = first.Term
	m.link.leader = first.Leader
	m.resync(now, calls)
	m.report(now)
	return nil
}

// resync sends the events that a stream starts with; see fleet.Event.
func (m *Member) resync(now time.Time, calls []*Call) {
	m.send(fleet.Event{Hello: m.instance, Features: fleet.Features()})
	for _, target := range m.table.Targets {
		d := m.destinations[target.ID]
		d.reportOwed = true
		if d.shared {
			m.send(fleet.Event{Resync: d.forReading(now).resyncState(now)})
		}
	}
	// The leader must count the calls in flight before it grants more.
	for _, call := range calls {
		if call.Decided {
			m.place(now, call)
		}
	}
	for _, call := range calls {
		if !call.Decided {
			m.place(now, call)
		}
	}
	m.send(fleet.Event{Synced: true})
}

// Receive applies a later message of the stream.
func (m *Member) Receive(now time.Time, down *fleet.Down) error {
	// Permits that arrive after the member's time ran out were granted long ago.
	if !m.Linked() || fleet.Reached(now, m.link.fallbackAt) {
		return errors.New("the manager was silent for too long")
	}
	if err := m.apply(now, down); err != nil {
		return err
	}
	if down.Farewell {
		m.fallBack(now)
		return nil
	}
	if down.Ping || len(down.Slots) > 0 {
		m.link.replyOwed = true
	}
	if down.Ping && !down.KeepCounts {
		m.report(now)
	}
	return nil
}

func (m *Member) apply(now time.Time, down *fleet.Down) error {
	if down.Config != nil {
		if err := down.Config.Check(); err != nil {
			return fmt.Errorf("the manager's config: %w", err)
		}
		m.configure(now, down.Config)
	}
	m.link.stamp = down.At
	m.link.heardAt = now
	m.link.fallbackAt = now.Add(fleet.FallbackAfter)
	// States come first, as a permit in the same message may be later than they are, and must stay counted.
	for id, state := range down.States {
		if d := m.destinations[id]; d != nil {
			m.activate(now, d)
			d.applyState(now, state)
		}
	}
	for _, seq := range down.Grants {
		m.applyDecision(now, seq, nil)
	}
	for _, refusal := range down.Refusals {
		m.applyDecision(now, refusal.Seq, &refusal.Refusal)
	}
	for id, share := range down.Shares {
		if d := m.destinations[id]; d != nil {
			d.share = share
		}
	}
	for id, slots := range down.Slots {
		destinationID, route := fleet.SplitCapID(id)
		if d := m.destinations[destinationID]; d != nil {
			d.slots[route] = slots
		}
	}
	return nil
}

// applyDecision takes the leader's word on a call, unless the call has ended or moved since.
func (m *Member) applyDecision(now time.Time, seq uint64, refusal *permit.Refusal) {
	if call := m.calls[seq]; call != nil && !call.local && !call.Decided {
		call.destination.spending.lastDecided = permit.Stamp{Leader: m.link.leader, At: m.link.stamp}
		m.decide(now, call, refusal)
	}
}

// Unlink notes that the stream is gone. The member still waits out its time before it falls back:
// a broken stream does not prove that the leader has given up the share.
func (m *Member) Unlink() {
	if m.link.state == linked {
		m.link.state = unlinked
	}
	m.link.outbox = nil
	m.link.replyOwed = false
}

// Leave queues the last counts, and tells the leader that the sidecar will make no more calls.
func (m *Member) Leave(now time.Time) {
	if m.Linked() {
		m.report(now)
		m.send(fleet.Event{Bye: true})
	}
}
