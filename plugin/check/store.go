package check

import (
	"context"
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/plugin/status"
)

const (
	storeVolume = "store"
	// storeSilence is the age at which status no longer shows that the store answers. The leader refreshes it each minute.
	storeSilence = 3 * time.Minute
)

// globalQuota is a destination with scope: Global.
type globalQuota struct {
	policy string
	// status is nil until the leader has reported on it.
	status *v1alpha1.GlobalStatus
}

func (c *checker) globalQuotas(in *installation) []globalQuota {
	var quotas []globalQuota
	for _, policy := range c.policies.all {
		for _, destination := range policy.Spec.Destinations {
			if destination.Scope == v1alpha1.ScopeGlobal && in.serves(&policy) {
				quotas = append(quotas, globalQuota{policyName(&policy), status.Of(&policy, destination.Name).Global})
			}
		}
	}
	return quotas
}

// checkStore goes by what the leader reports, as it is the leader that must reach the store.
// leaderTime is zero if no leader was seen.
func (c *checker) checkStore(ctx context.Context, in *installation, leaderTime time.Time) Result {
	quotas := c.globalQuotas(in)
	configured := in.flags.value("store-dir") != ""
	if configured {
		if fault, found := c.checkStoreSecret(ctx, in); found {
			return fault
		}
	}
	switch {
	case len(quotas) == 0 && c.policies.unread != nil:
		return *c.policies.unread
	case len(quotas) == 0 && configured:
		return result(Warning, "A store is configured, but no policy has scope: Global, so nothing shows whether it can be reached.")
	case len(quotas) == 0:
		return result(OK, "None is configured, and no policy needs one.")
	case !configured:
		return result(Failed, "Policy %s has scope: Global, but no store is configured, so this cluster takes the whole quota.", quotas[0].policy).
			cure(in.set("store.secretName=SECRET", "store.clusterName=NAME"))
	case leaderTime.IsZero():
		return result(Unknown, "Could not check: only the leader talks to the store, and none was seen.")
	default:
		return checkStoreReports(in, quotas, leaderTime)
	}
}

func (c *checker) checkStoreSecret(ctx context.Context, in *installation) (fault Result, found bool) {
	for _, volume := range in.deployment.Spec.Template.Spec.Volumes {
		if volume.Name != storeVolume || volume.Secret == nil {
			continue
		}
		name := volume.Secret.SecretName
		exists, err := c.hasSecret(ctx, in.namespace, name)
		if err != nil {
			return unreadable(err, "get the secret "+in.namespace+"/"+name), true
		}
		if !exists {
			return result(Failed, "There is no Secret %s, so no new manager can start.", name).
				cure("Create it, with the same hashKey as in the other clusters:",
					in.kubectl("create secret generic "+name+" --from-file=url=FILE --from-file=hashKey=FILE")), true
		}
	}
	return Result{}, false
}

func checkStoreReports(in *installation, quotas []globalQuota, leaderTime time.Time) Result {
	var clusters, outOfTouch []string
	reached := false
	for _, quota := range quotas {
		if quota.status == nil {
			continue
		}
		if quota.status.StoreProblem != "" {
			return result(Failed, "%s", quota.status.StoreProblem).
				cure("Check the store's Secret, and that the managers' pods can reach the address in it. Their log has each change:", in.logs())
		}
		if at := quota.status.StoreReachedAt; at != nil && leaderTime.Sub(at.Time) < storeSilence {
			reached = true
		}
		for _, cluster := range quota.status.Clusters {
			clusters = append(clusters, cluster.Name)
			if cluster.OutOfTouch {
				outOfTouch = append(outOfTouch, cluster.Name)
			}
		}
	}
	distinct := func(names []string) string { return some(slices.Compact(slices.Sorted(slices.Values(names)))) }
	switch {
	case !reached:
		return result(Unknown, "Could not check: the leader has not reported on the store of late.").cure("Check again in a few seconds.", "")
	case len(outOfTouch) > 0:
		return result(Warning, "The leader reaches the store, but these clusters are out of touch and keep their shares: %s.", distinct(outOfTouch)).
			cure("Run this check in those clusters.", "")
	default:
		return result(OK, "The leader reaches the store. These clusters share quotas through it: %s.", distinct(clusters))
	}
}
