package policy

import (
	"cmp"
	"context"
	"maps"
	"slices"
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
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
)

const (
	// lookEvery is how often a policy that is not idle is looked at, as its state changes with time alone.
	lookEvery = 500 * time.Millisecond
	// flushWait bounds the last writes of a stopping leader, of which flushWorkers run at once.
	flushWait    = 5 * time.Second
	flushWorkers = 16
)

// reporter reconciles a policy's status.
type reporter struct {
	client     client.Client
	uncached   client.Reader
	events     events.EventRecorder
	hub        *hub.Hub
	publisher  *publisher
	namespaces *trigger
	versions   Versions

	mu      sync.Mutex
	records map[client.ObjectKey]*statusRecord
}

// statusRecord is this leader's own copy of a status. Counters are read from the API once and always
// written whole, so neither a failed write nor a stale cache can lose a count or repeat one.
type statusRecord struct {
	uid types.UID
	// latest is replaced, never changed, so metrics can read it during a write.
	latest atomic.Pointer[report]

	mu        sync.Mutex
	written   v1alpha1.RateLimitPolicyStatus
	writtenAt time.Time
	warning   warning
	callers   callers
	ledgers   ledgers
}

// report is a status, with the counts that only metrics show in full.
type report struct {
	status   v1alpha1.RateLimitPolicyStatus
	pods     podCount
	sidecars map[podinfo.Age]int32
	// workloads and spenders are keyed by the destination's name.
	workloads map[string]workloadCount
	spenders  map[string]map[fleet.Spender]fleet.Spending
}

func (r *reporter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	again, err := r.sync(ctx, request.NamespacedName, false)
	if err != nil || again.IsZero() {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: max(time.Until(again), time.Millisecond)}, nil
}

// sync brings a policy's record up to date, writes it if that is due, and says when to look again.
func (r *reporter) sync(ctx context.Context, key client.ObjectKey, flush bool) (time.Time, error) {
	policy, err := getPolicy(ctx, r.client, key)
	if apierrors.IsNotFound(err) || policy.DeletionTimestamp != nil {
		r.forget(key)
		return time.Time{}, nil
	}
	if err != nil {
		return time.Time{}, err
	}
	compiled, failure := r.publisher.outcome(policy)
	if !compiled {
		return time.Time{}, nil // The publisher calls once it has caught up.
	}
	record, err := r.recordOf(ctx, policy)
	if err != nil {
		return time.Time{}, err
	}
	record.mu.Lock()
	defer record.mu.Unlock()
	seen, err := r.observe(ctx, policy)
	if seen == nil {
		return time.Time{}, err
	}
	next := r.updateLocked(record, policy, seen, failure)

	now := time.Now()
	again := next.pods.recheckAt
	for _, d := range next.status.Destinations {
		again = fleet.Earliest(again, nextReset(d.Budgets))
	}
	if record.warning != (warning{}) || busy(&next.status) {
		again = fleet.Earliest(again, now.Add(lookEvery))
	}
	if equality.Semantic.DeepEqual(next.status, record.written) {
		return again, nil
	}
	due := record.writtenAt.Add(writeGap(&record.written, &next.status))
	if now.Before(due) && !flush {
		return fleet.Earliest(again, due), nil
	}
	if err := r.write(ctx, policy, &next.status); err != nil {
		return time.Time{}, err
	}
	record.written = next.status
	record.writtenAt = now
	return again, nil
}

// updateLocked makes a record's next report from an observation, and sends the events that it calls
// for. failure is why the policy's config could not be stored, or nil.
func (r *reporter) updateLocked(record *statusRecord, policy *v1alpha1.RateLimitPolicy, seen *policyObservation, failure error) *report {
	next := &report{status: *record.latest.Load().status.DeepCopy()}
	status := &next.status
	status.ObservedGeneration = policy.Generation
	describePublication(status, cmp.Or(failure, r.publisher.checkStore(policy)))
	describeTraffic(seen.at, status, seen.destinations)
	next.spenders = record.ledgers.describe(seen.at, status, seen.destinations)

	reporting := slices.Concat(seen.pods, seen.ended)
	record.callers.add(reporting)
	next.workloads = record.callers.describe(status, seen.pods)
	newRefusals := rememberRefusals(seen.at, status, seen.compiled, reporting)
	restart := podinfo.RestartCommand(policy.Namespace, seen.compiled.Name)
	next.pods = describePods(seen.at, status, seen.compiled, policy.CreationTimestamp.Time, seen.pods, restart)
	next.sidecars = describeSidecars(status, r.versions, seen.pods, restart)
	before := record.latest.Swap(next)

	r.announceBudgets(policy, &before.status, status)
	r.announceRefusals(policy, newRefusals)
	warning := warningOf(seen.at, status)
	r.announceWarning(policy, record.warning, warning)
	record.warning = warning
	return next
}

func busy(status *v1alpha1.RateLimitPolicyStatus) bool {
	waits := func(d v1alpha1.DestinationStatus) bool { return d.RetryAt != nil || d.HeldBy != "" }
	return status.State != v1alpha1.Idle || status.Rate != formatRate(0) || slices.ContainsFunc(status.Destinations, waits)
}

// recordOf returns a policy's record, which starts from the status that the last leader wrote.
func (r *reporter) recordOf(ctx context.Context, policy *v1alpha1.RateLimitPolicy) (*statusRecord, error) {
	key := client.ObjectKeyFromObject(policy)
	r.mu.Lock()
	record := r.records[key]
	r.mu.Unlock()
	if record != nil && record.uid == policy.UID {
		return record, nil
	}
	fresh, err := getPolicy(ctx, r.uncached, key)
	if err != nil {
		return nil, err
	}
	record = &statusRecord{
		uid:     fresh.UID,
		written: fresh.Status,
		warning: warningOf(time.Now(), &fresh.Status),
		callers: storedCallers(&fresh.Status),
		ledgers: storedLedgers(&fresh.Status),
	}
	record.latest.Store(&report{status: fresh.Status})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records[key] = record
	return record, nil
}

// forget drops the record, and with it the metrics, of a policy that is gone or that only a finalizer holds.
func (r *reporter) forget(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.records, key)
}

// requestSelecting has the policies that select a pod looked at soon.
func (r *reporter) requestSelecting(_ context.Context, pod client.Object) []reconcile.Request {
	table := r.hub.Table(pod.GetNamespace())
	if table == nil {
		return nil
	}
	for i := range table.Config.Policies {
		if policy := &table.Config.Policies[i]; policy.Selector.Matches(pod.GetLabels()) {
			r.hub.PolicyChanged(fleet.IDOf(pod.GetNamespace(), policy))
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
	flushes.SetLimit(flushWorkers)
	for key := range r.allRecords() {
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

func (r *reporter) allRecords() map[client.ObjectKey]*statusRecord {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.records)
}
