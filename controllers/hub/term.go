package hub

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/fleet/leader"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// term runs the leader on the real clock, from this manager's election until it exits.
type term struct {
	hub   *Hub
	began time.Time
	// serving is set once a Configure has succeeded.
	serving atomic.Bool

	mu      sync.Mutex
	leader  *leader.Leader
	alarm   *fleet.Alarm
	streams map[*sidecarStream]bool
	// endedPods holds the pods that have ended since a policy's status was last looked at.
	endedPods map[fleet.PolicyID][]Pod
}

func newTerm(h *Hub) *term {
	t := &term{hub: h, began: time.Now(), streams: map[*sidecarStream]bool{}, endedPods: map[fleet.PolicyID][]Pod{}}
	t.leader = leader.New(h.Lease.Term(), t.began)
	t.alarm = fleet.NewAlarm(func() { t.unlock(t.lock()) })
	return t
}

// lock and unlock bracket every use of the leader. unlock acts on whatever has changed.
func (t *term) lock() time.Time {
	t.mu.Lock()
	return time.Now()
}

func (t *term) unlock(now time.Time) {
	t.alarm.Set(now, t.leader.Advance(now))
	for policy := range t.leader.TakeChanged() {
		t.hub.PolicyChanged(policy)
	}
	if t.leader.HasOrderedWaits() {
		t.hub.noteOrderedWaits()
	}
	t.mu.Unlock()
}

// configureLocked changes nothing if it fails.
func (t *term) configureLocked(ctx context.Context, now time.Time, tables map[string]*config.Table, inherited map[fleet.QuotaID]permit.State) error {
	// fleet.ClusterWide is empty, so it sorts first, as the leader needs.
	namespaces := slices.Sorted(maps.Keys(tables))
	pods, err := t.podsOfNewLocked(ctx, namespaces)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		table := tables[namespace]
		if table != t.leader.Table(namespace) {
			t.leader.Configure(now, namespace, table, inherited)
		}
	}
	for i := range pods {
		t.updatePodLocked(now, &pods[i])
	}
	for _, namespace := range namespaces {
		t.leader.ForgetIfUnused(namespace)
	}
	// Nobody will ask for the ended pods of a policy that is gone.
	maps.DeleteFunc(t.endedPods, func(policy fleet.PolicyID, _ []Pod) bool { return !t.leader.HasPolicy(policy) })
	return nil
}

// podsOfNewLocked lists the pods of those namespaces that the leader does not have yet.
func (t *term) podsOfNewLocked(ctx context.Context, namespaces []string) ([]corev1.Pod, error) {
	var all []corev1.Pod
	for _, namespace := range namespaces {
		if namespace == fleet.ClusterWide || t.leader.Table(namespace) != nil {
			continue
		}
		var pods corev1.PodList
		if err := t.hub.Cache.List(ctx, &pods, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("list pods: %w", err)
		}
		all = append(all, pods.Items...)
	}
	return all, nil
}

// resign bids the sidecars farewell, and returns their streams.
func (t *term) resign() []*sidecarStream {
	now := t.lock()
	defer t.unlock(now)
	t.leader.Resign(now)
	return slices.Collect(maps.Keys(t.streams))
}
