package restart

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

const wouldWait = "not all of its pods are updated and available, so that would be waited for first"

// step is one workload that is to be restarted.
type step struct {
	item     Item
	workload *workload
	// caution is what a dry run says about it, if anything.
	caution string
}

// plan returns the workloads to restart, and reports the rest. Those that must be waited for come
// first, so that a stuck one ends this run before it has changed anything.
func (r *run) plan(ctx context.Context, groups []group, report *Report) []step {
	var unsettled, atRest []step
	for _, g := range groups {
		needy, reason := r.inNeed(g)
		item := g.item()
		item.Pods = len(needy)
		item.Reason = reason
		if r.skips(g) {
			report.add(item.ended(Ignored, "--skip names it"))
			continue
		}
		if len(needy) == 0 {
			r.reportWithoutNeed(g, report)
			continue
		}
		w, err := r.prepare(ctx, needy[0])
		if err != nil {
			report.add(item.ended(Skipped, err.Error()))
			continue
		}
		if r.mustWait(w, g) {
			unsettled = append(unsettled, step{item: item, workload: w, caution: wouldWait})
		} else {
			atRest = append(atRest, step{item: item, workload: w})
		}
	}
	return append(unsettled, atRest...)
}

// mustWait reports whether a workload has to settle before it is restarted. A restart would disturb
// someone else's rollout, or take pods from a workload that is short of them. The exception is a
// workload whose outdated sidecar is down, since only the restart can settle it.
func (r *run) mustWait(w *workload, pods []*corev1.Pod) bool {
	needy, _ := r.inNeed(pods)
	return !w.rolledOut() && !slices.ContainsFunc(needy, func(pod *corev1.Pod) bool { return r.sidecarFault(pod) != nil })
}

// reportWithoutNeed reports a workload none of whose pods needs to be replaced.
func (r *run) reportWithoutNeed(g group, report *Report) {
	for _, pod := range g {
		has := podinfo.SidecarVersion(pod)
		fault := r.sidecarFault(pod)
		switch {
		case fault != nil:
			report.add(g.item().ended(Failed, fault.Message))
			return
		case has == "":
			report.add(g.item().ended(Ignored, podinfo.NeverInjected(pod).Message))
			return
		case r.version != "" && podinfo.AgeOf(has, r.version) == podinfo.Newer:
			report.add(g.item().ended(Ignored, fmt.Sprintf("its sidecar %s is newer than %s; to go back too, %s", has, r.version, podinfo.Restart(pod))))
			return
		}
	}
	report.UpToDate++
}

// prepare reads the workload of a pod that needs to be replaced. An error says why it is not to be
// restarted, and what to do.
func (r *run) prepare(ctx context.Context, pod *corev1.Pod) (*workload, error) {
	if !podinfo.Rolls(pod) {
		return nil, errors.New(byHand(pod))
	}
	w, err := readWorkload(ctx, r.kube, pod.Namespace, podinfo.Workload(pod))
	if err != nil {
		return nil, err
	}
	if hindrance := w.hindrance(pod); hindrance != "" {
		return nil, errors.New(hindrance)
	}
	if err := w.restart(ctx, r.kube, []string{metav1.DryRunAll}); err != nil {
		return nil, err
	}
	return w, r.checkNewPod(ctx, w, pod)
}

// byHand says what to do about a pod whose owner has no rolling restart.
func byHand(pod *corev1.Pod) string {
	kind, _, _ := strings.Cut(podinfo.Workload(pod), "/")
	switch kind {
	case "CronJob":
		return "a restart would lose the work of its running Job; let that finish, since the next run gets new pods"
	case "Job":
		return "a restart would lose its work; let it finish, or delete the Job and create it again"
	case "Pod":
		return "nothing would make the pod again; " + podinfo.Restart(pod)
	default:
		return fmt.Sprintf("only Deployments, StatefulSets and DaemonSets are restarted; restart it as its kind requires, "+
			"or delete its pods one by one, as in: kubectl -n %s delete pod %s", pod.Namespace, pod.Name)
	}
}
