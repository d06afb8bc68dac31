package limiter

import (
	"slices"
	"strings"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/learned"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/rank"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Snapshot returns at most the given number of the longest waits, of the fullest spends and of
// the busiest learned limits. The spends of policy routes come on top of that.
func (l *Limiter) Snapshot(now time.Time, most int) permit.State {
	l.advanceClock(now)
	longest := rank.Top[permit.Wait]{Size: most}
	busiest := rank.Top[permit.Learned]{Size: most}
	for a := range l.watched.accounts.All() {
		a.offerWaits(&longest)
		for calls, limit := range a.knownLimits {
			busiest.Offer(1+calls, limit)
		}
	}
	return permit.State{Spend: l.spends(most), Waits: longest.Values(), Learned: busiest.Values()}
}

// offerWaits offers each of an account's running waits, widest first. It leaves out those that a wider one covers.
func (a *account) offerWaits(longest *rank.Top[permit.Wait]) {
	now := a.limiter.now
	covered := now
	offer := func(until unit.Instant, name func() string, routes []routeID) {
		if until <= covered {
			return
		}
		wait := permit.Wait{Quota: name(), Left: until.Sub(now).Duration()}
		for _, id := range routes {
			wait.Routes = append(wait.Routes, uint32(id))
		}
		longest.Offer(float64(until.Sub(now)), wait)
	}
	part := func(model modelID, id routeID) func() string {
		return func() string { return a.partName(model, id) }
	}

	if a.holdsHost() {
		offer(a.host.hold.Until(), a.hostName, nil)
	}
	offer(a.hold.Until(), a.wholeName, nil)
	covered = max(covered, a.hold.Until())
	offer(a.wideUntil(), part(0, 0), nil)
	for model, hold := range a.modelHolds {
		offer(hold.Until(), part(model, 0), nil)
	}
	for _, n := range a.lanes {
		if n.pausedUntil() <= covered {
			continue
		}
		if n == a.usualLane() && len(a.lanes) == 1 {
			offer(n.pausedUntil(), part(0, 0), nil)
		}
		routes := a.routesWhere(func(r *route) bool { return r.lane == n })
		offer(n.pausedUntil(), part(n.model, routes[0]), routes)
	}
	for _, r := range a.routes {
		if r.hold.Until() > covered {
			offer(r.hold.Until(), part(r.model, r.id), []routeID{r.id})
		}
	}
}

// routesWhere returns the IDs of as many such routes as a snapshot takes.
func (a *account) routesWhere(wanted func(*route) bool) []routeID {
	var ids []routeID
	for _, r := range a.routes {
		if wanted(r) && len(ids) < tuning.RoutesHandedOn {
			ids = append(ids, r.id)
		}
	}
	return ids
}

// learners yields the learners that pace an account's routes. Each comes with a way to name what it covers.
func (a *account) learners(yield func(learner *learned.Learner, name func() string) bool) {
	if s := a.sharedByRoutes; s != nil && !yield(&s.learner, a.sharedName) {
		return
	}
	for _, r := range a.routes {
		if _, bound := r.widestBound(); !bound && !yield(&r.learner, func() string { return a.partName(0, r.id) }) {
			return
		}
	}
}

// sharedName names the routes that share a learned limit.
func (a *account) sharedName() string {
	group := &a.sharedByRoutes.group
	if group.Widespread() {
		return a.wholeName()
	}
	return a.partName(0, a.routesWhere(func(r *route) bool { return group.Binds(r.member) })...)
}

// knownLimits yields an account's learned limits, and the pace of its budgets, each with the calls sent under it.
func (a *account) knownLimits(yield func(calls float64, limit permit.Learned) bool) {
	now, more := a.limiter.now, true
	offer := func(calls float64, limit permit.Learned, name string) {
		if more && limit != (permit.Learned{}) {
			limit.Quota = name
			more = yield(calls, limit)
		}
	}
	for learner, name := range a.learners {
		if learner.Limiting() {
			offer(learner.CallsSent(), learner.ToHandOn(now), name())
		}
	}
	for _, n := range a.lanes {
		rate := n.budgets.Rate(unit.Requests)
		routes := a.routesWhere(func(r *route) bool { return r.lane == n && !r.learner.Limiting() })
		if rate > 0 && len(routes) > 0 {
			offer(n.budgets.Calls(), permit.Learned{Rate: float64(rate), Advertised: true}, a.partName(0, routes...))
		}
	}
}

// spends returns the destination's fullest spends, and then each policy route's. The routes share a
// number of entries, but each has at least one for every rate.
func (l *Limiter) spends(most int) []permit.Spend {
	var metered []*limitSet
	for _, set := range l.policyRoutes {
		if len(set.Rules) > 0 {
			metered = append(metered, set)
		}
	}
	slices.SortFunc(metered, func(a, b *limitSet) int { return strings.Compare(a.policyRoute, b.policyRoute) })
	spends := l.fullestSpends(&l.declared, most)
	for _, set := range metered {
		part := min(most*tuning.RoutesFullyHandedOn/len(metered), most)
		spends = append(spends, l.fullestSpends(set, max(part, len(set.Rules)))...)
	}
	return spends
}

// fullestSpends returns the fullest spends. If some do not fit, one entry for each rate stands for them, and comes first.
func (l *Limiter) fullestSpends(set *limitSet, most int) []permit.Spend {
	type metered struct {
		partition *partition
		rule      int
	}
	rules := set.Rules
	fullest := rank.Top[metered]{Size: most}
	for p := range set.watched.All() {
		for i := range rules {
			fullest.Offer(set.Fullness(&p.usage, i, l.now, l.share), metered{p, i})
		}
	}
	named := fullest.Values()
	several := set.partitions > 1
	if several && len(named) == most {
		named = named[:max(most-len(rules), 0)]
	}

	var spends []permit.Spend
	for i := range rules {
		deepest := set.OthersDebt(i, l.now).Duration()
		for p := range set.watched.All() {
			if several && !slices.Contains(named, metered{p, i}) {
				deepest = max(deepest, set.Describe(&p.usage, i, l.now, l.share).Debt)
			}
		}
		if deepest > time.Microsecond {
			spends = append(spends, rules[i].DescribeOthers(permit.OtherPartitionsOf(set.policyRoute), deepest))
		}
	}
	for _, entry := range named {
		spend := set.Describe(&entry.partition.usage, entry.rule, l.now, l.share)
		spend.Partition = entry.partition.name
		spends = append(spends, spend)
	}
	return spends[:min(len(spends), most)]
}
