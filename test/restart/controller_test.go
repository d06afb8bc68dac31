package restart_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

// controller keeps one pod for a workload, and replaces it whenever the workload's spec changes.
type controller struct {
	client client.Client
	object *unstructured.Unstructured
	pod    *corev1.Pod
	// rolled is the generation that the pod was made from.
	rolled atomic.Int64
	// stuck keeps a rollout from ending.
	stuck atomic.Bool
	// unready makes new pods unavailable.
	unready atomic.Bool
}

// workload creates a workload and its pod. spec and podSpec are more fields for those, as YAML.
func (s *scene) workload(namespace, kindAndName, spec, podSpec string) *controller {
	s.t.Helper()
	kind, name, _ := strings.Cut(kindAndName, "/")
	c := &controller{client: s.Client, object: s.create(namespace, fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %[2]s}, spec: {
		selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: app, image: app}], %[4]s}}, %[3]s}}`, kind, name, spec, podSpec))}
	must(s.t, c.sync(s.t.Context()))
	var running sync.WaitGroup
	running.Go(func() {
		for harness.Sleep(s.t.Context(), 100*time.Millisecond) == nil {
			_ = c.sync(s.t.Context()) // Like a real controller, it tries again.
		}
	})
	s.t.Cleanup(running.Wait)
	return c
}

func (s *scene) deployment(name string) *controller {
	return s.workload(s.Name, "Deployment/"+name, "", "")
}

func (c *controller) sync(ctx context.Context) error {
	if err := c.client.Get(ctx, client.ObjectKeyFromObject(c.object), c.object); err != nil {
		return err
	}
	switch {
	case c.object.GetGeneration() == c.rolled.Load():
		return nil
	case c.stuck.Load():
		return c.writeStatus(ctx, 0)
	}
	if err := c.replacePod(ctx); err != nil {
		return err
	}
	c.rolled.Store(c.object.GetGeneration())
	return c.writeStatus(ctx, 1)
}

func (c *controller) replacePod(ctx context.Context) error {
	var pod corev1.Pod
	template, _, err := unstructured.NestedMap(c.object.Object, "spec", "template")
	if err := errors.Join(err, runtime.DefaultUnstructuredConverter.FromUnstructured(template, &pod)); err != nil {
		return err
	}
	owner := metav1.NewControllerRef(c.object, c.object.GroupVersionKind())
	if owner.Kind == "Deployment" {
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "5d9c"
		owner.Kind = "ReplicaSet"
		owner.Name += "-5d9c"
	}
	pod.Namespace = c.object.GetNamespace()
	pod.GenerateName = owner.Name + "-"
	pod.OwnerReferences = []metav1.OwnerReference{*owner}
	if err := c.client.Create(ctx, &pod); err != nil {
		return err
	}
	old := c.pod
	c.pod = &pod
	if old == nil {
		return nil
	}
	return c.client.Delete(ctx, old)
}

func (c *controller) writeStatus(ctx context.Context, updated int) error {
	if c.unready.Load() {
		return c.patchStatus(ctx, `"replicas":1,"readyReplicas":0,"availableReplicas":0,"updatedReplicas":`, updated)
	}
	counts := `"replicas":1,"readyReplicas":1,"availableReplicas":1,"updatedReplicas":`
	if c.object.GetKind() == "DaemonSet" {
		counts = `"desiredNumberScheduled":1,"currentNumberScheduled":1,"numberReady":1,"numberAvailable":1,"updatedNumberScheduled":`
	}
	return c.patchStatus(ctx, counts, updated)
}

func (c *controller) patchStatus(ctx context.Context, counts string, updated int) error {
	patch := fmt.Appendf(nil, `{"status":{"observedGeneration":%d,%s%d}}`, c.object.GetGeneration(), counts, updated)
	return c.client.Status().Patch(ctx, c.object, client.RawPatch(types.MergePatchType, patch))
}
