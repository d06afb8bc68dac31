package restart

import (
	"context"
	"fmt"
	"io"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// managersWait bounds the wait for the managers, since one on a lost node may never be seen to stop.
const managersWait = time.Minute

// AwaitManagers waits while the managers are being replaced. An old manager goes on injecting its
// sidecar for some seconds after `helm upgrade --wait` has returned, so old pods would seem up to
// date. It does not wait if the user may not see the managers.
func AwaitManagers(ctx context.Context, kube kubernetes.Interface, progress io.Writer) {
	settled := func(ctx context.Context) (bool, error) {
		managers, err := kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: podinfo.ManagerSelector, ResourceVersion: "0"})
		return err == nil && !beingReplaced(managers.Items), err
	}
	if done, err := settled(ctx); done || err != nil {
		return
	}
	fmt.Fprintln(progress, "Waiting for the old managers to stop, since they still give new pods their sidecar.")
	if wait.PollUntilContextTimeout(ctx, lookEvery, managersWait, false, settled) != nil {
		fmt.Fprintln(progress, "Warning: the managers may still be changing; run this command again when they have settled.")
	}
}

// beingReplaced reports whether a manager is stopping, or one installation runs managers of two templates.
func beingReplaced(managers []corev1.Pod) bool {
	templates := map[string]string{}
	for i := range managers {
		pod := &managers[i]
		if podinfo.Finished(pod) {
			continue
		}
		installation := pod.Namespace + "/" + podinfo.Workload(pod)
		template := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		if other, found := templates[installation]; pod.DeletionTimestamp != nil || found && other != template {
			return true
		}
		templates[installation] = template
	}
	return false
}
