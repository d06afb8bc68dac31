package global

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Post is all that one cluster tells the others. Each replaces the one before, and none is changed once made.
type Post struct {
	Mark Mark
	// At is the writer's wall clock. It serves only to forget a cluster after a day.
	At time.Time
	// Settled is set once the writer can be sure that it knows every cluster.
	Settled bool
	// Echoes has the latest post that the writer has read of each other cluster.
	Echoes map[string]Echo
	// Quotas is keyed by a name that is the same in every cluster.
	Quotas map[string]*Entry
}

// Mark tells one post of a cluster from its others.
type Mark struct {
	// Run names the leader that wrote the post, and is greater for a later one.
	Run int64
	// Stamp is how long that leader had run. It is never zero in a post.
	Stamp time.Duration
}

// After reports whether a mark is the later of two.
func (m Mark) After(other Mark) bool {
	return m.Run > other.Run || m.Run == other.Run && m.Stamp > other.Stamp
}

// Echo confirms that a post was read.
type Echo struct {
	Mark Mark
	// Silent is set if no newer one has come for SilentAfter.
	Silent bool
}

// Entry is one cluster's part in one quota.
type Entry struct {
	Need Need
	// Share is the cluster's part of every rate and cap, and Even its part while it is out of touch.
	Share, Even Holding
	Budgets     map[permit.BudgetID]BudgetEntry
	Limits      Limits
	Waits       Waits
	Teaching    permit.Teaching
}

// Holding is a cluster's part of something. It uses InUse now, and no more than Claim until the
// others have echoed a greater claim.
type Holding struct{ Claim, InUse float64 }

// Need is the part of a quota that a cluster's calls could use, in the order of permit.Priorities.
type Need [len(permit.Priorities)]float64

// BudgetEntry is one cluster's part in a budget. Its Ceiling includes what it has spent.
type BudgetEntry struct {
	Size, Spent float64
	Ceiling     Holding
	// Departed has what clusters had spent when they stopped sharing the quota.
	Departed map[string]float64
}

// Waits are the waits that were running when the API last ordered one in a cluster.
type Waits struct {
	// Mark grows with each such order, so that a reader applies each list once.
	Mark Mark
	List []permit.Wait
}

// Alert carries new waits to the other clusters, ahead of the next post.
type Alert struct {
	From  string
	Waits map[string]Waits
}

// Usage is what a leader knows of its own cluster's use of a quota.
type Usage struct {
	Need Need
	// Held is the share that pods and calls in flight may still be using, whatever the leader does now.
	Held float64
	// Unheard is set while some pods may run on what an earlier leader gave them.
	Unheard  bool
	Budgets  map[permit.BudgetID]permit.Spending
	Limits   Limits
	Teaching permit.Teaching
}

// Grant is what a cluster may use of a quota.
type Grant struct {
	// Share is its part of every rate and cap.
	Share float64
	// Even is the most that its pods may use on their own, and its part of each budget that Ceilings lacks.
	Even     float64
	Ceilings map[permit.BudgetID]permit.Ceiling
	// Others are the lowest limits that other clusters declare. Such a list is never changed.
	Others Limits
	// InTouch is set while there are other clusters, and all of them hear this one.
	InTouch bool
	// Waits and Teaching have what other clusters have said since the last grant.
	Waits    []permit.Wait
	Teaching permit.Teaching
	// Clusters are all that share the quota, by name.
	Clusters []Sharer
}

// StoreState says how a leader fares with the store.
type StoreState struct {
	// ReachedAt is the time of the last whole exchange, or zero.
	ReachedAt time.Time
	// Problem says what is wrong, or is empty.
	Problem string
}

// Sharer is one of the clusters that share a quota, for status.
type Sharer struct {
	Name  string
	Share float64
	Local bool
	// OutOfTouch is set for another cluster that has not answered this one for a lease.
	OutOfTouch bool
	// LimitsDiffer is set for another cluster that declares other limits than this one.
	LimitsDiffer bool
}
