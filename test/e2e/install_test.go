//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/test/fakeapi"
	"github.com/egress-pacer/egress-pacer/test/internal/cluster"
)

func testKustomize(t *testing.T, c *cluster.Cluster) {
	release := c.Release(cluster.MainRelease)
	release.Uninstall(t)

	overlay := t.TempDir()
	base, err := filepath.Rel(overlay, filepath.Join(cluster.Root(), "config/default"))
	cluster.Must(t, err)
	repository, tag := c.ImageParts()
	kustomization := fmt.Appendf(nil, "resources: [%q]\nimages: [{name: egress-pacer, newName: %q, newTag: %q}]", base, repository, tag)
	cluster.Must(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), kustomization, 0o600))
	t.Cleanup(func() {
		release.Managers().DescribeIfFailed(t)
		cluster.Run(t, "kubectl", "delete", "--kustomize", overlay, "--ignore-not-found")
	})
	cluster.Run(t, "kubectl", "apply", "--kustomize", overlay)
	release.Settle(t)
	awaitCheck(t, 0, "Every check passed")

	s := newScene(t, c, c.Namespace(t, "kustomize"), fakeapi.Options{})
	s.Apply(t, cluster.Policy(s.host, usualRate.field()), cluster.Job("job", 1, s.caller("-calls=60")))
	s.AwaitJob(t, "job")
	usualRate.checkHeld(t, s.api.Log(), 1)
}

func testLifecycle(t *testing.T, c *cluster.Cluster, release *cluster.Release, ns *cluster.Namespace) {
	const pods = 2
	t.Cleanup(func() { release.Managers().DescribeIfFailed(t) })
	s := newScene(t, c, ns, fakeapi.Options{})
	from := s.startPaced(t, usualRate, pods)
	running := s.Pods(t)
	policy := s.AwaitPolicy(t, "api", podsAre("2/2"))
	if allowed(t, "list pods --namespace default --as "+managerAccount) {
		t.Error("the manager may list pods in a namespace that it does not watch")
	}

	certificates := func() string {
		return release.Managers().Kubectl(t, "get", "secret/egress-pacer-tls", "mutatingwebhookconfiguration/egress-pacer", "--output", "jsonpath={..data}{..caBundle}")
	}
	original := certificates()
	stopAdmitting := s.keepAdmitting(t)
	defer stopAdmitting()
	release.Upgrade(t, nextChart(t), "logLevel=debug")
	s.awaitColumn(t, "PACED", "2/2")
	release.Helm(t, "rollback")
	release.Settle(t)
	s.awaitColumn(t, "PODS", "2/2")
	stopAdmitting()
	if original == "" || certificates() != original {
		t.Error("the Secret or caBundle is empty, or did not outlive the upgrade and the rollback")
	}

	release.Uninstall(t)
	s.awaitCalling(t, pods)
	// A new installation has a new CA, which sidecars learn from the mounted config.
	release.Upgrade(t, cluster.Chart)
	cluster.Eventually(t, func() error {
		s.refreshVolumes(t)
		time.Sleep(2 * time.Second)
		return release.CheckSidecars(t, pods)
	})

	if s.AwaitPolicy(t, "api", cluster.InForce).UID != policy.UID {
		t.Error("the policy was replaced")
	}
	s.checkUndisturbed(t, running)
	usualRate.checkHeld(t, s.api.Log(), pods)
	pause := s.api.Log().LongestPause(from, time.Now())
	t.Logf("the longest pause was %v", pause.Round(time.Millisecond))
	if pause > 2*time.Second {
		t.Error("want at most 2s")
	}
}

// nextChart is a copy of the chart whose CRD has renamed the column PODS to PACED.
func nextChart(t *testing.T) string {
	chart := t.TempDir()
	cluster.Must(t, os.CopyFS(chart, os.DirFS(filepath.Join(cluster.Root(), cluster.Chart))))
	path := filepath.Join(chart, "generated/crd.yaml")
	crd, err := os.ReadFile(path)
	cluster.Must(t, err)
	cluster.Must(t, os.WriteFile(path, []byte(strings.Replace(string(crd), "name: Pods", "name: Paced", 1)), 0o600))
	return chart
}

// keepAdmitting submits pods as dry runs until it is stopped, and fails if one gets no sidecar.
func (s *scene) keepAdmitting(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	group.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe", Namespace: s.Name}, Spec: s.caller()}
			if err := s.cluster.Create(t.Context(), pod, client.DryRunAll); err != nil || len(pod.Spec.InitContainers) == 0 {
				t.Errorf("%s: a pod got no sidecar during a rollout (error: %v)", time.Now().Format(time.StampMilli), err)
			}
		}
	})
	return func() {
		cancel()
		group.Wait()
	}
}
