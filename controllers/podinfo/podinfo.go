// Package podinfo reads a pod object: whether it has a sidecar, what the webhook gave it, and what
// keeps it from being paced. It never changes a pod. The webhook, the controllers and the plugin
// share it, so that they all say the same of a pod.
package podinfo

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// SidecarName is the name of the sidecar's container. The names of all else that is injected
	// start with it.
	SidecarName = "egress-pacer"
	// HelperPrefix starts the name of each init container that prepares one app.
	HelperPrefix = SidecarName + "-trust-"
	// ManagerSelector selects the managers of every installation.
	ManagerSelector = "app.kubernetes.io/name=egress-pacer"
)

// The volumes that the webhook adds.
const (
	InputVolume = SidecarName + "-input"
	StateVolume = SidecarName + "-state"
	ToolsVolume = SidecarName + "-tools"
	TrustVolume = SidecarName + "-trust"
	HostsVolume = SidecarName + "-hosts"
)

// Injected reports whether the pod has a sidecar.
func Injected(pod *corev1.Pod) bool { return Sidecar(pod) != nil }

// Finished reports whether a pod will never run again.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Ready reports whether a pod is ready. It needs a whole pod, since Trim drops the conditions.
func Ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

// Sidecar returns the pod's sidecar, or nil if it has none.
func Sidecar(pod *corev1.Pod) *corev1.Container {
	for i := range pod.Spec.InitContainers {
		container := &pod.Spec.InitContainers[i]
		if container.Name == SidecarName && container.RestartPolicy != nil {
			return container
		}
	}
	return nil
}

// SidecarStatus returns the status of the pod's sidecar, or nil if it has none yet.
func SidecarStatus(pod *corev1.Pod) *corev1.ContainerStatus {
	for i := range pod.Status.InitContainerStatuses {
		if status := &pod.Status.InitContainerStatuses[i]; status.Name == SidecarName {
			return status
		}
	}
	return nil
}

// Apps returns the pod's own containers, init containers first.
func Apps(pod *corev1.Pod) []*corev1.Container {
	var apps []*corev1.Container
	for _, list := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			if list[i].Name != SidecarName && !strings.HasPrefix(list[i].Name, HelperPrefix) {
				apps = append(apps, &list[i])
			}
		}
	}
	return apps
}

// Variable returns the last entry for a name, which is the one that counts, or nil.
func Variable(env []corev1.EnvVar, name string) *corev1.EnvVar {
	for i := range slices.Backward(env) {
		if env[i].Name == name {
			return &env[i]
		}
	}
	return nil
}

// Value returns the value that a container's spec spells out for a variable, if any.
func Value(container *corev1.Container, name string) string {
	if variable := Variable(container.Env, name); variable != nil {
		return variable.Value
	}
	return ""
}
