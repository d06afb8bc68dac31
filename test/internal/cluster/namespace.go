//go:build e2e

package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

// Namespace is one test's place in the cluster.
type Namespace struct {
	Name string

	cluster *Cluster
}

// Namespace makes a namespace under the restricted Pod Security Standard. When the test ends it
// is deleted, and first described if the test failed.
func (c *Cluster) Namespace(t testing.TB, prefix string) *Namespace {
	t.Helper()
	n := c.createNamespace(t, metav1.ObjectMeta{GenerateName: prefix + "-"}, "restricted")
	t.Cleanup(func() { n.remove(t) })
	return n
}

// NamedNamespace is Namespace for a test that needs exactly this name.
func (c *Cluster) NamedNamespace(t testing.TB, name string) *Namespace {
	t.Helper()
	// An earlier run may have left it terminating.
	Eventually(t, func() error {
		if err := c.Get(t.Context(), client.ObjectKey{Name: name}, &corev1.Namespace{}); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("the namespace %s exists already", name)
	})
	n := c.createNamespace(t, metav1.ObjectMeta{Name: name}, "restricted")
	t.Cleanup(func() { n.remove(t) })
	return n
}

func (c *Cluster) createNamespace(t testing.TB, name metav1.ObjectMeta, standard string) *Namespace {
	t.Helper()
	object := &corev1.Namespace{ObjectMeta: name}
	object.Labels = map[string]string{"pod-security.kubernetes.io/enforce": standard}
	Must(t, c.Create(t.Context(), object))
	n := &Namespace{Name: object.Name, cluster: c}
	Eventually(t, func() error { return c.Get(t.Context(), n.key("default"), &corev1.ServiceAccount{}) })
	return n
}

func (n *Namespace) remove(t testing.TB) {
	n.DescribeIfFailed(t)
	Must(t, n.cluster.Delete(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Name}}))
}

// Kubectl runs kubectl in the namespace.
func (n *Namespace) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return Run(t, "kubectl", append([]string{"--namespace", n.Name}, args...)...)
}

// Apply gives a manifest, followed by the objects, to one kubectl apply.
func (n *Namespace) Apply(t testing.TB, manifest string, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		kind, err := apiutil.GVKForObject(object, n.cluster.Scheme())
		Must(t, err)
		object.GetObjectKind().SetGroupVersionKind(kind)
		document, err := yaml.Marshal(object)
		Must(t, err)
		manifest += "\n---\n" + string(document)
	}
	_, err := Try(manifest, "kubectl", "--namespace", n.Name, "apply", "--filename", "-")
	Must(t, err)
}

// Policy returns a manifest for a policy over all pods, with one destination. Both are named api.
// Each of fields is one more field of the destination, in YAML, such as "maxConcurrent: 2".
func Policy(host string, fields ...string) string { return harness.Policy("api", host, fields...) }

// AwaitPolicy waits until the named policy satisfies done, and returns it.
func (n *Namespace) AwaitPolicy(t testing.TB, name string, done func(*v1alpha1.RateLimitPolicy) bool) *v1alpha1.RateLimitPolicy {
	t.Helper()
	return awaitPolicy(t, done, func(policy *v1alpha1.RateLimitPolicy) error {
		return n.cluster.Get(t.Context(), n.key(name), policy)
	})
}

// AwaitClusterPolicy is AwaitPolicy for a ClusterRateLimitPolicy, which has the same status.
func (c *Cluster) AwaitClusterPolicy(t testing.TB, name string, done func(*v1alpha1.RateLimitPolicy) bool) *v1alpha1.RateLimitPolicy {
	t.Helper()
	return awaitPolicy(t, done, func(policy *v1alpha1.RateLimitPolicy) error {
		var stored v1alpha1.ClusterRateLimitPolicy
		err := c.Get(t.Context(), client.ObjectKey{Name: name}, &stored)
		policy.ObjectMeta, policy.Status = stored.ObjectMeta, stored.Status
		return err
	})
}

func awaitPolicy(t testing.TB, done func(*v1alpha1.RateLimitPolicy) bool, read func(*v1alpha1.RateLimitPolicy) error) *v1alpha1.RateLimitPolicy {
	t.Helper()
	var policy *v1alpha1.RateLimitPolicy
	Eventually(t, func() error {
		policy = &v1alpha1.RateLimitPolicy{}
		if err := read(policy); err != nil {
			return err
		}
		if !done(policy) {
			return fmt.Errorf("policy %s has not the awaited status: %+v", policy.Name, policy.Status)
		}
		return nil
	})
	return policy
}

// InForce reports whether a policy's current spec is Ready.
func InForce(policy *v1alpha1.RateLimitPolicy) bool {
	return policy.Status.ObservedGeneration == policy.Generation &&
		meta.IsStatusConditionTrue(policy.Status.Conditions, v1alpha1.ConditionReady)
}

// Pods lists the namespace's pods.
func (n *Namespace) Pods(t testing.TB, options ...client.ListOption) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	Must(t, n.cluster.List(context.Background(), &pods, append(options, client.InNamespace(n.Name))...))
	return pods.Items
}

// AwaitPods waits until the namespace has exactly count pods, all running, and returns them.
func (n *Namespace) AwaitPods(t testing.TB, count int) []corev1.Pod {
	t.Helper()
	var pods []corev1.Pod
	Eventually(t, func() error {
		pods = n.Pods(t)
		if len(pods) != count || slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning }) {
			return fmt.Errorf("%s has %d pods, want %d and all running", n.Name, len(pods), count)
		}
		return nil
	})
	return pods
}

// AwaitJob waits until a Job completes, and ends the test if one of its pods fails.
func (n *Namespace) AwaitJob(t testing.TB, name string) {
	t.Helper()
	Eventually(t, func() error {
		var job batchv1.Job
		Must(t, n.cluster.Get(t.Context(), n.key(name), &job))
		if job.Status.Failed > 0 {
			t.Fatalf("a pod of job %s failed", name)
		}
		if job.Status.CompletionTime == nil {
			return fmt.Errorf("job %s is not complete", name)
		}
		return nil
	})
}

// Logs returns what a container has printed.
func (n *Namespace) Logs(pod, container string) (string, error) {
	options := &corev1.PodLogOptions{Container: container}
	logs, err := n.cluster.clientset.CoreV1().Pods(n.Name).GetLogs(pod, options).DoRaw(context.Background())
	return string(logs), err
}

// DescribeIfFailed logs the namespace's policies, pods, warnings and latest log lines if the test failed.
func (n *Namespace) DescribeIfFailed(t testing.TB) {
	if !t.Failed() {
		return
	}
	commands := [][]string{
		{"get", "ratelimitpolicies", "--output", "jsonpath={.items[*].status}"},
		{"get", "pods"},
		{"get", "events", "--field-selector", "type=Warning,reason!=Unhealthy"},
	}
	for _, pod := range n.Pods(t) {
		commands = append(commands, []string{"logs", pod.Name, "--all-containers", "--prefix", "--ignore-errors", "--tail", "15"})
	}
	for _, args := range commands {
		output, _ := Try("", "kubectl", append([]string{"--namespace", n.Name}, args...)...) // The output names any error.
		t.Logf("kubectl -n %s %s\n%s", n.Name, strings.Join(args, " "), output)
	}
}

func (n *Namespace) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: n.Name, Name: name}
}
