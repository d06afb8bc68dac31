package policy

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/controllers/hub"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/fleet/leader"
)

// podsAtOnce is how many pods are looked at in one hold of the leader's lock, for which every permit waits.
const podsAtOnce = 200

// policyObservation is what the leader and the pods show of one policy at one moment.
type policyObservation struct {
	at           time.Time
	compiled     *config.Policy
	destinations []observation
	// pods are the selected pods that exist, finished or not.
	pods []hub.Pod
	// ended are those that have finished or gone since the last observation, with their last reports.
	ended []hub.Pod
}

// observation is what the leader knows of one destination.
type observation struct {
	leader.View
	// growth is what has been counted since the last observation, and spent splits it by spender.
	growth fleet.Counts
	spent  map[fleet.Spender]fleet.Spending
	// shadowedBy takes calls that the destination names too. It may be nil.
	shadowedBy *config.Target
	// tunnel and tunnelled are set if the destination is one of a pair in which the first hides the other's paths.
	tunnel, tunnelled *config.Target
	// rivalsIn is the namespace in which those were found.
	rivalsIn string
}

// observe returns nil if the leader does not have the policy. Its counts are handed out only once.
func (r *reporter) observe(ctx context.Context, policy *v1alpha1.RateLimitPolicy) (*policyObservation, error) {
	id := idOf(policy)
	seen := &policyObservation{}
	namespaces := r.publisher.namespacesOf(policy)
	podsIn := map[string][]hub.Pod{}
	for _, namespace := range namespaces {
		pods, err := r.selectedPods(ctx, namespace, policy)
		if err != nil {
			return nil, err
		}
		podsIn[namespace] = pods
		seen.pods = append(seen.pods, pods...)
	}
	tables := map[string]*config.Table{}
	members := 0
	r.hub.With(func(now time.Time, l *leader.Leader) {
		seen.at = now
		for _, view := range l.Views(now, id) {
			seen.destinations = append(seen.destinations, observation{View: view, growth: l.TakeCounts(view.ID), spent: l.TakeSpending(view.ID)})
		}
		for _, namespace := range namespaces {
			tables[namespace] = l.Table(namespace)
		}
		members = l.Members(id)
	})
	if len(seen.destinations) == 0 {
		return nil, nil
	}
	r.addPodViews(id, seen.pods)
	seen.ended = r.hub.TakeEndedPods(id)
	seen.compiled = seen.destinations[0].Target.Policy
	if seen.compiled.Pods != podBound(seen.compiled, members) {
		r.namespaces.request(policy.Namespace, "", 0)
	}
	for _, namespace := range namespaces {
		if table := tables[namespace]; table != nil {
			seen.findRivals(namespace, table, podsIn[namespace])
		}
	}
	return seen, nil
}

// addPodViews fills in what each pod's stream shows.
func (r *reporter) addPodViews(id fleet.PolicyID, pods []hub.Pod) {
	for some := range slices.Chunk(pods, podsAtOnce) {
		r.hub.With(func(_ time.Time, l *leader.Leader) {
			for i := range some {
				some[i].PodView = l.PodView(id, string(some[i].UID))
			}
		})
	}
}

// findRivals notes what takes or hides each destination's calls in one namespace, unless an earlier
// namespace has shown a rival.
func (seen *policyObservation) findRivals(namespace string, table *config.Table, pods []hub.Pod) {
	sharesPods := func(other *config.Policy) bool { return overlap(other, seen.compiled, pods) }
	for i := range seen.destinations {
		d := &seen.destinations[i]
		at := slices.IndexFunc(table.Targets, func(target *config.Target) bool { return target.ID == d.Target.ID })
		if at < 0 || d.shadowedBy != nil || d.tunnel != nil {
			continue
		}
		d.rivalsIn = namespace
		d.shadowedBy = table.ShadowedBy(table.Targets[at], sharesPods)
		d.tunnel, d.tunnelled = tunnelPair(table, table.Targets[at], sharesPods)
	}
}

// tunnelPair returns a destination with tls: Tunnel and one whose paths it hides, where either is
// target, or nil twice.
func tunnelPair(table *config.Table, target *config.Target, sharesPods func(*config.Policy) bool) (tunnel, tunnelled *config.Target) {
	if target.TLS != config.Tunnel {
		if tunnel := table.TunnelledBy(target, sharesPods); tunnel != nil {
			return tunnel, target
		}
		return nil, nil
	}
	for _, other := range table.Targets {
		if table.TunnelledBy(other, sharesPods) == target && sharesPods(other.Policy) {
			return target, other
		}
	}
	return nil, nil
}

// overlap reports whether another policy selects any of a policy's running pods, or would.
func overlap(other, policy *config.Policy, pods []hub.Pod) bool {
	if len(other.Selector) == 0 || reflect.DeepEqual(other.Selector, policy.Selector) {
		return true
	}
	return slices.ContainsFunc(pods, func(pod hub.Pod) bool { return running(pod) && other.Selector.Matches(pod.Labels) })
}

func (r *reporter) selectedPods(ctx context.Context, namespace string, policy *v1alpha1.RateLimitPolicy) ([]hub.Pod, error) {
	var pods corev1.PodList
	// The cache copies each pod that it returns, so it is given the part of the selector that is cheap to pass.
	narrowing := client.MatchingLabels{}
	for key, value := range policy.Spec.PodSelector.MatchLabels {
		narrowing[key] = string(value)
	}
	if err := r.client.List(ctx, &pods, client.InNamespace(namespace), narrowing, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	selector := compile.Selector(policy.Spec.PodSelector)
	selected := make([]hub.Pod, 0, len(pods.Items))
	for i := range pods.Items {
		if pod := &pods.Items[i]; selector.Matches(pod.Labels) {
			selected = append(selected, hub.Pod{Pod: pod, Policy: idOf(policy)})
		}
	}
	return selected, nil
}
