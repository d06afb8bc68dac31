package check

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

// listedImages is how many images a kubelet reports by default. A node that lists so many may hold more.
const listedImages = 50

// checkImage asks whether a new pod could pull and run the sidecar's image. Only a kubelet can try that, so
// it goes by what pods and nodes show.
func (c *checker) checkImage(ctx context.Context, in *installation, m managers) []Result {
	results := c.checkPullSecrets(ctx, in)
	var pods []corev1.Pod
	for _, which := range []metav1.ListOptions{startingPods, someRunningPods} {
		listed, err := c.sidecarPods(ctx, in, which)
		if err != nil {
			return append(results, unreadable(err, "list pods in the namespaces that "+in.String()+" serves"))
		}
		pods = append(pods, listed...)
	}
	results = append(results, checkCrashes(in, pods)...)
	return append(results, c.checkPulls(ctx, in, m, pods))
}

// checkPullSecrets returns a result only if there is something to say.
func (c *checker) checkPullSecrets(ctx context.Context, in *installation) []Result {
	var missing []string
	for _, namespace := range c.admitted(in, c.policies.namespaces()) {
		for _, name := range in.flags.list("image-pull-secrets") {
			exists, err := c.hasSecret(ctx, namespace, name)
			if err != nil {
				return []Result{unreadable(err, "get the secret "+namespace+"/"+name)}
			}
			if !exists {
				missing = append(missing, namespace+"/"+name)
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return []Result{result(Warning, "The sidecar's pull secret is missing where there are policies: %s.", some(missing)).
		cure("Copy it into each of those namespaces, or their pods start only on nodes that need not pull the image.", "")}
}

// runningSample is how many running pods are read. A large cluster has too many to read them all, and
// if none of these has the image, the managers still show that it can be pulled.
const runningSample = 50

var (
	// Only a pod that has a node pulls an image.
	startingPods    = metav1.ListOptions{FieldSelector: "status.phase=Pending,spec.nodeName!="}
	someRunningPods = metav1.ListOptions{FieldSelector: "status.phase=Running", LabelSelector: podinfo.VersionLabel, Limit: runningSample}
)

// checkCrashes returns a result only if a sidecar crashes. While another runs, the cause may lie in one workload or node.
func checkCrashes(in *installation, pods []corev1.Pod) []Result {
	crashed := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return podinfo.RunFailure(podinfo.SidecarStatus(&pod)) == "" })
	if len(crashed) == 0 {
		return nil
	}
	outcome := Failed
	if slices.ContainsFunc(pods, runsSidecar) {
		outcome = Warning
	}
	pod := &crashed[0]
	return []Result{result(outcome, "%s does not run in %s, such as %s/%s on node %s (%s).", in.sidecarImage(), words.Count(len(crashed), "pod", "pods"),
		pod.Namespace, pod.Name, pod.Spec.NodeName, podinfo.RunFailure(podinfo.SidecarStatus(pod))).
		cure("Make sure that the image is built for the node's processor, and that the sidecar has enough memory. The cause is in:",
			"kubectl -n "+pod.Namespace+" describe pod "+pod.Name)}
}

func runsSidecar(pod corev1.Pod) bool {
	status := podinfo.SidecarStatus(&pod)
	return status != nil && status.State.Running != nil
}

func (c *checker) checkPulls(ctx context.Context, in *installation, m managers, pods []corev1.Pod) Result {
	image := in.sidecarImage()
	stuck := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !podinfo.CannotPull(podinfo.SidecarStatus(&pod)) })
	if len(stuck) > 0 {
		pod := &stuck[0]
		return result(Failed, "%s cannot start for want of %s, such as %s/%s on node %s (%s).", words.Count(len(stuck), "pod", "pods"),
			image, pod.Namespace, pod.Name, pod.Spec.NodeName, podinfo.SidecarStatus(pod).State.Waiting.Reason).
			cure("Push the image, or name its pull secret in sidecar.pullSecrets and copy that into the namespace. The registry's answer is in:",
				"kubectl -n "+pod.Namespace+" describe pod "+pod.Name)
	}
	for _, pod := range m.pods {
		if status := managerStatus(&pod); podinfo.CannotPull(&status) && hasImage(&pod, image) {
			return result(Failed, "The manager %s cannot pull %s, which is the sidecar's image too.", pod.Name, image).
				cure("Push the image, or roll the release back. The registry's answer is in:", in.kubectl("describe pod "+pod.Name))
		}
	}
	if in.flags.value("image-pull-policy") == string(corev1.PullNever) {
		return c.checkPreloaded(ctx, image)
	}
	if slices.ContainsFunc(pods, runsSidecar) {
		return result(OK, "Sidecars run %s, and no pod is failing to pull it.", image)
	}
	return c.checkWithoutSidecars(ctx, in, m)
}

// sidecarPods lists the pods that have an installation's current sidecar image.
func (c *checker) sidecarPods(ctx context.Context, in *installation, options metav1.ListOptions) ([]corev1.Pod, error) {
	namespaces := in.watched()
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	var pods []corev1.Pod
	for _, namespace := range namespaces {
		list, err := c.kube.CoreV1().Pods(namespace).List(ctx, options)
		if err != nil {
			return nil, err
		}
		pods = append(pods, list.Items...)
	}
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return !podinfo.Injected(&pod) || !sameImage(podinfo.Sidecar(&pod).Image, in.sidecarImage())
	}), nil
}

// checkWithoutSidecars goes by the managers, which run the same image, and by the nodes.
func (c *checker) checkWithoutSidecars(ctx context.Context, in *installation, m managers) Result {
	image := in.sidecarImage()
	runsImage := func(pod corev1.Pod) bool { return hasImage(&pod, image) && managerStatus(&pod).State.Running != nil }
	if i := slices.IndexFunc(m.pods, runsImage); i >= 0 {
		if len(m.pods[i].Spec.ImagePullSecrets) > 0 && len(in.flags.list("image-pull-secrets")) == 0 {
			return result(Warning, "The managers have a pull secret for %s, but sidecars are given none.", image).
				cure(in.set("sidecar.pullSecrets={NAME}"))
		}
		return result(OK, "The managers run %s, and no pod is failing to pull it.", image)
	}
	if in.flags.value("image-pull-policy") != string(corev1.PullAlways) {
		if r := c.checkPreloaded(ctx, image); r.Outcome == OK {
			return r
		}
	}
	return result(Unknown, "Could not check: no pod runs %s or has failed to pull it.", image).cure("Start a pod that a policy selects, and check again.", "")
}

// checkPreloaded asks whether every node that could run a sidecar holds the image already.
func (c *checker) checkPreloaded(ctx context.Context, image string) Result {
	nodes, err := c.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: corev1.LabelOSStable + "=linux", FieldSelector: "spec.unschedulable=false"})
	if err != nil {
		return unreadable(err, "list nodes")
	}
	var without, unsure []string
	for _, node := range nodes.Items {
		holds := slices.ContainsFunc(node.Status.Images, func(held corev1.ContainerImage) bool {
			return slices.ContainsFunc(held.Names, func(name string) bool { return sameImage(name, image) })
		})
		switch {
		case holds:
		case len(node.Status.Images) == 0 || len(node.Status.Images) >= listedImages:
			unsure = append(unsure, node.Name)
		default:
			without = append(without, node.Name)
		}
	}
	switch {
	case len(without) > 0:
		return result(Failed, "The pull policy is Never, and these nodes lack %s: %s.", image, some(without)).
			cure("Load the image onto them, or push it and set image.pullPolicy=IfNotPresent.", "")
	case len(unsure) > 0:
		return result(Unknown, "Could not check: these nodes do not list all their images, so they may lack %s: %s.", image, some(unsure))
	case len(nodes.Items) == 0:
		return result(Unknown, "Could not check: no Linux node takes pods.")
	default:
		return result(OK, "Every node holds %s.", image)
	}
}

func hasImage(pod *corev1.Pod, image string) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return sameImage(c.Image, image) })
}

// sameImage reports whether a name stands for the configured image. A runtime, or a webhook that
// sends pulls to a mirror, may have put a registry in front of it.
func sameImage(name, configured string) bool {
	if _, digest, pinned := strings.Cut(configured, "@"); pinned {
		return strings.HasSuffix(name, "@"+digest)
	}
	return name == configured || strings.HasSuffix(name, "/"+configured)
}
