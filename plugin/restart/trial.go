package restart

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/plugin/cluster"
)

// This file finds out what a restart would bring, by creating a pod as a dry run. The API server
// passes that pod through the real webhook, and stores nothing.

const seeCheck = "to find out why, run: kubectl pacer check"

var errNoTrial = errors.New("no right to create pods")

// findVersion returns the version of the sidecar that new pods get. A trial counts for more than the
// policy's status, which trails an upgrade by some seconds.
func (r *run) findVersion(ctx context.Context, groups []group) string {
	first := slices.IndexFunc(groups, func(g group) bool { return podinfo.Rolls(g[0]) && podinfo.NeverInjected(g[0]) == nil })
	if first >= 0 {
		if version := r.triedVersion(ctx, groups[first][0]); version != "" {
			return version
		}
	}
	if sidecars := r.policy.Status.Sidecars; sidecars != nil {
		return sidecars.Version
	}
	return ""
}

// triedVersion returns the version that a pod's replacement would get, or "" if a trial does not show
// one. The plan reports the cause, where it matters.
func (r *run) triedVersion(ctx context.Context, pod *corev1.Pod) string {
	w, err := readWorkload(ctx, r.kube, pod.Namespace, podinfo.Workload(pod))
	if err != nil {
		return ""
	}
	tried, err := r.try(ctx, w.newPod(pod))
	if err != nil {
		return ""
	}
	return podinfo.SidecarVersion(tried)
}

// checkNewPod returns an error if a pod's replacement would be refused, or would be no better off.
func (r *run) checkNewPod(ctx context.Context, w *workload, old *corev1.Pod) error {
	pod := w.newPod(old)
	if problem := podinfo.NeverInjected(pod); problem != nil {
		return errors.New("a new pod would get no sidecar: " + problem.Message)
	}
	tried, err := r.try(ctx, pod)
	switch {
	case errors.Is(err, errNoTrial):
		if !r.warnedOfNoTrial {
			r.say("Warning: you may not create pods in %s, so whether new pods get a sidecar shows only after a restart.", pod.Namespace)
		}
		r.warnedOfNoTrial = true
		return nil
	case err != nil:
		return fmt.Errorf("a new pod was refused in a dry run (%w); once it is safe, %s", err, podinfo.Restart(old))
	case !r.diagnoser.Policy.Selector.Matches(tried.Labels):
		return errors.New("the policy would not select a new pod; put the labels that it selects in the pod's template")
	case tried.Annotations[podinfo.WarningsAnnotation] == podinfo.NoRoom:
		return errors.New("a new pod would get no sidecar: " + podinfo.NoRoom)
	case !podinfo.Injected(tried):
		return errors.New("a new pod would get no sidecar, because the webhook is down or skips this namespace; " + seeCheck)
	}
	if need := r.need(tried); need != "" {
		return fmt.Errorf("a restart would not help, because in a new pod too %s; %s", need, seeCheck)
	}
	return nil
}

// try returns a pod as the API server would store it.
func (r *run) try(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	tried, err := r.kube.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsForbidden(err) && cluster.MayNotCreatePods(ctx, r.kube, pod.Namespace) {
		return nil, errNoTrial
	}
	return tried, err
}
