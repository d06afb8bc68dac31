package check

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/plugin/cluster"
	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
	"github.com/egress-pacer/egress-pacer/plugin/status"
)

// policies are those of the whole cluster.
type policies struct {
	all []v1alpha1.RateLimitPolicy
	// unread says why some may be missing. It is nil if none are.
	unread *Result
}

func readPolicies(ctx context.Context, client cluster.Client) policies {
	client.Namespace = metav1.NamespaceAll
	listing, err := client.Policies(ctx, "")
	read := policies{all: listing.Policies}
	switch {
	case errors.Is(err, cluster.ErrNotInstalled):
	case err != nil:
		read.unread = new(unreadable(err, "list ratelimitpolicies.egress-pacer.io in all namespaces"))
	case listing.ClusterHidden:
		read.unread = new(lacking("list clusterratelimitpolicies"))
	}
	return read
}

// namespaces returns those that have a policy of their own, in order.
func (p policies) namespaces() []string {
	names := map[string]bool{}
	for _, policy := range p.all {
		if !policy.IsCluster() {
			names[policy.Namespace] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func policyName(policy *v1alpha1.RateLimitPolicy) string {
	if policy.IsCluster() {
		return compile.Name(policy)
	}
	return policy.Namespace + "/" + policy.Name
}

// readNamespaces returns the labels of each namespace. Without the right to list them, it has
// those that are named elsewhere, with the one label that the chart's webhook selects on.
func (c *checker) readNamespaces(ctx context.Context, installations []*installation) map[string]map[string]string {
	namespaces := map[string]map[string]string{}
	if list, err := c.kube.CoreV1().Namespaces().List(ctx, metav1.ListOptions{}); err == nil {
		for _, namespace := range list.Items {
			namespaces[namespace.Name] = namespace.Labels
		}
		return namespaces
	}
	names := append(c.policies.namespaces(), c.namespace)
	for _, in := range installations {
		names = append(names, in.watched()...)
	}
	for _, name := range names {
		namespaces[name] = map[string]string{corev1.LabelMetadataName: name}
	}
	return namespaces
}

// admitted returns those of some namespaces whose pods get their sidecar from an installation.
func (c *checker) admitted(in *installation, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		labels, exists := c.namespaces[name]
		return !exists || !in.admits(name, labels)
	})
}

// checkPolicies finds the policies that can have no effect.
func (c *checker) checkPolicies(found *search) []Result {
	var faults []Result
	unserved := c.policies.namespaces()
	for _, in := range found.installations {
		served := c.admitted(in, unserved)
		unserved = slices.DeleteFunc(unserved, func(name string) bool { return slices.Contains(served, name) })
	}
	if unknown, isBlind := found.blindSpot(); isBlind {
		faults = append(faults, unknown)
	} else if len(unserved) > 0 {
		faults = append(faults, result(Failed, "There are policies in %s, where no installation gives pods a sidecar.", some(unserved)).
			cure("Add the namespace to a release's watchNamespaces, or take it out of webhook.excludeNamespaces. "+
				"Pods in kube-system and in a release's own namespace never get a sidecar.", ""))
	}

	idle := slices.DeleteFunc(slices.Clone(c.policies.all), func(policy v1alpha1.RateLimitPolicy) bool { return status.NotInForce(&policy) == "" })
	if len(idle) > 0 {
		faults = append(faults, result(Failed, "%s not in force. For %s, %s",
			words.Count(len(idle), "policy is", "policies are"), policyName(&idle[0]), status.NotInForce(&idle[0])).
			cure("See the cause for each:", "kubectl pacer status -A"))
	}
	switch {
	case c.policies.unread != nil:
		return append(faults, *c.policies.unread)
	case len(faults) > 0:
		return faults
	case len(c.policies.all) == 0:
		return []Result{result(OK, "There is no policy yet.")}
	default:
		return []Result{result(OK, "%s in force.", words.Count(len(c.policies.all), "policy is", "policies are"))}
	}
}
