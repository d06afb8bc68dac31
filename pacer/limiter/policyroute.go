package limiter

import (
	"slices"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/declared"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/rank"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// A policy route is an entry of a destination's routes. Its calls count against two partitions: one
// of the destination's limits, and one of the policy route's. Within an account, its calls wait on
// one route for each value of the policy's field "each", so an answer covers the calls with that value.

// limitSet is the limits that a policy declares for a destination, or for one policy route.
type limitSet struct {
	declared.Limits
	// policyRoute is the name of the policy route, or "" for the destination.
	policyRoute string
	// cost is how many of the destination's requests a call on the policy route counts as.
	cost float64
	// promises is nil until the fleet promises a slot, which spares other limiters its cost.
	promises *declared.Promises
	// freeBarriers are where the calls that no rate charges wait, so that they never stand behind one that a rate holds.
	freeBarriers map[*partition]*barrier
	// partitions counts those that keep these limits, and watched has those that a snapshot could name.
	partitions int
	watched    rank.Candidates[*partition]
}

// limitsOf returns the limits of a policy route, or nil if there is none. "" gives the destination's.
func (l *Limiter) limitsOf(policyRoute string) *limitSet {
	if policyRoute == "" {
		return &l.declared
	}
	return l.policyRoutes[policyRoute]
}

// setPolicyRoutes applies an edit. A policy route keeps its spend by its name.
func (l *Limiter) setPolicyRoutes(routes []config.Route) {
	kept := map[string]*limitSet{}
	for _, written := range routes {
		set := l.policyRoutes[written.Name]
		if set == nil {
			set = &limitSet{policyRoute: written.Name}
		}
		l.setPolicyRoute(set, written)
		kept[written.Name] = set
	}
	for name, set := range l.policyRoutes {
		if kept[name] == nil && set.partitions > 0 {
			// Calls may still refer to a policy route that was removed, so it stays with no limits.
			l.setPolicyRoute(set, config.Route{Cost: 1})
			set.promises = nil
			kept[name] = set
		}
	}
	l.policyRoutes = kept
	l.clearShelves()
}

func (l *Limiter) setPolicyRoute(set *limitSet, written config.Route) {
	set.cost = float64(written.Cost)
	set.MaxConcurrent = written.MaxConcurrent
	if !set.HasRates(written.Rates) {
		l.setRates(set, written.Rates)
	}
}

// routePartitions counts the partitions of all policy routes. Each has one account, which only keeps it.
func (l *Limiter) routePartitions() int { return len(l.partitions) - l.declared.partitions }

// accountsFor finds or makes a key's account and, on a policy route, the account that keeps that
// route's partition in the pool. It reports false if the pool has no room for them.
func (l *Limiter) accountsFor(key permit.Key) (a, keeper *account, hasRoom bool) {
	a = l.account(key.Partition, key.Account)
	if a == nil || l.policyRoutes[key.PolicyRoute] == nil {
		return a, nil, a != nil
	}
	// The account counts as busy meanwhile, or the pool could drop it to make room.
	a.calls++
	keeper = l.account(key.RoutePartition(), "")
	a.endCall()
	return a, keeper, keeper != nil
}

// partitions yields the partitions that a call counts against. The policy route's comes first.
func (c *call) partitions(yield func(*partition) bool) {
	if c.keeper == nil || yield(c.keeper.partition) {
		yield(c.route.account.partition)
	}
}

// charge returns what one of a call's partitions counts for an amount of such calls.
func (c *call) charge(p *partition, amounts unit.Amounts) unit.Amounts {
	if p == c.route.account.partition {
		amounts[unit.Requests] *= c.requestCost()
	}
	return amounts
}

// requestCost returns how many of the destination's requests the call counts as.
func (c *call) requestCost() float64 {
	if c.keeper == nil {
		return 1
	}
	return c.keeper.partition.limits.cost
}

// correctCharge adds to what the declared rates have charged for a call, or gives some of it back.
func (l *Limiter) correctCharge(c *call, excess unit.Amounts) {
	for p := range c.partitions {
		p.limits.Correct(&p.usage, l.now, c.sentAt, excess)
	}
}

// barrierFor returns where a call of this cost waits for the partition's limits.
func (p *partition) barrierFor(cost unit.Amounts) *barrier {
	isCharged := func(rule declared.Rule) bool { return cost[rule.Kind] > 0 }
	if cost[unit.Requests] > 0 || slices.ContainsFunc(p.limits.Rules, isCharged) {
		return &p.barrier
	}
	if p.limits.freeBarriers == nil {
		p.limits.freeBarriers = map[*partition]*barrier{}
	}
	if p.limits.freeBarriers[p] == nil {
		p.limits.freeBarriers[p] = &barrier{}
	}
	return p.limits.freeBarriers[p]
}

// hasRouteLimits reports whether the policy declares a limit for the call's policy route.
func (c *call) hasRouteLimits() bool { return c.keeper != nil && c.keeper.partition.limits.Any() }

// scopedToPolicyRoute makes an answer cover the call's policy route, unless the API itself says what it covers.
func scopedToPolicyRoute(key permit.Key, reading permit.Reading) permit.Reading {
	if key.PolicyRoute != "" && reading.Covers == "" {
		reading.Covers = permit.CoversRoute
	}
	return reading
}
