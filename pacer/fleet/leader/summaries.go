package leader

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// maxAmount is the greatest size of a budget in a summary.
const maxAmount = 1e15

// podsSummary sums the summaries of a destination that each pod limits for itself. Their figures are not trusted.
func (q *quota) podsSummary(now time.Time) permit.Summary {
	var sum permit.Summary
	everyWaitIsPartial := true
	for _, s := range q.seats {
		one := s.reported.summary
		addSummary(&sum, one)
		everyWaitIsPartial = everyWaitIsPartial && (one.Cooldown <= 0 || one.CooldownIsPartial)
		if canName(q.target, one.HeldBy) && one.HeldBy.String() > sum.HeldBy.String() {
			sum.HeldBy = one.HeldBy
		}
		for _, budget := range firstOf(one.Budgets, permit.MostBudgets) {
			if canName(q.target, budget.LimitName) && slices.Contains(permit.BudgetUnits[:], budget.Unit) {
				sum.Budgets = append(sum.Budgets, agedBudget(budget, now.Sub(s.reported.at)))
			}
		}
	}
	sum.CooldownIsPartial = sum.Cooldown > 0 && everyWaitIsPartial
	// Each pod counts only its own calls, so the other pods look like someone else.
	sum.OthersSpending = sum.OthersSpending && len(q.seats) == 1
	sum.Budgets = permit.MostUrgent(sum.Budgets)
	return sum
}

func addSummary(sum *permit.Summary, one permit.Summary) {
	sum.Queued += clamp(one.Queued, maxFigure)
	sum.InFlight += clamp(one.InFlight, maxFigure)
	sum.Partitions += clamp(one.Partitions, maxFigure)
	if one.Cooldown > sum.Cooldown {
		sum.Cooldown, sum.CooldownCovers = min(one.Cooldown, maxSpan), knownCoverage(one.CooldownCovers)
	}
	sum.UnsharedCredentials = sum.UnsharedCredentials || one.UnsharedCredentials
	sum.OthersSpending = sum.OthersSpending || one.OthersSpending
	known := slices.Contains([]permit.Source{permit.SourceDeclared, permit.SourceAdvertised, permit.SourceLearned}, one.Limit.Source)
	if known && (sum.Limit.Source == "" || isTighter(one.Limit, sum.Limit)) {
		sum.Limit = one.Limit
		sum.Limit.Covers = knownCoverage(one.Limit.Covers)
	}
}

// isTighter compares two limits by their requests, then by their tokens, and then by their calls in flight.
func isTighter(a, b permit.Limit) bool {
	// A figure of zero means no limit of that kind.
	compare := func(x, y float64) int { return cmp.Compare(cmp.Or(x, math.Inf(1)), cmp.Or(y, math.Inf(1))) }
	return cmp.Or(
		compare(a.RequestsPerSecond, b.RequestsPerSecond),
		compare(a.TokensPerSecond, b.TokensPerSecond),
		compare(float64(a.Concurrent), float64(b.Concurrent)),
	) < 0
}

func knownCoverage(covers permit.Coverage) permit.Coverage {
	if slices.Contains(permit.Coverages[:], covers) {
		return covers
	}
	return ""
}

// agedBudget brings a budget up to date, since an idle pod does not report again.
func agedBudget(b permit.BudgetLeft, age time.Duration) permit.BudgetLeft {
	b.Limit, b.Remaining = clamp(b.Limit, maxAmount), clamp(b.Remaining, maxAmount)
	if b.Reset > 0 && b.Reset <= age {
		b.Remaining = cmp.Or(b.Limit, b.Remaining)
	}
	b.Reset = clamp(clamp(b.Reset, maxSpan)-age, maxSpan)
	b.SpentFor = clamp(clamp(b.SpentFor, maxSpan)-age, maxSpan)
	return b
}

// canName reports whether a destination can have a limit of this name, which keeps a pod from making up labels.
func canName(target *config.Target, name permit.LimitName) bool {
	hasKnownUnit := name.Unit == "" || name.Unit == permit.UnitConcurrent || slices.Contains(permit.BudgetUnits[:], name.Unit)
	if name.Source != permit.SourceDeclared {
		sources := []permit.Source{permit.SourceAdvertised, permit.SourceLearned, permit.SourceOrdered, permit.SourceReserve}
		return slices.Contains(sources, name.Source) && hasKnownUnit && name.Route == "" && name.Span == ""
	}
	rates := target.AllRates()
	if name.Route != "" {
		route := target.RouteNamed(name.Route)
		if route == nil {
			return false
		}
		rates = route.Rates
	}
	hasSpan := func(rate config.Rate) bool { return rate.Span() == name.Span }
	return hasKnownUnit && (name.Span == "" || slices.ContainsFunc(rates, hasSpan))
}
