package policy

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/hub"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// podWith returns a pod, as the manager caches it, whose sidecar has a version or, like those of 0.1, none.
func podWith(job, version string) hub.Pod {
	pod := jobPod(job, 0, "app:1")
	if version != "" {
		podinfo.Sidecar(pod.Pod).Env = []corev1.EnvVar{{Name: podinfo.VersionVariable, Value: version}}
	}
	pod.Pod = podinfo.Trim(pod.Pod)
	return pod
}

func TestSidecarsOfOtherVersionsAreCountedAndStillPaced(t *testing.T) {
	finished := podWith("finished", "0.2.0")
	finished.Status.Phase = corev1.PodSucceeded
	pods := []hub.Pod{finished, podWith("current", "0.3.0"), podWith("ahead", "0.4.0"), podWith("build", "0.3.0_dev"), podWith("earlier", "0.2.0")}
	for i := range 300 {
		pods = append(pods, podWith(fmt.Sprint("first", i), ""))
	}
	var status v1alpha1.RateLimitPolicyStatus
	describePods(now, &status, inspecting(), now, pods, "")
	counts := describeSidecars(&status, Versions{Manager: "0.3.0", Sidecar: "0.3.0"}, pods, "the command")

	got := status.Sidecars
	if got.Older != 301 || got.Different != 1 || got.Newer != 1 || counts[podinfo.Current] != 1 ||
		len(got.Workloads) != v1alpha1.MaxOutdatedWorkloads || got.Workloads[0] != "Job/build" ||
		!strings.Contains(got.Message, "301 pods have a sidecar that is older") || !strings.HasSuffix(got.Message, "the command") {
		t.Errorf("got %+v", got)
	}
	if status.Pods != "304/304" || !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionPodsPaced) {
		t.Errorf("pods %s, conditions %+v", status.Pods, status.Conditions)
	}
}

func TestAnOlderImageIsShownThoughNoRestartHelps(t *testing.T) {
	var status v1alpha1.RateLimitPolicyStatus
	describeSidecars(&status, Versions{Manager: "0.3.0+dev", Sidecar: "0.2.0"}, []hub.Pod{podWith("j", "0.2.0")}, "the command")
	if got := status.Sidecars; got.Older != 0 || !strings.Contains(got.Message, "--image") || strings.Contains(got.Message, "the command") {
		t.Errorf("got %+v", got)
	}
}
