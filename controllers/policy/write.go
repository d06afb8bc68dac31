package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
)

// The least time between writes of one status, for news and for counters alone. A throttle is news.
const (
	newsEvery     = 2 * time.Second
	countersEvery = 10 * time.Second
)

// writeGap is how long after the last write a change may be written.
func writeGap(written, next *v1alpha1.RateLimitPolicyStatus) time.Duration {
	switch {
	case written.ObservedGeneration != next.ObservedGeneration:
		return 0
	case len(next.TLSRefusals) > len(written.TLSRefusals):
		// The webhook must know of a refusal before the failed pod is replaced.
		return 0
	case written.Pods != next.Pods,
		written.Resumed != next.Resumed,
		!equality.Semantic.DeepEqual(written.Conditions, next.Conditions),
		!equality.Semantic.DeepEqual(written.Sidecars, next.Sidecars),
		!slices.Equal(written.UnpacedPods, next.UnpacedPods),
		!equality.Semantic.DeepEqual(written.TLSRefusals, next.TLSRefusals),
		!slices.EqualFunc(written.Destinations, next.Destinations, sameNews):
		return newsEvery
	}
	return countersEvery
}

func sameNews(a, b v1alpha1.DestinationStatus) bool {
	return sameGlobalNews(a.Global, b.Global) &&
		a.State == b.State && a.Throttled == b.Throttled && a.Message == b.Message && a.RetryAt.Equal(b.RetryAt) &&
		a.WaitCovers == b.WaitCovers && slices.EqualFunc(a.Budgets, b.Budgets, sameBudgetNews) &&
		slices.Equal(a.CalledBy, b.CalledBy) && slices.Equal(a.NoCallsFrom, b.NoCallsFrom)
}

func sameBudgetNews(a, b v1alpha1.Budget) bool {
	return sameBudget(a, b) && a.NearlySpent == b.NearlySpent
}

// write replaces a policy's status. The leader is its only writer, so it need not match a version.
func (r *reporter) write(ctx context.Context, policy *v1alpha1.RateLimitPolicy, status *v1alpha1.RateLimitPolicyStatus) error {
	if !r.hub.Lease.Held(time.Now()) {
		return errors.New("write status: the lease has run out")
	}
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status","value":%s}]`, policy.UID, encoded)
	if err := r.client.Status().Patch(ctx, objectOf(policy), client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return fmt.Errorf("write status: %w", err)
	}
	return nil
}
