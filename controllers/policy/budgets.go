package policy

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	// noLongerLow is the part of a budget that must be back before it can be announced as nearly spent again.
	noLongerLow = 2 * permit.NearlySpent
	// resetRounding is how long after a stored resetAt the budget is sure to be back.
	resetRounding = time.Second
)

// describeBudgets brings a destination's budgets up to date. Many refill all the time, so without
// calls that is done only when one is whole again, or when an edit has changed them.
func describeBudgets(now time.Time, d *v1alpha1.DestinationStatus, seen *observation, stateChanged bool) {
	var budgets []v1alpha1.Budget
	for _, left := range seen.Summary.Budgets {
		budget := v1alpha1.Budget{
			Name:      left.String(),
			Source:    string(left.Source),
			Route:     left.Route,
			Unit:      string(left.Unit),
			Limit:     int64(left.Limit),
			Remaining: int64(left.Remaining),
		}
		if left.Reset > 0 {
			budget.ResetAt = new(metav1.NewTime(now.Add(left.Reset).Round(time.Second)))
		}
		budget.NearlySpent = left.Low() || left.PartLeft() <= noLongerLow && isNearlySpent(d.Budgets, budget)
		budgets = append(budgets, budget)
	}
	edited := !slices.EqualFunc(declaredOf(d.Budgets), declaredOf(budgets), sameBudget)
	if hasTraffic(now, seen) || stateChanged || edited || fleet.Reached(now, nextReset(d.Budgets)) {
		d.Budgets = budgets
	}
}

func hasTraffic(now time.Time, seen *observation) bool {
	return seen.Summary.InFlight > 0 || now.Sub(lastCall(seen)) < stateLingers || now.Sub(seen.QueuedAt) < stateLingers
}

func sameBudget(a, b v1alpha1.Budget) bool { return a.Name == b.Name && a.Limit == b.Limit }

func declaredOf(budgets []v1alpha1.Budget) []v1alpha1.Budget {
	return slices.DeleteFunc(slices.Clone(budgets), func(b v1alpha1.Budget) bool { return b.Source != string(permit.SourceDeclared) })
}

// isNearlySpent reports whether a list has a budget as nearly spent.
func isNearlySpent(budgets []v1alpha1.Budget, budget v1alpha1.Budget) bool {
	return slices.ContainsFunc(budgets, func(b v1alpha1.Budget) bool { return b.NearlySpent && sameBudget(b, budget) })
}

// nextReset returns when the first of some budgets is back, or the zero time.
func nextReset(budgets []v1alpha1.Budget) time.Time {
	var next time.Time
	for _, budget := range budgets {
		if budget.ResetAt != nil {
			next = fleet.Earliest(next, budget.ResetAt.Add(resetRounding))
		}
	}
	return next
}

// spentBudget returns the budget that holds all of a destination's calls the longest. Its SpentFor
// is zero if none holds them.
func spentBudget(seen *observation) permit.BudgetLeft {
	var spent permit.BudgetLeft
	for _, budget := range seen.Summary.Budgets {
		// A budget of one call is spent after every call, so it is only a pace.
		holdsAll := !budget.Partial && budget.Limit != 1 && !seen.Target.Policy.Observe
		if holdsAll && budget.SpentFor > spent.SpentFor {
			spent = budget
		}
	}
	return spent
}

func spentMessage(now time.Time, spent permit.BudgetLeft) string {
	until := now.Add(spent.SpentFor).Round(time.Second).UTC().Format(time.RFC3339)
	return fmt.Sprintf("The budget of %s is spent, and calls that cannot wait until %s get a 429.", spent, until)
}

// zoneAdvice names a time zone that the API server accepted but the manager does not know, or is empty.
func zoneAdvice(destination *config.Destination) string {
	rates := destination.AllRates()
	for i := range destination.Routes {
		rates = append(rates, destination.Routes[i].Rates...)
	}
	for _, rate := range rates {
		if _, err := config.Zone(rate.TimeZone); err != nil {
			return fmt.Sprintf("Unknown timeZone: a rate names %q, so its budget follows UTC. Write an IANA name such as America/Los_Angeles.", rate.TimeZone)
		}
	}
	return ""
}
