package policy

import (
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// inheritedStates returns what an earlier leader left in status, for each destination it served.
func inheritedStates(now time.Time, policies []v1alpha1.RateLimitPolicy) map[fleet.QuotaID]permit.State {
	states := map[fleet.QuotaID]permit.State{}
	for i := range policies {
		policy := &policies[i]
		resumed := (&config.Policy{Resumed: policy.Annotations[v1alpha1.ResumeAnnotation]}).ResumedSince(policy.Status.Resumed)
		for _, stored := range policy.Status.Destinations {
			var state permit.State
			for _, spend := range stored.Spend {
				per, _ := time.ParseDuration(spend.Per) // A calendar budget has none.
				aged := permit.Spend{
					Partition: spend.Partition, Per: per, Tokens: spend.Tokens,
					Used: float64(spend.Used), Debt: spend.RefilledAt.Sub(spend.AsOf.Time),
					Age: now.Sub(spend.AsOf.Time),
				}
				if spend.Every != "" {
					aged.Debt = 0
					aged.Window = permit.Window{Every: spend.Every, Ends: spend.RefilledAt.Unix(), Spread: spend.Spread}
				}
				if aged.Matters() {
					state.Spend = append(state.Spend, aged)
				}
			}
			for _, wait := range stored.Waits {
				if wait.Until.After(now) && !resumed {
					state.Waits = append(state.Waits, permit.Wait{Quota: wait.Quota, Left: wait.Until.Sub(now), Routes: convert[uint32](wait.Routes)})
				}
			}
			states[idOf(policy).Quota(stored.Name)] = state
		}
	}
	return states
}

func storedWaits(now time.Time, waits []permit.Wait) (stored []v1alpha1.Wait) {
	for _, wait := range waits {
		stored = append(stored, v1alpha1.Wait{Quota: wait.Quota, Until: notBefore(now.Add(wait.Left)), Routes: convert[int64](wait.Routes)})
	}
	return stored
}

func storedSpend(now time.Time, spends []permit.Spend) (stored []v1alpha1.Spend) {
	for _, spend := range spends {
		entry := v1alpha1.Spend{
			Partition: spend.Partition, Tokens: spend.Tokens,
			Used: int64(math.Ceil(spend.Used)), AsOf: notBefore(now), RefilledAt: notBefore(now.Add(spend.Debt)),
		}
		if spend.OnCalendar() {
			entry.Every, entry.Spread = spend.Window.Every, spend.Window.Spread
			entry.RefilledAt = metav1.Unix(spend.Window.Ends, 0)
		} else {
			entry.Per = config.Rate{Per: config.Duration(spend.Per)}.Span()
		}
		stored = append(stored, entry)
	}
	return stored
}

// convert changes the type of route hashes, as Kubernetes APIs have no unsigned numbers.
func convert[To, From uint32 | int64](routes []From) (converted []To) {
	for _, route := range routes {
		converted = append(converted, To(route))
	}
	return converted
}

// notBefore rounds up to the whole second that status can hold, so that nothing ends early.
func notBefore(t time.Time) metav1.Time {
	return metav1.NewTime(t.Add(time.Second - 1).Truncate(time.Second))
}
