package podinfo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// pullFailures are the kubelet's reasons for a container that waits for its image in vain.
var pullFailures = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable"}

var startFailures = []string{"CrashLoopBackOff", "CreateContainerConfigError", "CreateContainerError", "RunContainerError"}

// NoRoom is the warning that the webhook leaves on a pod that a sidecar would not fit in.
const NoRoom = "a LimitRange's maximum for whole pods leaves no room for the sidecar; " +
	"raise it or lower the app's limits, by 10m of CPU and 32Mi of memory or more"

// Problem says why a pod is not paced.
type Problem struct {
	// Reason is one of the reasons of the PodsPaced condition.
	Reason string
	// Message gives the cause and the cure.
	Message string
}

// CuredByRestart reports whether a new pod is the whole cure, with no other step before it.
func (p *Problem) CuredByRestart() bool {
	lacksSomething := p.Reason == v1alpha1.ReasonNotInjected || p.Reason == v1alpha1.ReasonNeedsRestart
	return lacksSomething && strings.Contains(p.Message, "; "+restartIt)
}

func problem(reason, message string) *Problem { return &Problem{Reason: reason, Message: message} }

// Diagnoser checks the pods that one policy selects. It is not safe for concurrent use.
type Diagnoser struct {
	Policy *config.Policy
	// current is the last record that was found up to date. Replicas share theirs, and reading one is slow.
	current string
}

// Diagnose returns what keeps a pod from being paced, as far as the pod object shows, or nil.
func (d *Diagnoser) Diagnose(pod *corev1.Pod) *Problem {
	if !Injected(pod) {
		if problem := NeverInjected(pod); problem != nil {
			return problem
		}
		if pod.Annotations[WarningsAnnotation] == NoRoom {
			return problem(v1alpha1.ReasonNotInjected, NoRoom+"; then "+Restart(pod))
		}
		return problem(v1alpha1.ReasonNotInjected,
			"the pod has no sidecar, because it was created before the policy or while the webhook was down "+
				"(if new pods have none either, the webhook skips this namespace); "+Restart(pod))
	}
	if problem := down(pod); problem != nil {
		return problem
	}
	text := Value(Sidecar(pod), recordVariable)
	if text == "" || text != d.current {
		if problem := outdated(pod, d.Policy); problem != nil {
			return problem
		}
		d.current = text
	}
	return nil
}

// CannotPull reports whether a container waits for its image in vain. status may be nil.
func CannotPull(status *corev1.ContainerStatus) bool {
	return status != nil && status.State.Waiting != nil && slices.Contains(pullFailures, status.State.Waiting.Reason)
}

// RunFailure returns the kubelet's reason why a container that has its image does not run, or "". status may be nil.
func RunFailure(status *corev1.ContainerStatus) string {
	if status == nil {
		return ""
	}
	waiting, exited := status.State.Waiting, status.State.Terminated
	switch {
	case waiting != nil && slices.Contains(startFailures, waiting.Reason):
		return waiting.Reason
	case exited != nil && exited.ExitCode != 0:
		return cmp.Or(exited.Reason, "Error")
	}
	return ""
}

// down returns what keeps an injected pod's sidecar from running, or nil.
func down(pod *corev1.Pod) *Problem {
	status := SidecarStatus(pod)
	if status == nil || Finished(pod) {
		return nil
	}
	describe := "kubectl -n " + pod.Namespace + " describe pod " + pod.Name
	if CannotPull(status) {
		return problem(v1alpha1.ReasonImagePull, fmt.Sprintf(
			"the pod cannot pull the sidecar's image %s (%s); push the image, or copy its pull secret into this namespace. "+
				"The registry's answer is in: %s", Sidecar(pod).Image, status.State.Waiting.Reason, describe))
	}
	if reason := RunFailure(status); reason != "" {
		return problem(v1alpha1.ReasonSidecarDown, fmt.Sprintf("the sidecar is not running (%s), so the calls that pass through it fail; see why: %s", reason, describe))
	}
	return nil
}

// NeverInjected returns why no pod like this one gets a sidecar, however often it is replaced, or nil.
func NeverInjected(pod *corev1.Pod) *Problem {
	if pod.Namespace == metav1.NamespaceSystem {
		return problem(v1alpha1.ReasonNotInjected, "pods in kube-system never get a sidecar; move the workload to another namespace")
	}
	return Obstacle(pod)
}

// Obstacle returns what keeps a pod from taking a sidecar, or nil.
func Obstacle(pod *corev1.Pod) *Problem {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	switch {
	case Declined(pod):
		return problem(v1alpha1.ReasonOptedOut,
			"the pod has the annotation "+InjectAnnotation+`: "false"; remove it from the pod's template, or leave the pod out of podSelector`)
	case pod.Spec.HostNetwork:
		return problem(v1alpha1.ReasonHostNetwork,
			"the pod is on the node's network, where a sidecar's ports would be open to others; remove hostNetwork, or leave the pod out of podSelector")
	case windows(pod):
		return problem(v1alpha1.ReasonWindows, "the sidecar runs only on Linux, not in a Windows pod; leave the pod out of podSelector")
	case static:
		return problem(v1alpha1.ReasonNotInjected, "a static pod cannot be given a sidecar; run it from a DaemonSet, or leave it out of podSelector")
	case !Injected(pod) && nameTaken(pod):
		return problem(v1alpha1.ReasonNotInjected,
			"the pod has a container or volume of its own whose name starts with "+SidecarName+"; rename it")
	case allExcluded(pod):
		return problem(v1alpha1.ReasonOptedOut,
			"the annotation "+ExcludeAnnotation+" names every container; shorten it, or leave the pod out of podSelector")
	}
	return nil
}

func allExcluded(pod *corev1.Pod) bool {
	routed := func(app *corev1.Container) bool { return Routed(pod, app.Name) }
	return len(Excluded(pod)) > 0 && !slices.ContainsFunc(Apps(pod), routed)
}

func windows(pod *corev1.Pod) bool {
	return pod.Spec.OS != nil && pod.Spec.OS.Name == corev1.Windows || pod.Spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows)
}

func nameTaken(pod *corev1.Pod) bool {
	return len(Apps(pod)) < len(pod.Spec.InitContainers)+len(pod.Spec.Containers) || slices.ContainsFunc(pod.Spec.Volumes, ownVolume)
}

func ownVolume(volume corev1.Volume) bool {
	return slices.Contains([]string{InputVolume, StateVolume, ToolsVolume, TrustVolume, HostsVolume}, volume.Name)
}
