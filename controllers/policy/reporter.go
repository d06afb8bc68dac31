package policy

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/hub"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/fleet/leader"
)

const (
	// lookEvery is how often a policy that is not idle is looked at, as its state changes with time alone.
	lookEvery = 500 * time.Millisecond
	flushWait = 5 * time.Second
)

// reporter reconciles a policy's status.
type reporter struct {
	client     client.Client
	uncached   client.Reader
	events     events.EventRecorder
	hub        *hub.Hub
	publisher  *publisher
	namespaces *trigger

	mu      sync.Mutex
	ledgers map[client.ObjectKey]*ledger
}

// ledger is this leader's own copy of a status. Counters are read from the API once and always
// written whole, so neither a failed write nor a stale cache can lose a count or repeat one.
type ledger struct {
	uid types.UID
	// latest is replaced, never changed, so metrics can read it during a write.
	latest atomic.Pointer[report]

	mu        sync.Mutex
	written   v1alpha1.RateLimitPolicyStatus
	writtenAt time.Time
	alarm     string
}

type report struct {
	status v1alpha1.RateLimitPolicyStatus
	pods   census
}

func (r *reporter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	again, err := r.sync(ctx, request.NamespacedName, false)
	if err != nil || again.IsZero() {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: max(time.Until(again), time.Millisecond)}, nil
}

// sync brings a policy's ledger up to date, writes it if that is due, and says when to look again.
func (r *reporter) sync(ctx context.Context, key client.ObjectKey, flush bool) (time.Time, error) {
	policy := &v1alpha1.RateLimitPolicy{}
	switch err := r.client.Get(ctx, key, policy, client.UnsafeDisableDeepCopy); {
	case apierrors.IsNotFound(err), policy.DeletionTimestamp != nil:
		r.forget(key)
		return time.Time{}, nil
	case err != nil:
		return time.Time{}, err
	}
	compiled, failure := r.publisher.outcome(policy)
	if !compiled {
		return time.Time{}, nil // The publisher calls once it has caught up.
	}
	book, err := r.ledger(ctx, policy)
	if err != nil {
		return time.Time{}, err
	}
	book.mu.Lock()
	defer book.mu.Unlock()
	next := &report{status: *book.latest.Load().status.DeepCopy()}
	next.status.ObservedGeneration = policy.Generation
	describePublication(&next.status, failure)
	if found, err := r.observe(ctx, policy, next); !found {
		return time.Time{}, err
	}
	book.latest.Store(next)

	now, again := time.Now(), next.pods.recheckAt
	if book.alarm = r.announce(now, policy, book.alarm, &next.status); book.alarm != "" || busy(&next.status) {
		again = fleet.Earliest(again, now.Add(lookEvery))
	}
	if equality.Semantic.DeepEqual(next.status, book.written) {
		return again, nil
	}
	if due := book.writtenAt.Add(writeGap(&book.written, &next.status)); now.Before(due) && !flush {
		return fleet.Earliest(again, due), nil
	}
	if err := r.write(ctx, policy, &next.status); err != nil {
		return time.Time{}, err
	}
	book.written, book.writtenAt = next.status, now
	return again, nil
}

func busy(status *v1alpha1.RateLimitPolicyStatus) bool {
	return status.State != v1alpha1.Idle || status.Rate != formatRate(0)
}

func (r *reporter) ledger(ctx context.Context, policy *v1alpha1.RateLimitPolicy) (*ledger, error) {
	key := client.ObjectKeyFromObject(policy)
	r.mu.Lock()
	book := r.ledgers[key]
	r.mu.Unlock()
	if book != nil && book.uid == policy.UID {
		return book, nil
	}
	var fresh v1alpha1.RateLimitPolicy
	if err := r.uncached.Get(ctx, key, &fresh); err != nil {
		return nil, err
	}
	book = &ledger{uid: fresh.UID, written: fresh.Status}
	book.alarm, _ = alarmOf(time.Now(), &fresh.Status)
	book.latest.Store(&report{status: fresh.Status})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ledgers[key] = book
	return book, nil
}

// forget drops the ledger, and with it the metrics, of a policy that is gone or that only a finalizer holds.
func (r *reporter) forget(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.ledgers, key)
}

// selecting has the policies that select a pod looked at soon.
func (r *reporter) selecting(_ context.Context, pod client.Object) []reconcile.Request {
	var policies []config.Policy
	r.hub.With(pod.GetNamespace(), func(_ time.Time, l *leader.Leader) { policies = l.Table().Config.Policies })
	for i := range policies {
		if policies[i].Selector.Matches(pod.GetLabels()) {
			r.hub.PolicyChanged(pod.GetNamespace(), policies[i].Name)
		}
	}
	return nil
}

// flushOnStop writes every status one last time, before the lease is handed over.
func (r *reporter) flushOnStop(ctx context.Context) error {
	<-ctx.Done()
	r.hub.Stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushWait)
	defer cancel()
	var flushes errgroup.Group
	flushes.SetLimit(4 * workers)
	for key := range r.snapshot() {
		flushes.Go(func() error {
			_, err := r.sync(ctx, key, true)
			return client.IgnoreNotFound(err)
		})
	}
	if err := flushes.Wait(); err != nil {
		log.FromContext(ctx).Error(err, "Could not write the last status")
	}
	return nil
}

func (r *reporter) snapshot() map[client.ObjectKey]*ledger {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.ledgers)
}
