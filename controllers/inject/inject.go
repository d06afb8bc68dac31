// Package inject gives pods their sidecar.
//
// Pod is a pure function that only ever adds: a variable is overridden by a later entry of the same
// name. Run on its own result it changes nothing, and it covers containers added in between.
package inject

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// Options are the settings that all sidecars share.
type Options struct {
	Image string
	// Version is the image's version, and a valid label value.
	Version     string
	PullPolicy  corev1.PullPolicy
	PullSecrets []string
	// Resources size the sidecar, unless a pod's annotations or its namespace call for other values.
	Resources corev1.ResourceRequirements
	// ManagerAddress is the host and port of the manager's stream.
	ManagerAddress string
	// ManagerCA returns the PEM certificate that sidecars check the manager against.
	ManagerCA func() string
	LogCalls  bool
	// ClusterPolicies is set if this release serves ClusterRateLimitPolicies.
	ClusterPolicies bool
}

// Namespace is what a pod's namespace asks of it.
type Namespace struct {
	// Policies are those that select the pod.
	Policies    []config.Policy
	LimitRanges []corev1.LimitRange
	Quotas      []corev1.ResourceQuota
}

// injection is one pod on its way through Pod.
type injection struct {
	pod       *corev1.Pod
	options   Options
	settings  settings
	record    podinfo.Record
	resources corev1.ResourceRequirements
}

// Pod returns a copy of the pod with a sidecar, or the pod without one if it wants none or cannot take
// one, and warnings for whoever creates it.
func Pod(pod *corev1.Pod, namespace Namespace, options Options) (*corev1.Pod, []string) {
	settings, warnings := readSettings(pod)
	if len(namespace.Policies) == 0 && !settings.forced && !podinfo.Injected(pod) {
		return pod, warnings
	}
	// A copy of a pod may have a sidecar of version 0.1, which lacks the volumes and flags that a pass would use.
	if podinfo.Injected(pod) && !podinfo.ReadRecord(pod).HostsFiles {
		return pod, warnings
	}
	if problem := podinfo.Obstacle(pod); problem != nil {
		if problem.Reason != v1alpha1.ReasonOptedOut {
			warnings = append(warnings, "not paced: "+problem.Message)
		}
		return pod, warnings
	}

	in := injection{pod: pod.DeepCopy(), options: options, settings: settings}
	if !podinfo.Injected(pod) && !fits(pod, namespace.LimitRanges) {
		// The note is for podinfo.Diagnoser, which sees only the pod.
		in.annotate(podinfo.WarningsAnnotation, podinfo.NoRoom)
		return in.pod, append(warnings, "not paced: "+podinfo.NoRoom)
	}
	if podinfo.Injected(pod) {
		// The first pass's choices stand, so that its variables can be told from the app's.
		in.record, in.resources = podinfo.ReadRecord(pod), podinfo.Sidecar(pod).Resources
	} else {
		in.record = in.plan(namespace.Policies)
		in.resources = sidecarResources(pod, namespace, options.Resources, settings.resources)
		in.addSidecar()
		in.startCapture(namespace.Policies)
	}
	in.reserveAppPorts()
	in.routeApps()
	if len(warnings) > 0 {
		// The pods of a Deployment or Job are created by a controller, which shows no one its warnings.
		in.annotate(podinfo.WarningsAnnotation, strings.Join(warnings, "\n"))
	}
	return in.pod, warnings
}

func initIndex(pod *corev1.Pod, name string) int {
	return slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == name })
}

func (in *injection) annotate(key, value string) {
	if in.pod.Annotations == nil {
		in.pod.Annotations = map[string]string{}
	}
	in.pod.Annotations[key] = value
}

// option formats one flag of the pacer program.
func option[T string | int](name string, value T) string { return fmt.Sprintf("--%s=%v", name, value) }
