package limiter

import (
	"slices"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// budgetsLeft returns the declared and advertised budgets.
func (l *Limiter) budgetsLeft() []permit.BudgetLeft {
	budgets := l.declaredBudgets(&l.declared)
	for _, set := range l.policyRoutes {
		budgets = append(budgets, l.declaredBudgets(set)...)
	}
	for a := range l.watched.accounts.All() {
		for _, n := range a.lanes {
			budgets = append(budgets, l.advertisedBudgets(a, n)...)
		}
	}
	return permit.MostUrgent(budgets)
}

// declaredBudgets returns each rate that is long enough to be a budget, in the partition with the least left.
func (l *Limiter) declaredBudgets(set *limitSet) []permit.BudgetLeft {
	var budgets []permit.BudgetLeft
	for i := range set.Rules {
		if set.Rules[i].Per() < tuning.ShortestBudget {
			continue
		}
		unused := set.NewUsage()
		least := set.Budget(&unused, i, l.now, l.share)
		for p := range set.watched.All() {
			budget := set.Budget(&p.usage, i, l.now, l.share)
			budget.Partial = p.name != ""
			if permit.ByUrgency(budget, least) < 0 {
				least = budget
			}
		}
		least.Route = set.policyRoute
		budgets = append(budgets, least)
	}
	return budgets
}

func (l *Limiter) advertisedBudgets(a *account, n *lane) []permit.BudgetLeft {
	budgets := n.budgets.Status(l.now)
	otherRoutes := slices.ContainsFunc(a.routes, func(r *route) bool { return r.currentLane() != n })
	for i := range budgets {
		b := &budgets[i]
		b.Source = permit.SourceAdvertised
		b.Partial = otherRoutes || len(l.accounts)-l.routePartitions() > 1
		if b.Remaining < 1 {
			b.SpentFor = n.budgets.SpentUntil().Sub(l.now).Duration()
		}
	}
	return budgets
}
