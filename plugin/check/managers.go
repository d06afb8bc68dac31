package check

import (
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

const (
	// renewalPatience is how long a lease is watched. A leader renews it every second.
	renewalPatience = 5 * time.Second
	renewalPoll     = 100 * time.Millisecond
)

// managers are the pods of an installation that are meant to run.
type managers struct {
	pods []corev1.Pod
	err  error
}

func (c *checker) readManagers(ctx context.Context, in *installation) managers {
	selector := metav1.FormatLabelSelector(in.deployment.Spec.Selector)
	list, err := c.kube.CoreV1().Pods(in.namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return managers{err: err}
	}
	return managers{pods: slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil || podinfo.Finished(&pod) })}
}

// noManagers is the one result for a webhook whose Deployment was not found.
func (in *installation) noManagers() Result {
	if in.deploymentErr != nil {
		return unreadable(in.deploymentErr, "list deployments in namespace "+in.namespace)
	}
	r := result(Failed, "The webhook %s is registered, but no Deployment runs a manager with --name=%s. "+
		"If the webhook is left over from an old installation, delete it.", in.name, in.name)
	return r.cure(in.reapply())
}

func checkManagers(in *installation, m managers) Result {
	wanted := int(*in.deployment.Spec.Replicas)
	if wanted == 0 {
		return result(Failed, "The Deployment is scaled to zero.").cure("Start the managers:", in.kubectl("scale deployment/"+in.deployment.Name+" --replicas=2"))
	}
	if m.err != nil {
		return unreadable(m.err, "list pods in namespace "+in.namespace)
	}
	unready := slices.DeleteFunc(slices.Clone(m.pods), func(pod corev1.Pod) bool { return podinfo.Ready(&pod) })
	ready := len(m.pods) - len(unready)
	r := result(OK, "%d of %d managers are ready.", ready, max(wanted, len(m.pods)))
	if len(unready) == 0 && ready >= wanted {
		return r
	}
	r.Outcome = Warning
	if ready == 0 {
		r.Outcome = Failed
	}
	if len(unready) == 0 {
		r.Message += whyNoPods(in.deployment)
		return r.cure("See why the Deployment has too few pods:", in.kubectl("describe deployment/"+in.deployment.Name))
	}
	return explainUnready(r, in, &unready[0])
}

func whyNoPods(deployment *appsv1.Deployment) string {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			return " " + condition.Message
		}
	}
	return ""
}

// explainUnready adds the cause and the cure for one manager. It quotes no log, which only its reader should judge fit to share.
func explainUnready(r Result, in *installation, pod *corev1.Pod) Result {
	r.Message += " Pod " + pod.Name
	describe := in.kubectl("describe pod " + pod.Name)
	status := managerStatus(pod)
	switch {
	case pod.Spec.NodeName == "":
		r.Message += " has no node."
		return r.cure("Make room for it, or change nodeSelector and tolerations. The scheduler's reason is in:", describe)
	case podinfo.CannotPull(&status):
		r.Message += " cannot pull " + status.Image + " (" + status.State.Waiting.Reason + ")."
		return r.cure("Push the image, or correct image.repository, image.tag and image.pullSecrets. The registry's answer is in:", describe)
	case status.State.Running != nil:
		r.Message += " runs, but is not ready."
		return r.cure("A manager is ready once it has read the policies and the webhook trusts its certificate. See what it waits for:", in.kubectl("logs "+pod.Name))
	case status.RestartCount > 0 || status.State.Terminated != nil:
		r.Message += " keeps exiting."
		return r.cure("Its last state has the error:", describe)
	default:
		r.Message += " has not started."
		return r.cure("Its events say what it waits for, such as a missing Secret:", describe)
	}
}

func managerStatus(pod *corev1.Pod) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == managerContainer {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// checkLeader waits to see the lease renewed, since this machine's clock may not agree with the
// cluster's. It also returns the time on the leader's clock, which is zero if there is no leader.
func (c *checker) checkLeader(ctx context.Context, in *installation, m managers) (Result, time.Time) {
	const effect = "Sidecars go on at their last shares, and edits to policies do not apply."
	if m.err == nil && len(m.pods) == 0 {
		return result(Failed, "No manager runs, so none leads. "+effect), time.Time{}
	}
	var first *coordinationv1.LeaseSpec
	for deadline := time.Now().Add(renewalPatience); time.Now().Before(deadline); time.Sleep(renewalPoll) {
		lease, err := c.kube.CoordinationV1().Leases(in.namespace).Get(ctx, in.name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return unreadable(err, "get the lease "+in.String()), time.Time{}
		}
		holder, _, _ := strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
		if first == nil {
			first = &lease.Spec
		} else if holder != "" && !lease.Spec.RenewTime.Equal(first.RenewTime) {
			return result(OK, "%s leads, and renews its lease.", holder), lease.Spec.RenewTime.Time
		}
	}
	return result(Failed, "No manager has renewed the lease in %v, so none leads. "+effect, renewalPatience).
		cure("After a crash, another takes over within 10s. If none does, see why:", in.logs()), time.Time{}
}
