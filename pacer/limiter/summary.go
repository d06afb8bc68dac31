package limiter

import (
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Summary describes the limiter for status.
func (l *Limiter) Summary(now time.Time) permit.Summary {
	l.advanceClock(now)
	l.clearShelvesIfDue()
	for l.pool.evict(l.now.Add(-tuning.KeepIdle)) {
	}
	heldBy := l.bindingLimit()
	summary := permit.Summary{
		Queued:              l.queue.Len(),
		InFlight:            len(l.calls) - l.queue.Len(),
		Partitions:          len(l.accounts) - l.routePartitions(),
		Limit:               l.tightestLimit(heldBy),
		HeldBy:              heldBy,
		Budgets:             l.budgetsLeft(),
		UnsharedCredentials: l.watched.novelty > tuning.MostlyNovel,
	}
	if r := l.watched.busiest; r != nil && r.currentLane() != nil {
		// Under a share, the other pods look like someone else.
		summary.OthersSpending = l.share == unit.Whole && r.currentLane().budgets.OthersSpending(l.now)
	}
	anyAccountFullyHeld := false
	for a := range l.watched.accounts.All() {
		until, covers := a.longestWait()
		anyAccountFullyHeld = anyAccountFullyHeld || until > l.now && !slices.ContainsFunc(a.routes, l.isOpen)
		if left := until.Sub(l.now).Duration(); left > summary.Cooldown {
			summary.Cooldown, summary.CooldownCovers = left, covers
		}
	}
	summary.CooldownIsPartial = summary.Cooldown > 0 && !anyAccountFullyHeld
	return summary
}

// isOpen reports whether no wait and no spent budget holds a route.
func (l *Limiter) isOpen(r *route) bool {
	_, likely := l.pausedUntil(r, false)
	return likely.Reached(l.now)
}

// longestWait returns the end of the longest stated wait on any of an account's calls, and what it
// covers. Of waits that end together, it gives the widest.
func (a *account) longestWait() (unit.Instant, permit.Coverage) {
	var longest unit.Instant
	var covers permit.Coverage
	consider := func(until unit.Instant, coverage permit.Coverage) {
		if until > a.limiter.now && until >= longest.Add(-tuning.ResetRounding) {
			longest, covers = max(longest, until), coverage
		}
	}
	for _, r := range a.routes {
		consider(r.hold.Until(), permit.CoversRoute)
	}
	for _, hold := range a.modelHolds {
		consider(hold.Until(), permit.CoversModel)
	}
	for _, n := range a.lanes {
		consider(n.hold.Until(), permit.CoversBucket)
	}
	consider(a.wideUntil(), permit.CoversCredential)
	consider(a.hold.Until(), permit.CoversCredential)
	if a.holdsHost() {
		consider(a.host.hold.Until(), permit.CoversHost)
	}
	return longest, covers
}
