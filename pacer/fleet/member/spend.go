package member

import (
	"maps"
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// recentPartitions is the most partitions whose last permit is remembered.
const recentPartitions = 256

// spending is what a member knows of the use of a shared destination's declared rates. The next
// leader needs it, and so does the member itself when it falls back.
type spending struct {
	// byFleet is the spend of all members, as the leader gave it at byFleetAt.
	byFleet   []permit.Spend
	byFleetAt time.Time
	// own is what this member has spent since then, by partition. Its first permit was at ownSince.
	own      map[string]fleet.Spent
	ownSince time.Time
	// lastDecided is when a leader last sent its word on a call. No permit so far is later.
	lastDecided permit.Stamp
	// lastPermits holds the last permit of each recent partition.
	lastPermits map[string]lastPermit
}

type lastPermit struct {
	fleet.Spent
	at time.Time
}

// noteSpend records a permit, in each partition whose rates it spends.
func (d *destination) noteSpend(now time.Time, call *Call) {
	if !d.shared {
		return
	}
	route := d.target.RouteNamed(call.Key.PolicyRoute)
	if len(d.target.Rates)+len(d.target.CalendarRates) > 0 {
		spent := fleet.Spent{Requests: 1, Tokens: call.Tokens}
		if route != nil {
			spent.Requests = route.Cost
		}
		d.noteSpendIn(now, call, call.Key.Partition, spent)
	}
	if route != nil && len(route.Rates) > 0 {
		d.noteSpendIn(now, call, call.Key.RoutePartition(), fleet.Spent{Requests: 1, Tokens: call.Tokens})
	}
}

func (d *destination) noteSpendIn(now time.Time, call *Call, partition string, spent fleet.Spent) {
	s := &d.spending
	if spent == (fleet.Spent{}) {
		return
	}
	if !call.local {
		d.limiter.NoteGranted(now, partition, spent.Requests, spent.Tokens)
	}
	if s.lastPermits == nil {
		s.lastPermits = map[string]lastPermit{}
	}
	if len(s.lastPermits) >= recentPartitions {
		clear(s.lastPermits)
	}
	s.lastPermits[partition] = lastPermit{Spent: spent, at: now}
	if len(s.own) == 0 {
		s.own = map[string]fleet.Spent{}
		s.ownSince = now
	}
	if before, known := s.own[partition]; known || len(s.own) < fleet.MostSpends(d.target.Destination) {
		s.own[partition] = fleet.Spent{Requests: before.Requests + spent.Requests, Tokens: before.Tokens + spent.Tokens}
	}
}

// applyState takes over the leader's state of a destination, which covers every permit so far.
func (d *destination) applyState(now time.Time, state permit.State) {
	d.limiter.Restore(now, state)
	d.spending.byFleet = state.Spend
	d.spending.byFleetAt = now
	d.spending.own = nil
}

// resyncState returns what the member knows of a destination that a leader may not.
func (d *destination) resyncState(now time.Time) *fleet.ResyncState {
	resync := &fleet.ResyncState{
		Destination: d.target.ID,
		Share:       d.share,
		Slots:       d.slots[""],
		RouteSlots:  maps.Clone(d.slots),
		State:       d.limiter.Snapshot(now, fleet.StateEntries),
	}
	delete(resync.RouteSlots, "")
	// The limiter's own spend of a pace is scaled up from a share, so the leader gets plain counts instead.
	onCalendar := slices.DeleteFunc(resync.State.Spend, func(s permit.Spend) bool { return !s.OnCalendar() })
	paces := slices.DeleteFunc(slices.Clone(d.spending.byFleet), permit.Spend.OnCalendar)
	resync.State.Spend = nil
	for _, spend := range slices.Concat(onCalendar, paces) {
		spend.Age = now.Sub(d.spending.byFleetAt)
		if spend.Window.Granted > 0 {
			spend.Window.GrantedUpTo = d.spending.lastDecided
		}
		if spend.Matters() {
			resync.State.Spend = append(resync.State.Spend, spend)
		}
	}
	if len(d.spending.own) > 0 {
		resync.Spent = maps.Clone(d.spending.own)
		resync.Over = now.Sub(d.spending.ownSince)
	}
	return resync
}
