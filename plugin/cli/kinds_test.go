package cli_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/pacer/config"
)

const clusterManifest = `apiVersion: egress-pacer.io/v1alpha1
kind: ClusterRateLimitPolicy
metadata: {name: github}
spec:
  namespaceSelector: {matchLabels: {team: shop}}
  podSelector: {}
  destinations: [{name: api, hosts: [api.github.com]}]
`

// testClusterPolicies needs the namespace shop, with a policy that is also named github, and the user reader.
func (c *testCluster) testClusterPolicies(t *testing.T) {
	ctx := t.Context()
	check(t, c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "cart", Labels: map[string]string{"team": "shop"}}}))
	check(t, c.create(t, "cart", "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: app}]}}"))
	check(t, c.create(t, "", clusterManifest))

	c.await(t, "status -n cart", "cluster:github")
	c.pacer(t, "status -A").expect(t, 0, "cluster:github", "clusterPolicies")
	if got := c.pacer(t, "status -n shop"); strings.Contains(got.stdout, "cluster:") {
		t.Errorf("in a namespace that it does not select: %s", got.stdout)
	}
	for _, line := range []string{"status -n cart github", "status -n shop cluster:github", "status -n shop clusterpacing/github"} {
		c.pacer(t, line).expect(t, 0, "cluster:github")
	}
	for _, line := range []string{"status -n cart pacing/github", "resume -n cart ratelimitpolicy.egress-pacer.io/github"} {
		c.pacer(t, line).expect(t, 1, `"github" not found`)
	}
	c.pacer(t, "resume -n shop pacing/github").expect(t, 0, "ratelimitpolicy.egress-pacer.io/github resumed")
	c.pacer(t, "explain -n cart web").expect(t, 0, "cluster:github", "kubectl -n cart delete pod web")
	c.pacer(t, "explain -n cart web slack.com").expect(t, 0, "kubectl edit clusterpacing github")
	c.pacer(t, "explain -n shop web --as reader").expect(t, 0, "rights do not show cluster policies")

	c.pacer(t, "resume -n shop cluster:github").expect(t, 0, "clusterratelimitpolicy.egress-pacer.io/github resumed")
	var stored v1alpha1.ClusterRateLimitPolicy
	check(t, c.Get(ctx, client.ObjectKey{Name: "github"}, &stored))
	if stored.Annotations[v1alpha1.ResumeAnnotation] == "" {
		t.Error("resume left no mark")
	}

	stored.Annotations = nil
	rendered := invoke(t, clusterManifest, "kubectl-pacer", "render", "-f", "-")
	got, err := config.Parse([]byte(rendered.stdout))
	if diff := cmp.Diff(compile.Policies([]v1alpha1.RateLimitPolicy{stored.AsPolicy()}), got); err != nil || diff != "" {
		t.Errorf("%v %s-stored +rendered:\n%s", err, rendered.stderr, diff)
	}
	both := invoke(t, clusterManifest+"---\n"+manifest("github", "hosts: [api.github.com]"), "kubectl-pacer", "render", "-f", "-")
	if both.code != 0 || !strings.Contains(both.stderr, "that cluster:github/api takes first") {
		t.Errorf("namesakes of the two kinds: %+v", both)
	}
	for name, bad := range map[string]string{
		"no selector":         strings.Replace(clusterManifest, "  namespaceSelector: {matchLabels: {team: shop}}\n", "", 1),
		"the namespaced kind": strings.Replace(clusterManifest, "ClusterRate", "Rate", 1),
	} {
		invoke(t, bad, "kubectl-pacer", "render", "-f", "-").expect(t, 1, "spec.namespaceSelector")
		if err := c.create(t, "cart", bad); err == nil || !strings.Contains(err.Error(), "namespaceSelector") {
			t.Errorf("%s: the API server says %v", name, err)
		}
	}
}
