package leader

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/fleet/global"
	"github.com/egress-pacer/egress-pacer/pacer/limiter"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	// shownWithin is how far a share moves before status is told.
	shownWithin = 0.01
	// reachedEvery is how often status is told that the store is still reached.
	reachedEvery = time.Minute
)

// globalQuota is the part of a quota's record that concerns other clusters.
type globalQuota struct {
	// name is the quota's in every cluster.
	name string
	// declared are this cluster's own limits, and lowest those in force.
	declared, lowest global.Limits
	grant            global.Grant
	store            global.StoreState
	// shown is what status was last told.
	shown GlobalView
}

// GlobalView is the state of a quota that clusters share.
type GlobalView struct {
	// Share is this cluster's. Clusters is empty until the leader has tried the store.
	Share    float64
	Clusters []global.Sharer
	Store    global.StoreState
}

// configureLimiter applies a destination's settings to the limiter, with whatever other clusters add to them.
func (l *Leader) configureLimiter(now time.Time, q *quota) {
	if !q.target.Global || !fleet.Shared(q.target) {
		l.leaveGlobal(now, q)
		q.limiter.Configure(now, q.target.Destination)
		return
	}
	if q.global == nil {
		name := q.id.Policy.String() + "/" + q.id.Destination
		q.global = &globalQuota{name: name, grant: global.Grant{Share: global.SmallestShare, Even: global.SmallestShare}}
		l.globals[name] = q
	}
	g := q.global
	g.declared = global.LimitsOf(q.target.Destination)
	g.lowest = g.declared.Lowered(g.grant.Others)
	q.limiter.Configure(now, g.lowest.ApplyTo(q.target.Destination, len(g.grant.Clusters) > 1))
	l.applyAllotment(now, q)
}

// leaveGlobal gives a quota back to this cluster alone, if it was shared.
func (l *Leader) leaveGlobal(now time.Time, q *quota) {
	if q.global == nil {
		return
	}
	delete(l.globals, q.global.name)
	delete(l.unannounced, q)
	q.global, q.allotment = nil, fleet.WholeQuota
	q.limiter.SetAllotment(now, limiter.Allotment{})
}

func (l *Leader) applyAllotment(now time.Time, q *quota) {
	grant := &q.global.grant
	q.allotment = grant.Share
	q.limiter.SetAllotment(now, limiter.Allotment{Share: grant.Share, Even: grant.Even, Ceilings: grant.Ceilings, InTouch: grant.InTouch})
	l.updateOwnShare(now, q)
}

// Allot puts in force what the other clusters leave to this one.
func (l *Leader) Allot(now time.Time, grants map[string]global.Grant, store global.StoreState) {
	for name, grant := range grants {
		q := l.globals[name]
		if q == nil {
			continue
		}
		g := q.global
		before := g.grant
		g.grant, g.store = grant, store
		reconfigured := !slices.Equal(grant.Others, before.Others) || len(grant.Clusters) != len(before.Clusters)
		if reconfigured {
			l.configureLimiter(now, q)
		}
		newCeilings := !maps.Equal(grant.Ceilings, before.Ceilings)
		if newCeilings {
			q.version.noteChange()
		}
		if newCeilings || grant.Share != before.Share || grant.Even != before.Even || grant.InTouch != before.InTouch {
			l.applyAllotment(now, q)
		}
		l.restoreWaits(now, q, grant.Waits)
		l.hear(now, q, grant.Teaching)
		if view := g.view(); view.differs(g.shown) {
			g.shown = view
			l.noteChange(q)
		}
	}
}

// RestoreWaits applies the waits that the API has ordered in other clusters, by quota.
func (l *Leader) RestoreWaits(now time.Time, waits map[string][]permit.Wait) {
	for name, list := range waits {
		if q := l.globals[name]; q != nil {
			l.restoreWaits(now, q, list)
		}
	}
}

func (l *Leader) restoreWaits(now time.Time, q *quota, waits []permit.Wait) {
	if len(waits) == 0 {
		return
	}
	q.limiter.Restore(now, boundedState(permit.State{Waits: waits}, 0))
	l.wakeups.Touch(q.limiter)
	q.version.noteUrgentChange()
	l.noteChange(q)
}

func (l *Leader) hear(now time.Time, q *quota, teaching permit.Teaching) {
	if teaching.Empty() {
		return
	}
	q.limiter.Hear(now, boundedTeaching(teaching))
	l.wakeups.Touch(q.limiter)
}

// noteOrderedWait follows a wait that the API has ordered in this cluster.
func (l *Leader) noteOrderedWait(q *quota) {
	q.version.noteUrgentChange()
	if q.global != nil {
		l.unannounced[q] = true
	}
}

// HasOrderedWaits reports whether TakeOrderedWaits has anything to look at.
func (l *Leader) HasOrderedWaits() bool { return len(l.unannounced) > 0 }

// TakeOrderedWaits returns the running waits of each Global quota on which the API has ordered one since the last call.
func (l *Leader) TakeOrderedWaits(now time.Time) map[string][]permit.Wait {
	waits := map[string][]permit.Wait{}
	for q := range l.unannounced {
		if running := q.limiter.Snapshot(now, fleet.StateEntries).Waits; len(running) > 0 {
			waits[q.global.name] = running
		}
	}
	clear(l.unannounced)
	return waits
}

// Usages describes this cluster's use of each Global quota.
func (l *Leader) Usages(now time.Time) map[string]global.Usage {
	usages := make(map[string]global.Usage, len(l.globals))
	for name, q := range l.globals {
		usages[name] = q.usage(now)
	}
	return usages
}

func (q *quota) usage(now time.Time) global.Usage {
	usage := global.Usage{Limits: q.global.declared, Budgets: q.limiter.Spendings(now)}
	for m, s := range q.seats {
		if s.shareUnknown() {
			usage.Unheard = true
		} else if m.state.running() {
			usage.Held += s.greatestShare() / q.global.lowest.PartOf(q.global.declared)
		}
	}
	if q.need.idle() {
		q.need.measuredAt = now
		return usage
	}
	summary, limit := q.limiter.Summary(now), q.limiter.SustainedLimit(now)
	usage.Need = q.need.measure(now, limit, q.allotment)
	// Calls in flight cannot be taken back. Any share allows one.
	extraInFlight := float64(summary.InFlight-1) / float64(max(summary.Partitions, 1))
	usage.Held = max(usage.Held, partOf(extraInFlight, float64(limit.Concurrent)))
	usage.Teaching = q.limiter.TakeTeaching(now, fleet.StateEntries)
	return usage
}

// forPods returns how much of an available share may become fallback shares. Other clusters take a
// silent cluster to be within its even split, and pods go on for as long as their leader is gone.
func (q *quota) forPods(available float64) float64 {
	g := q.global
	if g == nil {
		return available
	}
	// Pods know only this cluster's limits, and each may be left shareSlack above its goal.
	even := max(g.grant.Even, min(available, global.SmallestShare))
	return min(available, even) * g.lowest.PartOf(g.declared) * (1 - shareSlack)
}

// mayGrow reports whether the leader is about to have much more of the quota, should its calls need it.
// The present pace then says little about the next seconds.
func (q *quota) mayGrow() bool {
	if q.ownShare < q.allotment-1/sharePrecision {
		return true
	}
	return q.global != nil && q.allotment < (1-fleet.EvenPart)/float64(max(len(q.global.grant.Clusters), 1))
}

func (g *globalQuota) view() GlobalView {
	return GlobalView{Share: g.grant.Share, Clusters: g.grant.Clusters, Store: g.store}
}

func (v GlobalView) differs(shown GlobalView) bool {
	alike := func(a, b global.Sharer) bool {
		near := math.Abs(a.Share-b.Share) < shownWithin
		a.Share = b.Share
		return near && a == b
	}
	return !slices.EqualFunc(v.Clusters, shown.Clusters, alike) || v.Store.Problem != shown.Store.Problem ||
		v.Store.ReachedAt.Sub(shown.Store.ReachedAt) >= reachedEvery
}
