// Package cluster reads and patches policies with the user's own rights. It skips discovery, which
// would take longer than the calls themselves.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// ErrNotInstalled says that the cluster lacks a CRD.
var ErrNotInstalled = errors.New("this cluster has no resource for this kind of policy: install Egress Pacer or upgrade it, or choose another --context")

// Client talks to one cluster about one namespace.
type Client struct {
	// Namespace is empty for all namespaces.
	Namespace string
	Kube      kubernetes.Interface
	Core      corev1client.CoreV1Interface
	policies  rest.Interface
}

// New returns a client. It makes no call.
func New(restConfig *rest.Config, namespace string) (*Client, error) {
	restConfig = rest.CopyConfig(restConfig)
	// Commands make few calls, which the default limit of 5 a second would only slow down.
	restConfig.QPS = -1
	kube, err := kubernetes.NewForConfig(restConfig)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	restConfig.APIPath = "/apis"
	restConfig.GroupVersion = &v1alpha1.GroupVersion
	restConfig.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	policies, err := rest.RESTClientFor(restConfig)
	return &Client{Namespace: namespace, Kube: kube, Core: kube.CoreV1(), policies: policies}, err
}

// Pod reads a pod.
func (c *Client) Pod(ctx context.Context, name string) (*corev1.Pod, error) {
	return c.Core.Pods(c.Namespace).Get(ctx, name, metav1.GetOptions{})
}

// Policies reads the named policy or, if name is empty, all that apply in the namespace.
func (c *Client) Policies(ctx context.Context, name string) (*Listing, error) {
	listing := &Listing{}
	if name != "" {
		return listing, c.withNamed(name, func(s source) error {
			policy, err := s.scoped(c.policies.Get()).Name(s.name).Do(ctx).Get()
			if err == nil {
				listing.add(s, s.policiesIn(policy))
			}
			return err
		})
	}
	own := source{client: c.policies, resource: ownResource, namespace: c.Namespace}
	policies, _, err := own.list(ctx)
	if err != nil {
		return listing, explainError(err)
	}
	listing.add(own, policies)
	return listing, c.addCluster(ctx, listing)
}

// OwnPrefix marks a name as that of a namespace's own policy, as config.ClusterPrefix marks a cluster policy's.
const OwnPrefix = "pacing/"

// withNamed runs use on the policy that a name stands for. A name with no prefix stands for the
// namespace's own policy or, failing that, the cluster policy of that name.
func (c *Client) withNamed(name string, use func(source) error) error {
	name, isCluster := strings.CutPrefix(name, config.ClusterPrefix)
	cluster := source{client: c.policies, resource: clusterResource, name: name}
	if isCluster {
		return explainError(use(cluster))
	}
	name, isOwn := strings.CutPrefix(name, OwnPrefix)
	err := use(source{client: c.policies, resource: ownResource, namespace: c.Namespace, name: name})
	if !isOwn && apierrors.IsNotFound(err) && use(cluster) == nil {
		return nil
	}
	return explainError(err)
}

// Resume makes the manager and the sidecars end a policy's waits and forget what they learned.
// It returns the policy.
func (c *Client) Resume(ctx context.Context, name string, now time.Time) (*v1alpha1.RateLimitPolicy, error) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.ResumeAnnotation, now.UTC().Format(time.RFC3339Nano))
	var resumed *v1alpha1.RateLimitPolicy
	err := c.withNamed(name, func(s source) error {
		policy, err := s.scoped(c.policies.Patch(types.MergePatchType)).Name(s.name).
			Param("fieldManager", "kubectl-pacer").Body(patch).Do(ctx).Get()
		if err == nil {
			resumed = &s.policiesIn(policy)[0]
		}
		return err
	})
	return resumed, err
}

// explainError tells a missing CRD, whose 404 is not the API server's usual status object, from a missing policy.
func explainError(err error) error {
	if apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err) {
		return ErrNotInstalled
	}
	return err
}
