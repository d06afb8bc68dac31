package podinfo

import (
	"cmp"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// scheduledJob matches the name that a CronJob gives its Jobs: its own, and the minutes since 1970.
// Those have been above 25 million since 2017, which tells them from a date such as 20270115.
var scheduledJob = regexp.MustCompile(`^(.+)-(2[5-9]|[3-9][0-9])[0-9]{6}$`)

// These parts of a cure are written by Restart, and recognised in status.
const (
	restartIt      = "restart it: "
	rolloutRestart = " rollout restart "
)

// Workload names the pod's top owner, as in Deployment/web or CronJob/report. A pod with no owner
// is a workload of its own, or of all the pods whose names are generated alike.
//
// It goes by the names that Kubernetes gives to ReplicaSets and Jobs, so it needs no right to read
// them, and it works on a pod that is still being admitted.
func Workload(pod *corev1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return "Pod/" + cmp.Or(pod.GenerateName, pod.Name)
	}
	switch owner.Kind {
	case "ReplicaSet":
		hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		if deployment, ok := strings.CutSuffix(owner.Name, "-"+hash); ok {
			return "Deployment/" + deployment
		}
	case "Job":
		if match := scheduledJob.FindStringSubmatch(owner.Name); match != nil {
			return "CronJob/" + match[1]
		}
	}
	return owner.Kind + "/" + owner.Name
}

// Rolls reports whether the pod belongs to a Deployment, a StatefulSet or a DaemonSet, which can
// replace their pods a few at a time.
func Rolls(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.APIVersion != appsv1.SchemeGroupVersion.String() {
		return false
	}
	kind, _, _ := strings.Cut(Workload(pod), "/")
	return kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet"
}

// Restart says how to replace a pod with a new one.
func Restart(pod *corev1.Pod) string {
	kubectl := "kubectl -n " + pod.Namespace
	switch {
	case metav1.GetControllerOfNoCopy(pod) == nil:
		return "delete it and create it again from its manifest: " + kubectl + " delete pod " + pod.Name
	case InJob(pod):
		// Deleting the pod would lose its work, and would count against the Job's backoffLimit.
		return "run its Job again, which makes a new pod"
	case Rolls(pod):
		return restartIt + kubectl + rolloutRestart + strings.ToLower(Workload(pod))
	default:
		return restartIt + kubectl + " delete pod " + pod.Name
	}
}

// RestartCommand returns the command that restarts every workload of a policy that needs it. policy
// is the policy's name in the compiled form.
func RestartCommand(namespace, policy string) string {
	if strings.HasPrefix(policy, config.ClusterPrefix) {
		return "kubectl pacer restart " + policy
	}
	return "kubectl pacer restart -n " + namespace + " " + policy
}
