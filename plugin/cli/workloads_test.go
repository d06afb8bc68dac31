package cli_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// testExplainWorkloads gives every workload the same name and labels, so that only owners tell their pods apart.
func (c *testCluster) testExplainWorkloads(t *testing.T) {
	const (
		namespace = "workloads"
		template  = "template: {metadata: {labels: {app: web}}, spec: {restartPolicy: %s, containers: [{name: app, image: app}]}}"
	)
	serving := "selector: {matchLabels: {app: web}}, " + fmt.Sprintf(template, "Always")
	ending := fmt.Sprintf(template, "Never")
	check(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	for _, w := range []struct{ version, kind, spec, ownerKind, ownerName, spellings string }{
		{"apps/v1", "Deployment", serving, "ReplicaSet", "web-abc", "deploy deployment deployments Deployment deploy.apps deployments.apps deployment.v1.apps"},
		{"apps/v1", "StatefulSet", serving, "StatefulSet", "web", "sts statefulset statefulsets.apps"},
		{"apps/v1", "DaemonSet", serving, "DaemonSet", "web", "ds daemonset.apps"},
		{"apps/v1", "ReplicaSet", serving, "ReplicaSet", "web", "rs replicasets"},
		{"batch/v1", "Job", "manualSelector: true, selector: {matchLabels: {app: web}}, " + ending, "Job", "web", "job jobs.batch"},
		{"batch/v1", "CronJob", "schedule: '@daily', jobTemplate: {spec: {" + ending + "}}", "Job", "web-29999999", "cj cronjob cronjobs.v1.batch"},
	} {
		explain := "explain -n " + namespace + " " + w.kind + "/web"
		c.pacer(t, explain).expect(t, 1, `"web" not found`)
		workload := &unstructured.Unstructured{}
		check(t, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: web, namespace: %s}, spec: {%s}}", w.version, w.kind, namespace, w.spec), workload))
		check(t, c.Create(t.Context(), workload))
		c.pacer(t, explain).expect(t, 0, "has no running pod", "A new pod would not be paced", "NoPolicy")
		c.pacer(t, explain+" -o json").expect(t, 0, `"groups": []`, `"workload": "`+w.kind+`/web"`)

		pod := "of-" + strings.ToLower(w.kind)
		check(t, c.create(t, namespace, fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {containers: [{name: app, image: app}]}, metadata: {name: %s,
  labels: {app: web, pod-template-hash: abc, batch.kubernetes.io/job-name: any},
  ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}]}}`, pod, w.version, w.ownerKind, w.ownerName, workload.GetUID())))
		for spelling := range strings.FieldsSeq(w.spellings) {
			c.pacer(t, "explain -n "+namespace+" "+spelling+"/web").expect(t, 0, w.kind+" workloads/web has 1 pod", "== 1 pod: "+pod+"\n")
		}
	}
}
