package podinfo_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

func parse(t *testing.T, manifest string) *corev1.Pod {
	t.Helper()
	var pod corev1.Pod
	if err := yaml.UnmarshalStrict([]byte(manifest), &pod); err != nil {
		t.Fatal(err)
	}
	return &pod
}

func TestWorkloadIsTheTopOwner(t *testing.T) {
	owned := func(kind, name string) string {
		return `metadata: {name: p, labels: {pod-template-hash: 5d9c}, ownerReferences: [{controller: true, kind: ` + kind + `, name: ` + name + `}]}`
	}
	for want, manifest := range map[string]string{
		"Deployment/web":       owned("ReplicaSet", "web-5d9c"),
		"ReplicaSet/web":       owned("ReplicaSet", "web"),
		"StatefulSet/db":       owned("StatefulSet", "db"),
		"CronJob/daily-report": owned("Job", "daily-report-29981815"),
		"Job/migrate-20270115": owned("Job", "migrate-20270115"),
		"Pod/shell":            `metadata: {name: shell}`,
		"Pod/task-":            `metadata: {name: task-x2x8q, generateName: task-}`,
	} {
		if got := podinfo.Workload(podinfo.Trim(parse(t, manifest))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAJobsPodIsNeverToBeDeleted(t *testing.T) {
	for owner, want := range map[string]string{
		"apiVersion: batch/v1, kind: Job, name: import":          "run its Job again, which makes a new pod",
		"apiVersion: batch/v1, kind: Job, name: report-29981815": "run its Job again, which makes a new pod",
		"apiVersion: apps/v1, kind: StatefulSet, name: db":       "restart it: kubectl -n shop rollout restart statefulset/db",
		"apiVersion: apps/v1, kind: ReplicaSet, name: web":       "restart it: kubectl -n shop delete pod p",
	} {
		pod := parse(t, `metadata: {name: p, namespace: shop, ownerReferences: [{controller: true, `+owner+`}]}`)
		if got := podinfo.Restart(podinfo.Trim(pod)); got != want {
			t.Errorf("%s: got %q, want %q", owner, got, want)
		}
	}
}

func TestARefusalAppliesUntilTheImageOrTrustFilesChange(t *testing.T) {
	refusal := &v1alpha1.TLSRefusal{Workload: "Pod/p", Image: "app:1"}
	const spec = `, spec: {initContainers: [{name: egress-pacer, restartPolicy: Always}, {name: first, image: "app:1"}],
  containers: [{name: app, image: "app:1"}, {name: other, image: "app:2"}]}}`
	for metadata, want := range map[string][]string{
		`{name: p}`:     {"first", "app"},
		`{name: other}`: nil,
		`{name: p, annotations: {egress-pacer.io/trust-files: /ca.crt}}`: nil,
	} {
		pod := parse(t, `{metadata: `+metadata+spec)
		for _, pod := range []*corev1.Pod{pod, podinfo.Trim(pod)} {
			if got := podinfo.Refusing(pod, refusal); !slices.Equal(got, want) {
				t.Errorf("%s: got %q, want %q", metadata, got, want)
			}
		}
	}
}
