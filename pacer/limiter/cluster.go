package limiter

import (
	"iter"
	"maps"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/declared"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// This file has what a leader's limiter needs to share a quota with other clusters.

// Allotment is what other clusters leave to this one. The zero value is the whole quota, for good.
type Allotment struct {
	// Share is the cluster's part of every limit but the calendar budgets. SetShare says how much of
	// it the limiter may use itself.
	Share float64
	// Ceilings bound the budgets. Of any other, the cluster may spend the part Even.
	Even     float64
	Ceilings map[permit.BudgetID]permit.Ceiling
	// InTouch is set while all other clusters hear this one.
	InTouch bool
}

func (a Allotment) share() unit.Share {
	if a.Share == 0 {
		return unit.Whole
	}
	return unit.Share(a.Share)
}

// SetAllotment changes the cluster's part, and the limiter's own share in step with it. Call it again after Configure.
func (l *Limiter) SetAllotment(now time.Time, allotment Allotment) {
	l.advanceClock(now)
	before, after := l.allotment.share(), allotment.share()
	if before != after || l.allotment.Even != allotment.Even || !maps.Equal(l.allotment.Ceilings, allotment.Ceilings) {
		l.queue.RecheckAll()
	}
	part := declared.Allotment{Share: unit.Share(allotment.Share), Even: unit.Share(allotment.Even)}
	for set := range l.limitSets {
		set.SetAllotment(l.now, l.share, part, float64(1-before/after), set.watchedUsages())
	}
	l.allotment = allotment
	l.share = min(l.share*(after/before), after)
	for id, ceiling := range allotment.Ceilings {
		if p := l.meteredPartition(id.Partition); p != nil {
			p.limits.SetCeiling(&p.usage, l.now, l.share, id, ceiling)
			l.watchPartition(p)
		}
	}
}

// Spendings returns the counts of the fullest calendar budgets, and of all that have a ceiling.
func (l *Limiter) Spendings(now time.Time) map[permit.BudgetID]permit.Spending {
	l.advanceClock(now)
	counts := map[permit.BudgetID]permit.Spending{}
	count := func(p *partition) { p.limits.CountBudgets(&p.usage, l.now, l.share, p.name, counts) }
	for set := range l.limitSets {
		if set.HasCalendar() {
			for p := range set.watched.All() {
				count(p)
			}
		}
	}
	for id := range l.allotment.Ceilings {
		if p := l.meteredPartition(id.Partition); p != nil {
			count(p)
		}
	}
	return counts
}

// limitSets yields the destination's declared limits, and those of each of its routes.
func (l *Limiter) limitSets(yield func(*limitSet) bool) {
	if !yield(&l.declared) {
		return
	}
	for _, set := range l.policyRoutes {
		if !yield(set) {
			return
		}
	}
}

func (set *limitSet) watchedUsages() iter.Seq[*declared.Usage] {
	return func(yield func(*declared.Usage) bool) {
		for p := range set.watched.All() {
			if !yield(&p.usage) {
				return
			}
		}
	}
}
