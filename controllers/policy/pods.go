package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/hub"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
)

const (
	// unreachableAfter outlasts the reconnection of a large fleet to a new leader.
	unreachableAfter = 15 * time.Second
	// noCallsAfter is how long both pod and policy exist before a pod with no calls is named.
	noCallsAfter = time.Minute
)

// podCount counts a policy's running pods.
type podCount struct {
	paced, selected int
	// recheckAt is when a pod's silence will have lasted long enough to report, or zero.
	recheckAt time.Time
}

// describePods brings the part of a status that concerns running pods up to date. restart is the
// command that restarts the policy's workloads.
func describePods(now time.Time, status *v1alpha1.RateLimitPolicyStatus, policy *config.Policy, policyCreated time.Time, pods []hub.Pod, restart string) podCount {
	var count podCount
	var unpaced []v1alpha1.UnpacedPod
	diagnoser := &podinfo.Diagnoser{Policy: policy}
	for _, pod := range pods {
		if !running(pod) {
			continue
		}
		count.selected++
		problem, reportFrom := diagnose(pod, diagnoser, policyCreated)
		switch {
		case problem == nil:
			count.paced++
		case now.Before(reportFrom):
			count.paced++
			count.recheckAt = fleet.Earliest(count.recheckAt, reportFrom)
		default:
			entry := v1alpha1.UnpacedPod{Name: pod.ListedName(), Reason: problem.Reason, Message: problem.Message}
			unpaced = append(unpaced, entry)
			if entry.InDoubt() {
				count.paced++
			}
		}
	}
	slices.SortFunc(unpaced, func(a, b v1alpha1.UnpacedPod) int {
		return cmp.Or(cmp.Compare(rank(a.Reason), rank(b.Reason)), cmp.Compare(a.Name, b.Name))
	})
	status.Pods = fmt.Sprintf("%d/%d", count.paced, count.selected)
	status.UnpacedPods = firstOf(unpaced, v1alpha1.MaxUnpacedPods)
	condition := podsCondition(count, unpaced, status.Destinations)
	if slices.ContainsFunc(unpaced, podinfo.CuredByRollout) {
		condition.Message += " (To restart every workload that needs it: " + restart + ")"
	}
	condition.Type = v1alpha1.ConditionPodsPaced
	condition.ObservedGeneration = status.ObservedGeneration
	meta.SetStatusCondition(&status.Conditions, condition)
	return count
}

// running reports whether a pod has neither finished nor been deleted.
func running(pod hub.Pod) bool { return pod.DeletionTimestamp == nil && !podinfo.Finished(pod.Pod) }

// rank puts certain problems before doubts, and the likelier doubt first.
func rank(reason string) int {
	return slices.Index([]string{v1alpha1.ReasonUnreachable, v1alpha1.ReasonNoCalls}, reason)
}

func podsCondition(count podCount, unpaced []v1alpha1.UnpacedPod, destinations []v1alpha1.DestinationStatus) metav1.Condition {
	switch {
	case count.selected == 0:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonNoPods, Message: "podSelector matches no running pod."}
	case len(unpaced) == 0:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonAllPaced, Message: allPacedMessage(destinations)}
	}
	first := unpaced[0]
	condition := metav1.Condition{Status: metav1.ConditionFalse, Reason: first.Reason, Message: "Pod " + first.Name + ": " + first.Message}
	if first.InDoubt() {
		condition.Status = metav1.ConditionUnknown
	}
	if len(unpaced) > 1 {
		condition.Message += fmt.Sprintf(" (And %d more; see status.unpacedPods.)", len(unpaced)-1)
	}
	return condition
}

// allPacedMessage claims no more than the calls that were seen can show.
func allPacedMessage(destinations []v1alpha1.DestinationStatus) string {
	for _, d := range destinations {
		if len(d.NoCallsFrom) > 0 {
			return fmt.Sprintf("Every selected pod is set up for pacing, but destination %s has seen no call from %s; "+
				"see noCallsFrom in status.destinations.", d.Name, d.NoCallsFrom[0])
		}
	}
	return "Every selected pod is paced."
}

// diagnose returns what is wrong with a pod, if anything, and from when that is worth reporting.
func diagnose(pod hub.Pod, diagnoser *podinfo.Diagnoser, policyCreated time.Time) (*podinfo.Problem, time.Time) {
	if problem := knownProblem(pod, diagnoser); problem != nil {
		return problem, time.Time{}
	}
	switch {
	case !pod.SilentSince.IsZero():
		return &podinfo.Problem{Reason: v1alpha1.ReasonUnreachable, Message: unreachableMessage}, pod.SilentSince.Add(unreachableAfter)
	case pod.Connected && !pod.Called:
		since := policyCreated
		if pod.CreationTimestamp.After(since) {
			since = pod.CreationTimestamp.Time
		}
		return &podinfo.Problem{Reason: v1alpha1.ReasonNoCalls, Message: noCallsMessage}, since.Add(noCallsAfter)
	}
	return nil, time.Time{}
}

// knownProblem returns the worst thing that the pod object or the sidecar shows to be wrong, or nil.
func knownProblem(pod hub.Pod, diagnoser *podinfo.Diagnoser) *podinfo.Problem {
	if problem := diagnoser.Diagnose(pod.Pod); problem != nil {
		return problem
	}
	switch {
	case len(pod.CaptureFailures) > 0:
		return captureProblem(pod, pod.CaptureFailures[0])
	case pod.MissingFeature != "":
		return &podinfo.Problem{
			Reason:  v1alpha1.ReasonNeedsRestart,
			Message: fmt.Sprintf("%s %s; %s", podinfo.OldSidecar, pod.MissingFeature, podinfo.Restart(pod.Pod)),
		}
	case len(pod.TLSFallbacks) > 0:
		return &podinfo.Problem{Reason: v1alpha1.ReasonTLSRefused, Message: fallbackMessage(pod, pod.TLSFallbacks[0])}
	}
	return nil
}
