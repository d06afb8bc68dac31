package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// NamespacesOf returns the namespaces in which a cluster policy is in force. If only is set, it looks
// at that one alone, and needs no right in any other.
func (c *Client) NamespacesOf(ctx context.Context, name, only string) ([]string, error) {
	var policy v1alpha1.ClusterRateLimitPolicy
	if err := c.policies.Get().Resource(clusterResource).Name(name).Do(ctx).Into(&policy); err != nil {
		return nil, explainError(err)
	}
	candidates, err := c.namespaces(ctx, only)
	if err != nil {
		return nil, fmt.Errorf("find the policy's namespaces: %w", err)
	}
	selector := compile.Selector(policy.Spec.NamespaceSelector)
	var names []string
	for _, namespace := range candidates {
		if !selector.Matches(namespace.Labels) {
			continue
		}
		inForce, err := c.hasInForce(ctx, namespace.Name, config.ClusterPrefix+name)
		if err != nil {
			return nil, fmt.Errorf("see whether the policy is in force in %s: %w", namespace.Name, err)
		}
		if inForce {
			names = append(names, namespace.Name)
		}
	}
	if only != "" && len(names) == 0 {
		return nil, fmt.Errorf("cluster policy %s does not apply in namespace %s", name, only)
	}
	return names, nil
}

func (c *Client) namespaces(ctx context.Context, only string) ([]corev1.Namespace, error) {
	if only != "" {
		namespace, err := c.Core.Namespaces().Get(ctx, only, metav1.GetOptions{})
		return []corev1.Namespace{*namespace}, err
	}
	list, err := c.Core.Namespaces().List(ctx, metav1.ListOptions{})
	return list.Items, err
}

// hasInForce reports whether the manager has compiled a policy for a namespace. It leaves some
// namespaces out, such as its own, whatever a policy selects.
func (c *Client) hasInForce(ctx context.Context, namespace, policy string) (bool, error) {
	stored, err := c.Core.ConfigMaps(namespace).Get(ctx, config.MapName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	compiled, err := config.Parse([]byte(stored.Data[config.MapKey]))
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(compiled.Policies, func(p config.Policy) bool { return p.Name == policy }), nil
}
