// Package policy reconciles policies of both kinds: the publisher compiles a namespace's policies and
// puts them in force, and the reporter writes what the fleet does back to status, events and metrics.
package policy

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/certificate"
	"github.com/egress-pacer/egress-pacer/controllers/hub"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/fleet/leader"
)

// +kubebuilder:rbac:groups=egress-pacer.io,resources=ratelimitpolicies,verbs=get;list;watch
// +kubebuilder:rbac:groups=egress-pacer.io,resources=ratelimitpolicies/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=create
// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=egress-pacer-config,verbs=get;list;watch;update
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	workers = 4
	// gatherFor lets a stream of reports or pod events become one reconcile.
	gatherFor = 200 * time.Millisecond
	// A failed reconcile is tried again after firstRetry, doubling up to longestRetry. The library's
	// default is a quarter of an hour, for which status would then be stale.
	firstRetry   = 50 * time.Millisecond
	longestRetry = 10 * time.Second
)

// Setup adds both reconcilers to a manager, and has the hub and the keeper call on them.
// globalKeys is nil if there is no store.
func Setup(mgr manager.Manager, h *hub.Hub, keeper *certificate.Keeper, reach Reach, globalKeys GlobalKeys, versions Versions) error {
	namespaces, policies := &trigger{}, &trigger{}
	p := &publisher{
		client: mgr.GetClient(), uncached: mgr.GetAPIReader(), hub: h, keeper: keeper, reach: reach,
		globalKeys: globalKeys, policies: policies, publications: map[string]publication{},
	}
	r := &reporter{
		client: mgr.GetClient(), uncached: mgr.GetAPIReader(), events: mgr.GetEventRecorder("egress-pacer"),
		hub: h, publisher: p, namespaces: namespaces, versions: versions, records: map[client.ObjectKey]*statusRecord{},
	}
	h.ConfigWanted = func(namespace string) { namespaces.request(namespace, "", 0) }
	h.PolicyChanged = func(id fleet.PolicyID) { policies.request(id.Namespace, id.Name, gatherFor) }
	keeper.Changed = func() {
		h.With(func(_ time.Time, l *leader.Leader) {
			for _, namespace := range l.Namespaces() {
				h.ConfigWanted(namespace)
			}
		})
	}

	byNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace()}}}
	})
	edited := builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	// Sidecars are served only after a first reconcile, so there must be one even with no policy.
	atStart := source.Func(func(_ context.Context, q queue) error {
		q.Add(reconcile.Request{})
		return nil
	})
	publishing := ctrl.NewControllerManagedBy(mgr).Named("publisher").WithOptions(options()).
		Watches(&v1alpha1.RateLimitPolicy{}, byNamespace, edited).
		Watches(&corev1.ConfigMap{}, byNamespace).
		WatchesRawSource(namespaces).
		WatchesRawSource(atStart)
	reporting := ctrl.NewControllerManagedBy(mgr).Named("reporter").WithOptions(options()).
		For(&v1alpha1.RateLimitPolicy{}, edited).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.requestSelecting)).
		WatchesRawSource(policies)
	if reach.Served {
		// Neither kind has a namespace, so both lead to the request for fleet.ClusterWide.
		publishing.Watches(&v1alpha1.ClusterRateLimitPolicy{}, byNamespace, edited).
			Watches(&corev1.Namespace{}, byNamespace, builder.WithPredicates(predicate.LabelChangedPredicate{}))
		reporting.Watches(&v1alpha1.ClusterRateLimitPolicy{}, &handler.EnqueueRequestForObject{}, edited)
	}
	return errors.Join(
		publishing.Complete(p),
		reporting.Complete(r),
		mgr.Add(manager.RunnableFunc(r.flushOnStop)),
		metrics.Registry.Register(collector{r}),
	)
}

func options() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, longestRetry),
	}
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// trigger is a source of reconciles that never blocks its caller. Before its controller starts
// it does nothing: the controller then reconciles everything anyway.
type trigger struct{ queue atomic.Pointer[queue] }

func (t *trigger) Start(_ context.Context, q queue) error {
	t.queue.Store(&q)
	return nil
}

// request asks for a reconcile after a delay. Requests for one object within it become one.
func (t *trigger) request(namespace, name string, after time.Duration) {
	if q := t.queue.Load(); q != nil {
		(*q).AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}, after)
	}
}
