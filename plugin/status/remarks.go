package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// shownEntries is how many pods, refusals or workloads of one policy are named in a list of several policies.
const shownEntries = 3

const listManagers = "kubectl get pods -A -l " + podinfo.ManagerSelector

// NotInForce says why a policy has no effect, or is empty.
func NotInForce(p *v1alpha1.RateLimitPolicy) string {
	ready := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case p.DeletionTimestamp != nil:
		return "the policy has been deleted, and stays listed only for its finalizers: " + strings.Join(p.Finalizers, ", ")
	case ready == nil && p.IsCluster():
		return "no manager has seen the policy; check that one runs, and that its release has clusterPolicies set: " + listManagers
	case ready == nil:
		return "the manager has not seen the policy; check that it runs and watches this namespace: " + listManagers
	case ready.Reason == v1alpha1.ReasonNoStore:
		return "" // It paces all the same.
	case ready.Status != metav1.ConditionTrue:
		return fmt.Sprintf("the policy is not in force (%s): %s", ready.Reason, ready.Message)
	default:
		return ""
	}
}

// remarksOn lists what needs a person's attention. inFull adds the totals, and cuts no list short.
func remarksOn(now time.Time, p *v1alpha1.RateLimitPolicy, inFull bool) []string {
	remarks := policyRemarks(p)
	onPods := podRemarks(&p.Status)
	if len(onPods) > shownEntries && !inFull {
		onPods = append(onPods[:shownEntries], "more pods are listed by: kubectl pacer status "+arguments(p))
	}
	remarks = append(remarks, onPods...)
	remarks = append(remarks, restartRemarks(p)...)
	for _, d := range p.Status.Destinations {
		for _, remark := range slices.Concat(limitRemarks(now, &d), destinationRemarks(&d, inFull)) {
			remarks = append(remarks, d.Name+": "+remark)
		}
	}
	return remarks
}

// arguments returns what names a policy on the plugin's command line.
func arguments(p *v1alpha1.RateLimitPolicy) string {
	if p.IsCluster() {
		return compile.Name(p)
	}
	return "-n " + p.Namespace + " " + p.Name
}

func policyRemarks(p *v1alpha1.RateLimitPolicy) []string {
	var remarks []string
	if why := NotInForce(p); why != "" {
		remarks = append(remarks, why)
	} else if p.Status.ObservedGeneration < p.Generation {
		remarks = append(remarks, "the manager has not yet seen the latest edit")
	}
	if ready := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Reason == v1alpha1.ReasonNoStore {
		remarks = append(remarks, ready.Message)
	}
	if p.Spec.Mode == "Observe" {
		remarks = append(remarks, "mode is Observe, so nothing is delayed or retried")
	}
	if paced := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionPodsPaced); paced != nil && paced.Reason == v1alpha1.ReasonNoPods {
		remarks = append(remarks, "podSelector matches no running pod")
	}
	return remarks
}

func podRemarks(status *v1alpha1.RateLimitPolicyStatus) []string {
	var remarks []string
	said := map[string]bool{}
	for _, pod := range status.UnpacedPods {
		verb := "is not"
		if pod.InDoubt() {
			verb = "may not be"
		}
		remarks = append(remarks, fmt.Sprintf("pod %s %s paced: %s", pod.Name, verb, pod.Message))
		said[pod.Message] = true
	}
	for _, refusal := range status.TLSRefusals {
		if !said[refusal.Message] {
			remarks = append(remarks, fmt.Sprintf("%s with image %s: %s", refusal.Workload, refusal.Image, refusal.Message))
		}
	}
	return remarks
}

// restartRemarks says which sidecars are of another version, and how to restart all that need it.
func restartRemarks(p *v1alpha1.RateLimitPolicy) []string {
	var remarks []string
	if slices.ContainsFunc(p.Status.UnpacedPods, podinfo.CuredByRollout) {
		remarks = append(remarks, "to restart every workload that needs it: "+podinfo.RestartCommand(p.Namespace, compile.Name(p)))
	}
	if sidecars := p.Status.Sidecars; sidecars != nil && sidecars.Message != "" {
		remarks = append(remarks, sidecars.Message)
	}
	return remarks
}

func destinationRemarks(d *v1alpha1.DestinationStatus, inFull bool) []string {
	var remarks []string
	if d.Message != "" {
		remarks = append(remarks, d.Message)
	}
	remarks = append(remarks, globalRemarks(d.Global)...)
	if silent := d.NoCallsFrom; len(silent) > shownEntries && !inFull {
		remarks = append(remarks, "no call has been seen from "+strings.Join(silent[:shownEntries], ", ")+" and others")
	} else if len(silent) > 0 {
		remarks = append(remarks, "no call has been seen from "+strings.Join(silent, ", "))
	}
	if d.Unmatched > 0 {
		remarks = append(remarks, fmt.Sprintf("%d calls matched no path, and went unpaced", d.Unmatched))
	}
	if !inFull {
		return remarks
	}
	if d.Calls+d.Shed > 0 {
		remarks = append(remarks, fmt.Sprintf("%d calls sent, %d of them retries; %d refused by the pacer", d.Calls, d.Retries, d.Shed))
	}
	if last := d.LastThrottle; last != nil {
		remarks = append(remarks, fmt.Sprintf("last throttled at %s (%s)", last.Time.UTC().Format(time.RFC3339), last.Reason))
	}
	return remarks
}
