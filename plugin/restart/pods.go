package restart

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// group is the running pods of one workload that the policy selects. It is never empty.
type group []*corev1.Pod

func (g group) item() Item { return Item{Namespace: g[0].Namespace, Workload: podinfo.Workload(g[0])} }

// findGroups returns the policy's running pods by workload, in order of namespace and name.
func (r *run) findGroups(ctx context.Context, namespaces []string) ([]group, error) {
	var groups []group
	for _, namespace := range namespaces {
		pods, err := r.listPods(ctx, namespace, "")
		if err != nil {
			return nil, err
		}
		byWorkload := map[string]group{}
		for _, pod := range pods {
			name := podinfo.Workload(pod)
			byWorkload[name] = append(byWorkload[name], pod)
		}
		for _, name := range slices.Sorted(maps.Keys(byWorkload)) {
			groups = append(groups, byWorkload[name])
		}
	}
	return groups, nil
}

// podsOf returns those of a workload's running pods that the policy selects.
func (r *run) podsOf(ctx context.Context, w *workload) ([]*corev1.Pod, error) {
	pods, err := r.listPods(ctx, w.meta.Namespace, metav1.FormatLabelSelector(w.selector))
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return podinfo.Workload(pod) != w.name() }), err
}

// listPods returns the running pods that both the policy and a label selector select.
func (r *run) listPods(ctx context.Context, namespace, selector string) ([]*corev1.Pod, error) {
	list, err := r.kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("list the pods in %s: %w", namespace, err)
	}
	var pods []*corev1.Pod
	for i := range list.Items {
		pod := &list.Items[i]
		if pod.DeletionTimestamp == nil && !podinfo.Finished(pod) && r.diagnoser.Policy.Selector.Matches(pod.Labels) {
			pods = append(pods, pod)
		}
	}
	return pods, nil
}

// inNeed returns the pods that need to be replaced, and the reason of the first.
func (r *run) inNeed(pods []*corev1.Pod) (needy []*corev1.Pod, reason string) {
	for _, pod := range pods {
		if need := r.need(pod); need != "" {
			needy = append(needy, pod)
			reason = cmp.Or(reason, need)
		}
	}
	return needy, reason
}

// need says why a pod needs to be replaced, or is empty.
func (r *run) need(pod *corev1.Pod) string {
	if !podinfo.Injected(pod) {
		if podinfo.NeverInjected(pod) != nil {
			return ""
		}
		return "there is no sidecar"
	}
	has := podinfo.SidecarVersion(pod)
	age := podinfo.AgeOf(has, cmp.Or(r.version, has))
	if age.Outdated() || age == podinfo.Newer && r.sidecarFault(pod) != nil {
		return fmt.Sprintf("the sidecar is %s, not %s", has, r.version)
	}
	if problem := r.diagnoser.Diagnose(pod); problem != nil && problem.Reason == v1alpha1.ReasonNeedsRestart {
		return strings.TrimSuffix(problem.Message, "; "+podinfo.Restart(pod))
	}
	return ""
}

// sidecarFault returns what keeps a pod's sidecar from running, or nil.
func (r *run) sidecarFault(pod *corev1.Pod) *podinfo.Problem {
	problem := r.diagnoser.Diagnose(pod)
	if problem != nil && (problem.Reason == v1alpha1.ReasonImagePull || problem.Reason == v1alpha1.ReasonSidecarDown) {
		return problem
	}
	return nil
}

// brokenSidecar says where the sidecar that new pods get does not run, or is empty. More restarts
// would spread that fault.
func (r *run) brokenSidecar(groups []group) string {
	for _, g := range groups {
		for _, pod := range g {
			if fault := r.sidecarFault(pod); fault != nil && podinfo.SidecarVersion(pod) == r.version && !r.skips(g) {
				return fmt.Sprintf("the new sidecar fails in %s, which --skip can leave out: %s", r.nameOf(g.item()), fault.Message)
			}
		}
	}
	return ""
}

// isNamed reports whether a value of --skip names the group's workload.
func (g group) isNamed(name string) bool {
	item := g.item()
	return strings.EqualFold(name, item.name(false)) || strings.EqualFold(name, item.name(true))
}

func (r *run) skips(g group) bool { return slices.ContainsFunc(r.Skip, g.isNamed) }

// checkSkips refuses a name that matches nothing, since a slip in it would restart what was to be spared.
func (r *run) checkSkips(groups []group) error {
	for _, name := range r.Skip {
		if !slices.ContainsFunc(groups, func(g group) bool { return g.isNamed(name) }) {
			return fmt.Errorf("--skip %s names no workload with a running pod that the policy selects; write it as in deployment/web", name)
		}
	}
	return nil
}
