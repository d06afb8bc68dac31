// Package fleet is what a sidecar (package member) and the elected manager (package leader) say
// to each other. Both are state machines with no I/O, clock or lock.
//
// While a member hears the leader, it asks for every permit. The leader keeps telling it a share of
// each quota, and the shares sum to at most one. A member that has heard nothing for FallbackAfter
// runs on its share. The leader stamps each message and members echo the stamp, so the leader
// knows the earliest moment at which a member could fall back, and gives up that share before it.
//
// Times on the wire are durations, so clocks need not agree. Readers ignore fields and events
// they do not know, so neighbouring releases work together.
package fleet

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	// PingEvery is how often the leader pings a member that makes no calls.
	PingEvery = 500 * time.Millisecond
	// FallbackAfter is the silence after which a member runs on its shares.
	FallbackAfter = 1500 * time.Millisecond
	// FirstFallbackAfter is how long a new sidecar looks for the leader before it does so.
	FirstFallbackAfter = 2 * time.Second
	// LeaseDuration is how long a leader may lead without renewing its lease.
	LeaseDuration = 10 * time.Second
	// ElectionWait is how long a new sidecar takes no share if a standby answers. It outlasts a dead leader's lease.
	ElectionWait = LeaseDuration + 5*time.Second
	// StateEntries is the most waits, spends and learned limits of one destination that are passed on.
	StateEntries = 16
	// RouteEntries is the most spends of a destination's routes that are passed on besides: one for
	// each rate that a policy can give them, and those of the routes that have several partitions.
	RouteEntries = 512
	// MaxPartitions is the most partitions and accounts in one namespace, cluster policy or sidecar.
	MaxPartitions = 200_000
)

// Down is a message from the leader. A member applies its config first, then its states, and then the rest.
type Down struct {
	// Term grows with each change of leader.
	Term int64 `json:"term"`
	// Leader comes with the first message of a stream, and names the leader as a permit.Stamp does.
	Leader int64 `json:"leader,omitempty"`
	// At is the leader's clock when it sent this.
	At time.Duration `json:"at"`
	// Ping asks for a reply, with reports unless KeepCounts is set: a leader that cannot write
	// status would only lose them.
	Ping       bool `json:"ping,omitempty"`
	KeepCounts bool `json:"keepCounts,omitempty"`
	// Config holds the policies that select the pod. The first message of a stream has it.
	Config   *config.Config `json:"config,omitempty"`
	Grants   []uint64       `json:"grants,omitempty"`
	Refusals []Refusal      `json:"refusals,omitempty"`
	// Shares and States are keyed by destination ID, and Slots by CapID. Slots bounds the calls in flight that a
	// share allows, and asks for a reply. A state covers every grant sent so far.
	Shares map[string]float64      `json:"shares,omitempty"`
	Slots  map[string]int          `json:"slots,omitempty"`
	States map[string]permit.State `json:"states,omitempty"`
	// Farewell says that the leader will grant nothing more to anyone, so there is no need to wait for it.
	Farewell bool `json:"farewell,omitempty"`
}

// Refusal denies one Ask.
type Refusal struct {
	Seq uint64 `json:"seq"`
	permit.Refusal
}

// Up is a message from a member.
type Up struct {
	// Heard is the At of the latest message that the member has applied.
	Heard  time.Duration `json:"heard"`
	Events []Event       `json:"events,omitempty"`
}

// Event has one field set. A stream opens with Hello, a Resync for each shared destination, an Ask for
// each call that waits or is in flight, and Synced.
type Event struct {
	// Hello names this run of the sidecar.
	Hello string `json:"hello,omitempty"`
	// Features comes with Hello, and lists what the sidecar can enforce.
	Features []string     `json:"features,omitempty"`
	Resync   *ResyncState `json:"standing,omitempty"`
	Synced   bool         `json:"synced,omitempty"`
	Ask      *Ask         `json:"ask,omitempty"`
	Outcome  *Outcome     `json:"answer,omitempty"`
	// Done withdraws an Ask, or frees its slot.
	Done uint64 `json:"done,omitempty"`
	// Used comes with Done, if the answer stated how many tokens the call took.
	Used   permit.Usage `json:"used,omitzero"`
	Report *Report      `json:"report,omitempty"`
	// Bye says that the sidecar will make no more calls.
	Bye bool `json:"bye,omitempty"`
}

// ResyncState is what a member knows of one destination that the leader may not.
type ResyncState struct {
	Destination string `json:"destination"`
	// Share and Slots are the last that a leader gave, or zero.
	Share float64 `json:"share,omitempty"`
	Slots int     `json:"slots,omitempty"`
	// RouteSlots is Slots for each route that has a cap.
	RouteSlots map[string]int `json:"routeSlots,omitempty"`
	State      permit.State   `json:"state,omitzero"`
	// Spent is what the member has used, by partition, in the time Over since State's spend was taken.
	Spent map[string]Spent `json:"spent,omitempty"`
	Over  time.Duration    `json:"over,omitempty"`
}

// MostSpends returns how many spends of a destination are passed on.
func MostSpends(destination *config.Destination) int {
	if len(destination.Routes) > 0 {
		return StateEntries + RouteEntries
	}
	return StateEntries
}

// Spent is an amount of a quota.
type Spent struct {
	Requests int64 `json:"requests"`
	Tokens   int64 `json:"tokens,omitempty"`
}

// Ask requests a permit for one waiting call.
type Ask struct {
	Seq uint64 `json:"seq"`
	permit.Call
	// Waited is the time since the call arrived, and Left the time to its deadline.
	Waited time.Duration `json:"waited,omitempty"`
	Left   time.Duration `json:"left,omitempty"`
	// Granted marks a call already in flight, which only needs its slot counted.
	Granted bool `json:"granted,omitempty"`
}

// Outcome passes on what the API said to a permitted call.
type Outcome struct {
	Seq uint64 `json:"seq"`
	permit.Reading
}

// Report is a member's usage of one destination.
type Report struct {
	Destination string `json:"destination"`
	Usage
	// Before are the counts of the member's previous report, which may have gone to another leader.
	Before Counts `json:"before,omitzero"`
	// TLSFallbacks and CaptureFailures each list all that the destination has now, up to MaxProblems.
	TLSFallbacks    []TLSFallback    `json:"trouble,omitempty"`
	CaptureFailures []CaptureFailure `json:"captureFailures,omitempty"`
}
