package limiter

import (
	"maps"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/advertised"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/learned"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/scope"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// holdScopes counts the scopes that a hold can have: a route, a lane, a model, an account and a host.
const holdScopes = 5

// holds returns the holds that are known to cover a route in a lane. Some are nil.
func (r *route) holds(n *lane) [holdScopes]*scope.Hold {
	a := r.account
	var laneHold, hostHold *scope.Hold
	if n != nil {
		laneHold = &n.hold
	}
	if a.host != nil {
		hostHold = &a.host.hold
	}
	return [...]*scope.Hold{&r.hold, laneHold, a.modelHolds[r.model], &a.hold, hostHold}
}

// ApplyWait applies the wait in an answer to a call that this limiter did not permit, and nothing else.
func (l *Limiter) ApplyWait(now time.Time, key permit.Key, reading permit.Reading) {
	l.advanceClock(now)
	if reading.Wait <= 0 || reading.WaitIsTimeToFull() || !concernsOthers(reading) {
		return
	}
	a := l.account(key.Partition, key.Account)
	if a == nil {
		return
	}
	r := a.routeFor(key)
	reading = scopedToPolicyRoute(key, reading)
	explained := r.budgets().Explains(reading, advertised.Estimate(permit.Cost{Tokens: 1}))
	if explained {
		l.sortIntoLane(r, reading, l.now)
	}
	l.applyWait(r, reading, explained, 0)
	l.watched.note(a)
}

// applyWait holds the calls that an answer's stated wait covers, if it has one. The wait is explained
// if a spent budget accounts for it, and took is how long the answer took to come.
func (l *Limiter) applyWait(r *route, reading permit.Reading, explained bool, took unit.Seconds) {
	// On a success the wait is only the time to a budget's reset, which the budget knows better.
	if reading.Wait <= 0 || reading.Served() && explained {
		return
	}
	a, wait := r.account, unit.SecondsOf(reading.Wait)
	stated := scope.Stated{Length: min(wait, l.maxCooldown), Long: wait > l.maxWait, Took: took}
	routeWasHeld := l.heldUntil(r) > l.now
	accountWasHeld := a.host != nil && a.hasRunningHold()

	hold, settled := l.holdFor(r, reading, explained)
	hold.Order(l.now, wait, l.maxCooldown)
	if !explained {
		r.learner.ResumeSlowly()
	}
	// A budget's wait must not take the place of one that covers all routes.
	if !settled && (!explained || a.wideUntil() <= l.now) {
		shared := a.shareAmongRoutes()
		shared.orderWait(l.conditions(), r.member, stated, routeWasHeld)
		shared.waitIsExplained = explained && r.lane != nil
	}
	if a.host != nil {
		a.host.sharedByCredentials.orderWait(l.conditions(), a.member, stated, accountWasHeld)
	}

	switch {
	case reading.Covers == permit.CoversHost, a.host != nil && a.host.sharedByCredentials.group.Shared():
		l.reviewAll()
	case settled && hold == &r.hold:
		l.reviewRoute(r)
	default:
		l.reviewRoutes(a)
	}
}

// wideUntil returns the end of a wait that was found to cover all of an account's routes, or an instant that has passed.
func (a *account) wideUntil() unit.Instant {
	if s := a.sharedByRoutes; s != nil && !s.waitIsExplained {
		return s.group.Wait.WideUntil()
	}
	return unit.LongAgo
}

// holdFor returns the hold of the calls that a wait is known to cover, and whether it is known to cover no others.
func (l *Limiter) holdFor(r *route, reading permit.Reading, explained bool) (hold *scope.Hold, settled bool) {
	a := r.account
	switch {
	case reading.Covers == permit.CoversHost:
		return a.takeHostHold(), true
	case reading.Covers == permit.CoversCredential, l.pooled && !explained:
		return &a.hold, true
	case reading.Covers == permit.CoversModel && r.model != 0 && a.hasRoomForModel(r.model):
		return a.modelHold(r.model), true
	case reading.Covers == permit.CoversRoute:
		return &r.hold, true
	case r.lane != nil && (explained || reading.Covers == permit.CoversBucket):
		return &r.lane.hold, reading.Bucket != ""
	}
	return &r.hold, false
}

// hasRoomForModel drops the holds of other models that have ended, and reports whether this one can have a hold.
func (a *account) hasRoomForModel(model modelID) bool {
	if a.modelHolds[model] != nil {
		return true
	}
	maps.DeleteFunc(a.modelHolds, func(_ modelID, hold *scope.Hold) bool { return hold.ReadyAt() < a.limiter.now })
	return len(a.modelHolds) < tuning.MostRoutes
}

// modelHold finds or makes the hold of a model.
func (a *account) modelHold(model modelID) *scope.Hold {
	if a.modelHolds == nil {
		a.modelHolds = map[modelID]*scope.Hold{}
	}
	if a.modelHolds[model] == nil {
		a.modelHolds[model] = &scope.Hold{}
	}
	return a.modelHolds[model]
}

// orderWait applies a member's wait to its group. The backlog of a wait that covers all leaves slowly.
func (s *sharedLimit) orderWait(conditions learned.Conditions, member *scope.Member, stated scope.Stated, wasHeld bool) {
	if s.group.OrderWait(conditions.Now, member, stated, wasHeld) {
		s.followGroup(conditions)
		s.learner.ResumeSlowly()
	}
}

// heldUntil returns the end of the longest stated wait that is known to cover a route.
func (l *Limiter) heldUntil(r *route) unit.Instant {
	until := unit.LongAgo
	for _, hold := range r.holds(r.currentLane()) {
		if hold != nil {
			until = max(until, hold.Until())
		}
	}
	return until
}

// hasRunningHold reports whether any stated wait of the account's own is running.
func (a *account) hasRunningHold() bool {
	for hold := range a.holds {
		if hold.Until() > a.limiter.now {
			return true
		}
	}
	return false
}

// recheckRoutes has the queue look again at all of an account's waiting calls.
func (l *Limiter) recheckRoutes(a *account) {
	for _, r := range a.routes {
		l.queue.Recheck(&r.line)
	}
}

// reviewRoutes follows a new wait, which may make some of an account's calls miss their deadlines.
func (l *Limiter) reviewRoutes(a *account) {
	for _, r := range a.routes {
		l.reviewRoute(r)
	}
}

func (l *Limiter) reviewRoute(r *route) {
	l.refuseLate(r)
	l.queue.Recheck(&r.line)
}

// reviewAll follows a new wait that may cover several accounts.
func (l *Limiter) reviewAll() {
	for _, line := range l.queue.Lines() {
		l.reviewRoute(l.queue.First(line).route)
	}
}
