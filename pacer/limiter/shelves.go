package limiter

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/spare"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
)

// The field "each" of a policy route may take a hundred thousand values, and each has a partition.
// Once there are many, a partition lasts only as long as its calls. Between calls, its spend is kept
// in a compact form, on a shelf.

// releaseKeeper ends a call's hold on the partition of its policy route.
func (l *Limiter) releaseKeeper(keeper *account) {
	keeper.usedAt = l.now
	p, before := keeper.partition, keeper.partition.limits.Shelved()
	// A snapshot names only partitions that are off the shelf, so a policy route with only one keeps it.
	isOneOfMany := l.routePartitions() > tuning.MostIdleValues && p.limits.partitions > 1
	isInUse := keeper.calls > 1 || !p.barrier.Empty()
	if isInUse || !isOneOfMany || !p.limits.Shelve(p.name, &p.usage, l.share) {
		keeper.endCall()
		return
	}
	l.countShelved(p.limits.Shelved() - before)
	l.dropAccount(keeper)
	*keeper, *p = account{}, partition{}
	l.pool.spareAccounts.Put(keeper, spare.Many)
	l.pool.sparePartitions.Put(p, spare.Many)
}

// newPartition makes a partition, with what was shelved for it.
func (l *Limiter) newPartition(name string, limits *limitSet) *partition {
	before := limits.Shelved()
	p := l.pool.sparePartitions.Get()
	*p = partition{name: name, limits: limits, usage: limits.UsageOf(name)}
	l.countShelved(limits.Shelved() - before)
	limits.partitions++
	l.partitions[name] = p
	return p
}

// countShelved charges the pool for spends that went on the shelves, or credits it for those that left.
func (l *Limiter) countShelved(change int) {
	l.shelved += change
	l.pool.bytes += change * tuning.ShelvedBytes
}

// clearShelvesIfDue clears the shelves now and then.
func (l *Limiter) clearShelvesIfDue() {
	if l.shelved > 0 && l.now.Sub(l.shelvesClearedAt) >= tuning.ClearShelvesEvery {
		l.clearShelves()
	}
}

// clearShelves drops the shelved spends that no longer matter, and counts the rest anew.
func (l *Limiter) clearShelves() {
	l.shelvesClearedAt = l.now
	l.countShelved(-l.shelved)
	for _, set := range l.policyRoutes {
		set.ClearShelves(l.now)
		l.countShelved(set.Shelved())
	}
}
