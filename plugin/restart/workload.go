package restart

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// restartedAt is the annotation by which `kubectl rollout restart` changes a pod template.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

// workload is what Deployments, StatefulSets and DaemonSets have in common.
type workload struct {
	kind     string
	meta     metav1.ObjectMeta
	selector *metav1.LabelSelector
	template corev1.PodTemplateSpec
	// claims are a StatefulSet's volumes that its template does not list.
	claims []corev1.PersistentVolumeClaim

	paused, onDelete, recreates bool
	partition                   int32

	// observed is the generation that the rest of the status describes.
	observed int64
	// These count pods. An updated pod is one that was made from the latest template.
	wanted, existing, updated, available int32
	// stalled is set once a Deployment has passed its progress deadline.
	stalled bool
}

// readWorkload reads a workload by a name such as Deployment/web.
func readWorkload(ctx context.Context, kube kubernetes.Interface, namespace, kindAndName string) (*workload, error) {
	kind, name, _ := strings.Cut(kindAndName, "/")
	object, err := kube.AppsV1().RESTClient().Get().Namespace(namespace).Resource(resourceOf(kind)).Name(name).Do(ctx).Get()
	if err != nil {
		return nil, err
	}
	switch object := object.(type) {
	case *appsv1.Deployment:
		return fromDeployment(object), nil
	case *appsv1.StatefulSet:
		return fromStatefulSet(object), nil
	case *appsv1.DaemonSet:
		return fromDaemonSet(object), nil
	default:
		return nil, fmt.Errorf("%s cannot be restarted", kindAndName)
	}
}

func resourceOf(kind string) string { return strings.ToLower(kind) + "s" }

func fromDeployment(d *appsv1.Deployment) *workload {
	w := &workload{
		kind: "Deployment", meta: d.ObjectMeta, selector: d.Spec.Selector, template: d.Spec.Template,
		paused:    d.Spec.Paused,
		recreates: d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType,
		observed:  d.Status.ObservedGeneration,
		wanted:    *d.Spec.Replicas,
		existing:  d.Status.Replicas,
		updated:   d.Status.UpdatedReplicas,
		available: d.Status.AvailableReplicas,
	}
	for _, condition := range d.Status.Conditions {
		if condition.Type == appsv1.DeploymentProgressing {
			w.stalled = condition.Reason == "ProgressDeadlineExceeded"
		}
	}
	return w
}

func fromStatefulSet(s *appsv1.StatefulSet) *workload {
	w := &workload{
		kind: "StatefulSet", meta: s.ObjectMeta, selector: s.Spec.Selector, template: s.Spec.Template,
		claims:    s.Spec.VolumeClaimTemplates,
		onDelete:  s.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType,
		observed:  s.Status.ObservedGeneration,
		wanted:    *s.Spec.Replicas,
		existing:  s.Status.Replicas,
		updated:   s.Status.UpdatedReplicas,
		available: s.Status.AvailableReplicas,
	}
	if rolling := s.Spec.UpdateStrategy.RollingUpdate; rolling != nil && rolling.Partition != nil {
		w.partition = *rolling.Partition
	}
	return w
}

func fromDaemonSet(d *appsv1.DaemonSet) *workload {
	return &workload{
		kind: "DaemonSet", meta: d.ObjectMeta, selector: d.Spec.Selector, template: d.Spec.Template,
		onDelete:  d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType,
		observed:  d.Status.ObservedGeneration,
		wanted:    d.Status.DesiredNumberScheduled,
		existing:  d.Status.CurrentNumberScheduled,
		updated:   d.Status.UpdatedNumberScheduled,
		available: d.Status.NumberAvailable,
	}
}

func (w *workload) name() string { return w.kind + "/" + w.meta.Name }

// kubectl returns a command about the workload.
func (w *workload) kubectl(verb string) string {
	return fmt.Sprintf("kubectl -n %s %s %s", w.meta.Namespace, verb, strings.ToLower(w.name()))
}

// seen reports whether the workload's status describes its present spec.
func (w *workload) seen() bool { return w.observed >= w.meta.Generation }

// rolledOut reports whether all pods are of the latest template, and available.
func (w *workload) rolledOut() bool {
	return w.seen() && w.updated >= w.existing && w.updated >= w.wanted && w.available >= w.wanted
}

// hindrance says why the workload is not to be restarted and what to do, or is empty. pod is one
// that needs to be replaced.
func (w *workload) hindrance(pod *corev1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(&w.meta)
	switch {
	case w.meta.DeletionTimestamp != nil:
		return "it is being deleted"
	case owner != nil:
		return fmt.Sprintf("%s/%s manages it, and may undo a restart; restart it through that owner or, if it is safe, %s",
			owner.Kind, owner.Name, podinfo.Restart(pod))
	case w.paused:
		return "it is paused; resume it, and run this command again: " + w.kubectl("rollout resume")
	case w.onDelete:
		return fmt.Sprintf("its update strategy is OnDelete; delete its pods one by one, as in: kubectl -n %s delete pod %s", pod.Namespace, pod.Name)
	case w.partition > 0:
		return fmt.Sprintf("its rolling update is held at partition %d; lower that to 0, and run this command again", w.partition)
	case w.recreates:
		return "its strategy is Recreate, so a restart stops all of its pods at once; once that is safe, " + podinfo.Restart(pod)
	}
	return ""
}

// restart changes the pod template as `kubectl rollout restart` does.
func (w *workload) restart(ctx context.Context, kube kubernetes.Interface, dryRun []string) error {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`, restartedAt, time.Now().Format(time.RFC3339Nano))
	options := &metav1.PatchOptions{DryRun: dryRun, FieldManager: "kubectl-pacer"}
	return kube.AppsV1().RESTClient().Patch(types.StrategicMergePatchType).
		Namespace(w.meta.Namespace).Resource(resourceOf(w.kind)).Name(w.meta.Name).
		VersionedParams(options, scheme.ParameterCodec).Body(patch).Do(ctx).Error()
}

// newPod returns the pod that the workload's controller would make in place of an old one.
func (w *workload) newPod(old *corev1.Pod) *corev1.Pod {
	template := w.template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = old.Namespace
	pod.Name = ""
	pod.GenerateName = old.GenerateName
	// Some clusters refuse a pod with no owner. To block the owner's deletion would take a further right.
	owner := metav1.GetControllerOf(old)
	owner.BlockOwnerDeletion = nil
	pod.OwnerReferences = []metav1.OwnerReference{*owner}
	for _, label := range []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel} {
		if value, ok := old.Labels[label]; ok {
			metav1.SetMetaDataLabel(&pod.ObjectMeta, label, value)
		}
	}
	for _, claim := range w.claims {
		// A claim replaces a volume of the same name.
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == claim.Name })
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + old.Name}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
	}
	return pod
}
