package limiter

import (
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/learned"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/scope"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Restore merges a snapshot: the longer wait and the greater spend win, and a learned limit
// replaces only one that this limiter has not measured itself. Restoring twice changes nothing,
// except that what a pod has spent of a calendar budget since its last count is added each time.
func (l *Limiter) Restore(now time.Time, state permit.State) {
	l.advanceClock(now)
	for _, spend := range state.Spend {
		l.restoreSpend(spend)
	}
	for _, wait := range state.Waits {
		l.restoreWait(wait)
	}
	for _, limit := range state.Learned {
		l.restoreLimit(limit)
	}
}

func (l *Limiter) restoreSpend(spend permit.Spend) {
	set := l.limitsOf(permit.PolicyRouteOf(spend.Partition))
	if set != nil && spend.Partition == permit.OtherPartitionsOf(set.policyRoute) {
		set.RestoreOthers(l.now, spend)
		return
	}
	if p := l.meteredPartition(spend.Partition); p != nil {
		set.Restore(&p.usage, l.now, l.share, spend)
		l.watchPartition(p)
	}
}

// accountNamed finds or makes the account in a snapshot's name. It returns nil for a name that it cannot read, or if the pool has no room.
func (l *Limiter) accountNamed(text string) (*account, scopeName) {
	name, err := parseScopeName(text)
	if err != nil {
		return nil, name
	}
	return l.account(name.partition, name.account), name
}

func (l *Limiter) restoreWait(wait permit.Wait) {
	if wait.Left <= 0 {
		return
	}
	a, name := l.accountNamed(wait.Quota)
	if a == nil {
		return
	}
	left := unit.SecondsOf(wait.Left)
	switch {
	case name.extent == allOfHost:
		a.takeHostHold().Order(l.now, left, l.maxCooldown)
		l.reviewAll()
	case name.extent == allOfAccount:
		a.hold.Order(l.now, left, l.maxCooldown)
	case len(wait.Routes) > 0:
		for _, id := range wait.Routes[:min(len(wait.Routes), tuning.RoutesHandedOn)] {
			r := a.route(routeID(id))
			r.hold.Order(l.now, left, l.maxCooldown)
			r.learner.ResumeSlowly()
		}
	case name.model != 0 && !a.hasRoomForModel(name.model):
		// The model's next call draws the wait again.
	case name.model != 0:
		a.modelHold(name.model).Order(l.now, left, l.maxCooldown)
	default:
		shared := a.shareAmongRoutes()
		shared.group.Wait.Restore(l.now, scope.Stated{Length: min(left, l.maxCooldown), Long: left > l.maxWait})
		shared.waitIsExplained = false
	}
	l.reviewRoutes(a)
	l.watched.note(a)
}

func (l *Limiter) restoreLimit(limit permit.Learned) {
	a, name := l.accountNamed(limit.Quota)
	if a == nil || name.extent == allOfHost {
		return
	}
	routes := a.routesNamed(name)
	if limit.Advertised && slices.ContainsFunc(routes, func(r *route) bool { return r.lane != nil && r.lane.budgets.Any() }) {
		// This limiter has heard the budget that the rate would stand for.
		return
	}
	switch {
	case len(routes) == 1:
		routes[0].learner.Restore(l.conditions(), limit)
	case limit.Advertised && len(routes) > 0:
		// Routes that share a budget need not share any other limit, so each gets a part until the budget is heard again.
		limit.Rate /= float64(len(routes))
		for _, r := range routes {
			r.learner.Restore(l.conditions(), limit)
		}
	case name.extent == allOfAccount && slices.ContainsFunc(a.routes, func(r *route) bool { return r.refused }):
		// This limiter has evidence of its own.
	case name.extent == allOfAccount || len(routes) > 1:
		a.bindTogether(routes).Restore(l.conditions(), limit)
	}
	l.noteNewLimit(a, routes)
}

// routesNamed finds or makes the routes in a snapshot's name.
func (a *account) routesNamed(name scopeName) []*route {
	var routes []*route
	for _, id := range name.routes[:min(len(name.routes), tuning.RoutesHandedOn)] {
		routes = append(routes, a.route(id))
	}
	return routes
}

// bindTogether puts some routes, or with none named all, under one learner, and returns it.
func (a *account) bindTogether(routes []*route) *learned.Learner {
	shared := a.shareAmongRoutes()
	for _, r := range routes {
		shared.group.Join(r.member)
	}
	if len(routes) == 0 {
		shared.group.Spread()
	}
	shared.inForce = shared.group.Shared()
	return &shared.learner
}

// noteNewLimit follows a limit that another limiter has put on some of an account's routes.
func (l *Limiter) noteNewLimit(a *account, routes []*route) {
	if l.watched.busiest == nil && len(routes) > 0 {
		l.watched.busiest = routes[0]
	}
	l.recheckRoutes(a)
	l.watched.note(a)
}
