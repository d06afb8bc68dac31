package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
)

const (
	eventThrottled = "Throttled"
	eventRecovered = "Recovered"
	eventBudgetLow = "BudgetNearlySpent"
	eventAction    = "Pace"
	// calmAfter is the time with no throttle that ends an episode, so that a storm is one event.
	calmAfter = 30 * time.Second
	// maxEventText is the most bytes that the API server accepts in an event.
	maxEventText = 1024
)

// warning is what is wrong with a policy's traffic. The zero value means that nothing is.
type warning struct{ reason, text string }

// warningOf returns the warning that a status calls for. A block or a spent quota comes before a throttle.
func warningOf(now time.Time, status *v1alpha1.RateLimitPolicyStatus) warning {
	for _, d := range status.Destinations {
		if d.State == status.State && (d.State == v1alpha1.Blocked || d.State == v1alpha1.Exhausted) {
			return warning{string(d.State), fmt.Sprintf("Destination %s: %s", d.Name, d.Message)}
		}
	}
	for _, d := range status.Destinations {
		if d.LastThrottle != nil && (d.State == v1alpha1.CoolingDown || now.Sub(d.LastThrottle.Time.Time) < calmAfter) {
			return warning{eventThrottled, fmt.Sprintf("Destination %s: the API is limiting calls (%s).", d.Name, d.LastThrottle.Reason)}
		}
	}
	return warning{}
}

// announceWarning sends an event if the reason for a policy's warning has changed.
func (r *reporter) announceWarning(policy *v1alpha1.RateLimitPolicy, last, next warning) {
	switch next.reason {
	case last.reason:
	case "":
		r.events.Eventf(policy, nil, corev1.EventTypeNormal, eventRecovered, eventAction, "Calls are no longer refused.")
	default:
		r.warn(policy, nil, next.reason, next.text)
	}
}

// announceBudgets sends one event for the budgets that have just become nearly spent.
func (r *reporter) announceBudgets(policy *v1alpha1.RateLimitPolicy, before, after *v1alpha1.RateLimitPolicyStatus) {
	var sentences []string
	for _, d := range after.Destinations {
		var earlier []v1alpha1.Budget
		if at := slices.IndexFunc(before.Destinations, func(old v1alpha1.DestinationStatus) bool { return old.Name == d.Name }); at >= 0 {
			earlier = before.Destinations[at].Budgets
		}
		for _, b := range d.Budgets {
			if b.NearlySpent && !isNearlySpent(earlier, b) {
				sentences = append(sentences, fmt.Sprintf("Destination %s: the budget of %s has %d left, and is whole again at %s.",
					d.Name, b.Name, b.Remaining, b.ResetAt.UTC().Format(time.RFC3339)))
			}
		}
	}
	if len(sentences) > 0 {
		r.warn(policy, nil, eventBudgetLow, strings.Join(sentences, " "))
	}
}

// announceRefusals sends an event for each new refusal of the sidecar's certificate.
func (r *reporter) announceRefusals(policy *v1alpha1.RateLimitPolicy, refusals []v1alpha1.TLSRefusal) {
	for _, refusal := range refusals {
		// The recorder folds events that differ only in their text into one, so each names its workload.
		namespace, kindAndName := policy.Namespace, refusal.Workload
		if policy.IsCluster() {
			namespace, kindAndName, _ = strings.Cut(refusal.Workload, "/")
		}
		kind, name, _ := strings.Cut(kindAndName, "/")
		workload := &corev1.ObjectReference{Kind: kind, Namespace: namespace, Name: name}
		r.warn(policy, workload, v1alpha1.ReasonTLSRefused, refusal.Workload+": "+refusal.Message)
	}
}

// warn sends a warning event, cut to the length that the API server accepts. related may be nil.
func (r *reporter) warn(policy *v1alpha1.RateLimitPolicy, related runtime.Object, reason, text string) {
	text = strings.ToValidUTF8(text[:min(len(text), maxEventText)], "")
	r.events.Eventf(policy, related, corev1.EventTypeWarning, reason, eventAction, "%s", text)
}
