package cli_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/plugin/cli"
	"github.com/egress-pacer/egress-pacer/plugin/status"
)

// testCluster is a real API server with no manager.
type testCluster struct {
	client.Client
	env        *envtest.Environment
	kubeconfig string
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startCluster(t testing.TB) *testCluster {
	c := &testCluster{kubeconfig: filepath.Join(t.TempDir(), "config"), env: &envtest.Environment{
		UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Millisecond,
	}}
	config, err := c.env.Start()
	check(t, err)
	t.Cleanup(func() {
		_ = c.env.Stop() // The error says that it had to kill.
		_ = c.env.ControlPlane.Etcd.Stop()
	})
	scheme := runtime.NewScheme()
	check(t, clientgoscheme.AddToScheme(scheme))
	check(t, v1alpha1.AddToScheme(scheme))
	c.Client, err = client.New(config, client.Options{Scheme: scheme, FieldValidation: "Strict"})
	check(t, err)
	check(t, os.WriteFile(c.kubeconfig, c.env.KubeConfig, 0o600))
	return c
}

func (c *testCluster) installCRD(t testing.TB) {
	_, err := envtest.InstallCRDs(c.env.Config, envtest.CRDInstallOptions{Paths: []string{"../../config/crd/bases"}, MaxTime: time.Minute})
	check(t, err)
}

func (c *testCluster) pacer(t *testing.T, line string) result {
	return pacer(t, append(strings.Fields(line), "--kubeconfig", c.kubeconfig)...)
}

// await repeats a command until it prints a word. Lists and rights trail a write by a moment.
func (c *testCluster) await(t *testing.T, line, word string) {
	got := c.pacer(t, line)
	for deadline := time.Now().Add(time.Minute); !strings.Contains(got.stdout, word) && time.Now().Before(deadline); got = c.pacer(t, line) {
		time.Sleep(50 * time.Millisecond)
	}
	got.expect(t, 0, word)
}

func (c *testCluster) create(t testing.TB, namespace, manifest string) error {
	object := &unstructured.Unstructured{}
	check(t, yaml.Unmarshal([]byte(manifest), object))
	object.SetNamespace(namespace)
	return c.Create(t.Context(), object)
}

func (c *testCluster) policy(t testing.TB, namespace, name string) *v1alpha1.RateLimitPolicy {
	policy := &v1alpha1.RateLimitPolicy{}
	check(t, c.Get(t.Context(), types.NamespacedName{Namespace: namespace, Name: name}, policy))
	return policy
}

func (c *testCluster) setState(t testing.TB, namespace, name string, state v1alpha1.State) {
	policy := c.policy(t, namespace, name)
	policy.Status = v1alpha1.RateLimitPolicyStatus{
		ObservedGeneration: policy.Generation,
		Conditions:         []metav1.Condition{{Type: "Ready", Status: "True", Reason: "InForce", LastTransitionTime: metav1.Now()}},
		Destinations:       []v1alpha1.DestinationStatus{{Name: "api", State: state, Throttled: 37}},
	}
	check(t, c.Status().Update(t.Context(), policy))
}

func TestAgainstAnAPIServer(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.pacer(t, "status").expect(t, 1, "install Egress Pacer")
	c.pacer(t, "resume github").expect(t, 1, "install Egress Pacer")
	c.installCRD(t)
	for _, namespace := range []string{"shop", "render"} {
		check(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	}
	check(t, c.create(t, "shop", manifest("github", "hosts: [api.github.com]")))
	check(t, c.create(t, "shop", "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: app}]}}"))
	c.setState(t, "shop", "github", v1alpha1.Flowing)
	c.await(t, "status -A", "Flowing")

	t.Run("status", c.testStatus)
	t.Run("explain", c.testExplain)
	t.Run("explain workloads", c.testExplainWorkloads)
	t.Run("resume", c.testResume)
	t.Run("watch", c.testWatch)
	t.Run("rights", c.testRights)
	t.Run("completion", c.testCompletion)
	t.Run("render agrees", c.testRenderAgrees)
	t.Run("cluster policies", c.testClusterPolicies)
}

func (c *testCluster) testStatus(t *testing.T) {
	if got := c.pacer(t, "status"); got != (result{stderr: "No policies found in default namespace.\n"}) {
		t.Errorf("an empty namespace: %+v", got)
	}
	c.pacer(t, "status -o json").expect(t, 0, `"items": []`)
	c.pacer(t, "status -A").expect(t, 0, "NAMESPACE", "shop", "Flowing", "37")
	c.pacer(t, "status -n shop nothing").expect(t, 1, `"nothing" not found`)
	c.pacer(t, "status --context nowhere").expect(t, 1, "nowhere")
	if got := c.pacer(t, "status -n shop pacing/github"); !strings.Contains(got.stdout, "Flowing") || strings.Contains(got.stdout, "\x1b") {
		t.Errorf("in a pipe: %q", got.stdout)
	}
	var list status.List
	check(t, json.Unmarshal([]byte(c.pacer(t, "status -n shop -o json").stdout), &list))
	if len(list.Items) != 1 || list.Items[0].Status.Destinations[0].Throttled != 37 {
		t.Errorf("as JSON: %+v", list)
	}
}

func (c *testCluster) testExplain(t *testing.T) {
	c.pacer(t, "explain -n shop pod/web").expect(t, 0, "is not paced", "kubectl -n shop delete pod web")
	c.pacer(t, "explain -n shop web slack.com -o json").expect(t, 0, `"paced": false`, "HostNotListed")
	c.pacer(t, "explain web").expect(t, 1, `pods "web" not found`)
}

func (c *testCluster) testResume(t *testing.T) {
	seen := map[string]bool{"": true}
	for range 2 {
		c.pacer(t, "resume -n shop github").expect(t, 0, "ratelimitpolicy.egress-pacer.io/github resumed")
		policy := c.policy(t, "shop", "github")
		mark := policy.Annotations[v1alpha1.ResumeAnnotation]
		if seen[mark] || policy.Generation != 1 {
			t.Errorf("annotation %q at generation %d", mark, policy.Generation)
		}
		seen[mark] = true
	}
	c.pacer(t, "resume github").expect(t, 1, `"github" not found`)
}

func (c *testCluster) testWatch(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		defer writer.Close()
		cli.Main(ctx, []string{"kubectl-pacer", "status", "-w", "-A", "--kubeconfig", c.kubeconfig}, genericiooptions.IOStreams{Out: writer, ErrOut: writer})
	}()
	lines := bufio.NewScanner(reader)
	await := func(word string) {
		for lines.Scan() {
			if strings.Contains(lines.Text(), word) {
				return
			}
		}
		t.Fatalf("the watch ended before %q", word)
	}
	await("Flowing")
	c.setState(t, "shop", "github", v1alpha1.CoolingDown)
	await("CoolingDown")
}

func (c *testCluster) testRights(t *testing.T) {
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: "reader", Namespace: "shop"}, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"ratelimitpolicies"}, Verbs: []string{"list"}},
		{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}},
	}}
	check(t, c.Create(t.Context(), role.DeepCopy()))
	check(t, c.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: role.ObjectMeta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "reader"}},
	}))
	c.await(t, "status -n shop --as reader", "github")
	c.pacer(t, "explain -n shop web --as reader").expect(t, 0, "not paced")
	for _, line := range []string{"status -A", "status -n shop --watch", "resume -n shop github"} {
		c.pacer(t, line+" --as reader").expect(t, 1, "forbidden")
	}
}

func (c *testCluster) testCompletion(t *testing.T) {
	complete := func(command string, args ...string) result {
		return invoke(t, "", append([]string{"kubectl_complete-pacer", command, "--kubeconfig", c.kubeconfig}, args...)...)
	}
	complete("resume", "-n", "shop", "g").expect(t, 0, "github\n:4")
	complete("explain", "-n", "shop", "").expect(t, 0, "web\n:4")
	complete("status", "-n", "sh").expect(t, 0, "shop\n:4")
}

func (c *testCluster) testRenderAgrees(t *testing.T) {
	for i, destination := range []string{
		"hosts: [A.example]",
		"hosts: ['*'], capture: ProxyEnv, retry: {base: 5s}, partition: {by: Host}, maxWait: null",
		"hosts: [a.example], rates: [{tokens: 1e3, per: 1.5m, burst: 9}], paths: [/v1]",
		"hosts: []",
		"hosts: ['https://a.example']",
		"hosts: [a.example], rates: [{requests: 0, per: 1s}]",
		"hosts: [a.example], rates: [{requests: 1.5, per: 1s}]",
		"hosts: [a.example], rates: [{requests: 1, per: 1d}]",
		"hosts: [a.example], rates: [null]",
		"hosts: [a.example], retry: {base: 2m}",
		"hosts: [a.example], maxqueued: 4",
		"hosts: [a.example], tls: Tunnel, paths: [/a]",
		"hosts: [a.example]}, {name: api, hosts: [b.example]",
	} {
		name := fmt.Sprint("p", i)
		rendered := invoke(t, manifest(name, destination), "kubectl-pacer", "render", "-f", "-")
		if err := c.create(t, "render", manifest(name, destination)); err != nil || rendered.code != 0 {
			if err == nil || rendered.code == 0 {
				t.Errorf("%s: the API server says %v, and render says %q", destination, err, rendered.stderr)
			}
			continue
		}
		stored := c.policy(t, "render", name)
		stored.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
		saved, err := yaml.Marshal(stored)
		check(t, err)
		for _, output := range []result{rendered, invoke(t, string(saved), "kubectl-pacer", "render", "-f", "-")} {
			got, err := config.Parse([]byte(output.stdout))
			if diff := cmp.Diff(compile.Policies([]v1alpha1.RateLimitPolicy{*stored}), got); err != nil || diff != "" {
				t.Errorf("%s: %v %s-stored +rendered:\n%s", destination, err, output.stderr, diff)
			}
		}
	}
}

func BenchmarkStatusOf1000Policies(b *testing.B) {
	c := startCluster(b)
	c.installCRD(b)
	for i := range 1000 {
		name := fmt.Sprint("p", i)
		check(b, c.create(b, "default", manifest(name, "hosts: ["+name+".example], rates: [{requests: 20, per: 1s}]")))
		c.setState(b, "default", name, v1alpha1.Flowing)
	}
	for b.Loop() {
		var out strings.Builder
		cli.Main(b.Context(), []string{"kubectl-pacer", "status", "-A", "--kubeconfig", c.kubeconfig}, genericiooptions.IOStreams{Out: &out, ErrOut: &out})
		if rows := strings.Count(out.String(), " api "); rows != 1000 {
			b.Fatalf("%d rows", rows)
		}
	}
}
