package explain

import (
	"slices"
	"strings"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/plugin/status"
)

// checkPolicy finds what keeps one policy from pacing the pod.
func (q *inquiry) checkPolicy(policy *config.Policy) {
	stored := q.stored[policy.Name]
	if why := status.NotInForce(stored); why != "" {
		q.problem(policy.Name, reasonNotInForce, why)
	}
	if policy.Observe {
		q.problem(policy.Name, reasonObserve, "the policy only observes, and delays nothing; to enforce it: "+
			q.command("patch", policy.Name)+` --type merge -p '{"spec":{"mode":"Enforce"}}'`)
	}
	if problem := q.diagnose(policy); problem != nil {
		q.problem(policy.Name, problem.Reason, problem.Message)
		if problem.CuredByRestart() && podinfo.Rolls(q.pod) {
			q.note("to restart every workload that needs it: %s", podinfo.RestartCommand(q.Namespace, policy.Name))
		}
		return
	}
	q.checkUnpacedPods(stored)
	q.checkRefusals(stored)
}

// diagnose returns what the pod object shows to be wrong, or to have gone wrong, or nil.
func (q *inquiry) diagnose(policy *config.Policy) *podinfo.Problem {
	if q.isTemplate() {
		// It has yet to meet the webhook, so it is no fault that it lacks a sidecar.
		return podinfo.NeverInjected(q.pod)
	}
	diagnoser := podinfo.Diagnoser{Policy: policy}
	problem := diagnoser.Diagnose(q.pod)
	if !podinfo.Finished(q.pod) {
		return problem
	}
	if problem == nil {
		return q.pastFailure()
	}
	// A restart cures nothing for a pod that has ended.
	cause := strings.TrimSuffix(problem.Message, podinfo.Restart(q.pod))
	problem.Message = strings.TrimSuffix(strings.TrimSuffix(cause, "then "), "; ")
	return problem
}

// checkVersion notes a sidecar that is not the one that new pods get. It paces all the same.
func (q *inquiry) checkVersion() {
	if podinfo.Finished(q.pod) {
		return
	}
	for _, d := range q.Destinations {
		sidecars := q.stored[d.Policy].Status.Sidecars
		if remark := podinfo.VersionRemark(q.pod, sidecars, d.Policy); remark != "" {
			q.SidecarOutdated = podinfo.AgeOf(q.SidecarVersion, sidecars.Version).Outdated()
			q.note("%s", remark)
			return
		}
	}
}

// checkUnpacedPods adds what the manager alone knows, from what the pod's sidecar says.
func (q *inquiry) checkUnpacedPods(policy *v1alpha1.RateLimitPolicy) {
	if podinfo.Finished(q.pod) || q.isTemplate() {
		return
	}
	name := compile.Name(policy)
	unpaced := policy.Status.UnpacedPods
	i := slices.IndexFunc(unpaced, func(p v1alpha1.UnpacedPod) bool { return p.Name == q.asListed(name, q.Pod) })
	if i < 0 {
		if len(unpaced) >= v1alpha1.MaxUnpacedPods {
			q.note("policy %s lists only its first %d unpaced pods, so a fault inside this pod's sidecar would not show here; see: %s",
				name, v1alpha1.MaxUnpacedPods, q.kubectl("logs "+q.Pod+" -c "+podinfo.SidecarName))
		}
		return
	}
	entry := unpaced[i]
	switch {
	case !podinfo.FromSidecar(entry):
		// The pod shows otherwise by now, or that was an earlier pod of the same name.
	case entry.InDoubt():
		q.podInDoubt = true
		q.doubt(name, entry.Reason, entry.Message)
	case q.aboutAnotherHost(entry):
		q.note("%s", entry.Message)
	default:
		q.problem(name, entry.Reason, entry.Message)
	}
}

// aboutAnotherHost reports whether an entry concerns one host, and the question another.
func (q *inquiry) aboutAnotherHost(entry v1alpha1.UnpacedPod) bool {
	if q.call == nil || entry.Reason == v1alpha1.ReasonNeedsRestart {
		return false
	}
	return !slices.ContainsFunc(strings.Fields(entry.Message), func(word string) bool {
		host, err := config.ParseHost(word)
		return err == nil && host.Name == q.call.host
	})
}

// checkRefusals adds the remembered refusals that hold for the pod. They are all that status keeps
// of a pod that has ended.
func (q *inquiry) checkRefusals(policy *v1alpha1.RateLimitPolicy) {
	name := compile.Name(policy)
	if slices.ContainsFunc(q.Problems, func(p Problem) bool { return p.Policy == name && p.Reason == v1alpha1.ReasonTLSRefused }) {
		return
	}
	for _, refusal := range policy.Status.TLSRefusals {
		asked := q.call == nil || q.call.host == refusal.Host
		olderPod := q.pod.CreationTimestamp.Before(&refusal.PodCreated)
		if asked && !olderPod && len(podinfo.Refusing(q.pod, &refusal)) > 0 {
			q.problem(name, v1alpha1.ReasonTLSRefused, refusal.Message)
		}
	}
}
