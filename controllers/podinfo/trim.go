package podinfo

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Trim returns the part of a pod that is worth caching: its identity, labels, times and phase, and
// what the manager reads of it through this package. The result shares memory with the pod.
func Trim(pod *corev1.Pod) *corev1.Pod {
	trimmed := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:              pod.Name,
			GenerateName:      pod.GenerateName,
			Namespace:         pod.Namespace,
			UID:               pod.UID,
			ResourceVersion:   pod.ResourceVersion,
			Labels:            pod.Labels,
			CreationTimestamp: pod.CreationTimestamp,
			DeletionTimestamp: pod.DeletionTimestamp,
			OwnerReferences:   pod.OwnerReferences,
		},
		Status: corev1.PodStatus{Phase: pod.Status.Phase},
	}
	if status := SidecarStatus(pod); status != nil {
		trimmed.Status.InitContainerStatuses = []corev1.ContainerStatus{*status}
	}
	if container := Sidecar(pod); container != nil {
		trimmed.Spec.InitContainers = []corev1.Container{{
			Name:          container.Name,
			Image:         container.Image,
			RestartPolicy: container.RestartPolicy,
			Env:           only(container.Env, isNote),
		}}
		// A refusal of the sidecar's certificate is remembered by image and trust-files.
		trimmed.Annotations = annotationsOf(pod, TrustFilesAnnotation)
		for _, app := range Apps(pod) {
			trimmed.Spec.Containers = append(trimmed.Spec.Containers, corev1.Container{Name: app.Name, Image: app.Image})
		}
		return trimmed
	}

	trimmed.Spec.HostNetwork = pod.Spec.HostNetwork
	if windows(pod) {
		trimmed.Spec.OS = &corev1.PodOS{Name: corev1.Windows}
	}
	trimmed.Spec.Volumes = only(pod.Spec.Volumes, ownVolume)
	trimmed.Annotations = annotationsOf(pod, InjectAnnotation, ExcludeAnnotation, WarningsAnnotation, corev1.MirrorPodAnnotationKey)
	// Most pods of a cluster have no sidecar, so their containers are kept only where names matter.
	if _, ok := pod.Annotations[ExcludeAnnotation]; ok || nameTaken(pod) {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			trimmed.Spec.Containers = append(trimmed.Spec.Containers, corev1.Container{Name: container.Name})
		}
	}
	return trimmed
}

// annotationsOf copies some of a pod's annotations. It returns nil if the pod has none of them.
func annotationsOf(pod *corev1.Pod, keys ...string) map[string]string {
	var kept map[string]string
	for _, key := range keys {
		if value, ok := pod.Annotations[key]; ok {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

// only copies the wanted entries, so that the rest of the list can be freed.
func only[T corev1.EnvVar | corev1.Volume](list []T, wanted func(T) bool) (kept []T) {
	for _, entry := range list {
		if wanted(entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}
