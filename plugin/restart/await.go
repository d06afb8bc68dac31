package restart

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

// lookEvery is how often a rollout is looked at.
const lookEvery = 500 * time.Millisecond

// awaitRollout waits until a workload has rolled out, and returns its pods. An error completes a
// sentence that starts with "the rollout".
func (r *run) awaitRollout(ctx context.Context, w *workload, title string) ([]*corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	state := "its controller has not yet seen it"
	for {
		latest, pods, err := r.look(ctx, w)
		before := state
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return nil, fmt.Errorf("did not finish within %s (%s); Kubernetes goes on with it: %s", words.Duration(r.Timeout), state, w.kubectl("rollout status"))
		case ctx.Err() != nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
			return nil, fmt.Errorf("could not be followed: %w", errors.Join(ctx.Err(), err))
		case err != nil:
			// The API server may be away for a moment.
			state = err.Error()
		case latest.rolledOut():
			return pods, nil
		case latest.paused:
			return nil, errors.New("was paused; to go on: " + w.kubectl("rollout resume"))
		case latest.seen() && latest.stalled:
			return nil, fmt.Errorf("passed its progress deadline (%s); see: %s", r.stateOf(latest, pods), w.kubectl("describe"))
		case latest.seen():
			state = r.stateOf(latest, pods)
		}
		if state != before {
			r.say("%s: %s", title, state)
		}
		select {
		case <-ctx.Done():
		case <-time.After(lookEvery):
		}
	}
}

// awaitEarlierRestarts waits for restarted workloads that have a new pod which is not ready,
// and says which one stays so, if any. Without it, each new run would break one more workload.
func (r *run) awaitEarlierRestarts(ctx context.Context, groups []group) string {
	for _, g := range groups {
		if r.skips(g) || !slices.ContainsFunc(g, r.unreadyAfterRestart) {
			continue
		}
		name := r.nameOf(g.item())
		w, err := readWorkload(ctx, r.kube, g[0].Namespace, g.item().Workload)
		if err != nil {
			return fmt.Sprintf("%s is not ready, and cannot be read (%v); %s", name, err, repairOrSkip)
		}
		// A workload with a hindrance, such as a pause, is in someone else's hands.
		if w.hindrance(g[0]) != "" || !r.mustWait(w, g) {
			continue
		}
		if _, err := r.awaitRollout(ctx, w, name); err != nil {
			return fmt.Sprintf("an earlier rollout of %s %v; %s", name, err, repairOrSkip)
		}
	}
	return ""
}

func (r *run) unreadyAfterRestart(pod *corev1.Pod) bool {
	return !podinfo.Ready(pod) && podinfo.Rolls(pod) && podinfo.Injected(pod) && pod.Annotations[restartedAt] != "" && r.need(pod) == ""
}

// look reads a workload again, and then its pods.
func (r *run) look(ctx context.Context, w *workload) (*workload, []*corev1.Pod, error) {
	latest, err := readWorkload(ctx, r.kube, w.meta.Namespace, w.name())
	if err != nil {
		return nil, nil, err
	}
	pods, err := r.podsOf(ctx, latest)
	return latest, pods, err
}

// stateOf says how far a rollout is, and whether a sidecar holds it up.
func (r *run) stateOf(w *workload, pods []*corev1.Pod) string {
	state := fmt.Sprintf("%d of %d pods updated, %d available, %d old", w.updated, w.wanted, w.available, max(w.existing-w.updated, 0))
	for _, pod := range pods {
		fault := r.sidecarFault(pod)
		if fault == nil {
			continue
		}
		if w.kind == "StatefulSet" && r.need(pod) != "" {
			return fmt.Sprintf("%s; a StatefulSet may wait for ever for a pod whose old sidecar is down: kubectl -n %s delete pod %s", state, pod.Namespace, pod.Name)
		}
		return state + "; " + fault.Message
	}
	return state
}
