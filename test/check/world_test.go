// Package check_test runs `kubectl pacer check` against real managers on a real API server, and
// breaks each part in turn. There is no kubelet and no controller manager, so the test writes the
// status of pods and nodes, and the endpoints.
package check_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/plugin/check"
	"github.com/egress-pacer/egress-pacer/plugin/cli"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

const (
	// image is the one that the harness's managers inject.
	image = harness.Image
	// password is in the store's URL, and no report may show it.
	password = "s3cret"
	patience = time.Minute

	readyManager = harness.ReadyManager
)

// world is a cluster with the installation shop-system/shop, which serves the namespace shop.
type world struct {
	*harness.Fleet
	workspace  *harness.Workspace
	kubeconfig string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t *testing.T) *world {
	workspace, err := harness.Open(t.Context())
	must(t, err)
	t.Cleanup(workspace.Close)
	cluster, err := workspace.StartCluster()
	must(t, err)
	w := &world{Fleet: &harness.Fleet{Cluster: cluster}, workspace: workspace, kubeconfig: filepath.Join(t.TempDir(), "config")}
	kubeconfig, err := cluster.Kubectl(t.Context(), "config", "view", "--raw")
	must(t, err)
	must(t, os.WriteFile(w.kubeconfig, []byte(kubeconfig), 0o600))
	return w
}

// install starts a manager until the test ends, and adds the objects that would stand for it: those of config/manager, renamed.
func (w *world) install(t *testing.T, name string, args ...string) *harness.Fleet {
	fleet, err := w.Install(t.Context(), harness.FleetOptions{Name: name, Managers: 1, ManagerArgs: args})
	must(t, err)
	webhook := w.get(t, "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name)
	t.Cleanup(func() {
		fleet.Close()
		must(t, w.Client.Delete(context.Background(), webhook))
	})
	pod, others, err := fleet.StandIns()
	must(t, err)
	for _, manifest := range others {
		w.add(t, manifest)
	}
	w.setStatus(t, w.add(t, pod), readyManager)
	return fleet
}

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte(manifest), object))
	return object
}

// add creates an object until the test ends.
func (w *world) add(t *testing.T, manifest string) *unstructured.Unstructured {
	object := parse(t, manifest)
	must(t, w.Client.Create(t.Context(), object))
	t.Cleanup(func() {
		must(t, client.IgnoreNotFound(w.Client.Delete(context.Background(), object, client.GracePeriodSeconds(0))))
	})
	return object
}

// get reads an object of the installation shop.
func (w *world) get(t *testing.T, version, kind, name string) *unstructured.Unstructured {
	object := parse(t, "{apiVersion: "+version+", kind: "+kind+"}")
	must(t, w.Client.Get(t.Context(), client.ObjectKey{Namespace: "shop-system", Name: name}, object))
	return object
}

// edit applies a JSON patch, written as YAML, until the test ends.
func (w *world) edit(t *testing.T, object *unstructured.Unstructured, operations ...string) {
	original := object.DeepCopy()
	patch, err := yaml.YAMLToJSON([]byte("[" + strings.Join(operations, ",") + "]"))
	must(t, err)
	must(t, w.Client.Patch(t.Context(), object, client.RawPatch(types.JSONPatchType, patch)))
	t.Cleanup(func() {
		must(t, w.Client.Patch(context.Background(), revived(original), client.MergeFrom(revived(object))))
	})
}

// remove deletes an object until the test ends.
func (w *world) remove(t *testing.T, object *unstructured.Unstructured) {
	must(t, w.Client.Delete(t.Context(), object, client.GracePeriodSeconds(0)))
	t.Cleanup(func() { must(t, w.Client.Create(context.Background(), revived(object))) })
}

func revived(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	object.SetResourceVersion("")
	object.SetUID("")
	object.SetGeneration(0)
	object.SetManagedFields(nil)
	return object
}

func set(path, value string) string {
	return fmt.Sprintf("{op: add, path: %q, value: %s}", path, value)
}

func (w *world) setStatus(t *testing.T, object *unstructured.Unstructured, status string) {
	patch, err := yaml.YAMLToJSON([]byte("status: " + status))
	must(t, err)
	must(t, w.Client.Status().Patch(t.Context(), object, client.RawPatch(types.MergePatchType, patch)))
}

func (w *world) deployment(t *testing.T) *unstructured.Unstructured {
	return w.get(t, "apps/v1", "Deployment", "shop")
}

func (w *world) webhook(t *testing.T) *unstructured.Unstructured {
	return w.get(t, "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "shop")
}

// addFlags changes the manager's command line as the Deployment has it.
func (w *world) addFlags(t *testing.T, flags ...string) {
	var operations []string
	for _, flag := range flags {
		operations = append(operations, set("/spec/template/spec/containers/0/args/-", `"`+flag+`"`))
	}
	w.edit(t, w.deployment(t), operations...)
}

// run runs the command, and holds it to what is true of every report.
func (w *world) run(t *testing.T, args ...string) check.Report {
	t.Helper()
	var out strings.Builder
	args = append([]string{"kubectl-pacer", "check", "-o", "json", "--kubeconfig", w.kubeconfig}, args...)
	code := cli.Main(t.Context(), args, genericiooptions.IOStreams{Out: &out, ErrOut: &out})
	var report check.Report
	if err := json.Unmarshal([]byte(out.String()), &report); err != nil {
		t.Fatalf("%v:\n%s", err, &out)
	}
	if want := map[check.Outcome]int{check.Failed: 1, check.Unknown: 2}[report.Outcome]; code != want {
		t.Errorf("exit code %d, want %d, for:\n%s", code, want, report)
	}
	// The last two are how PEM starts, plain and in base64.
	for _, secret := range []string{password, harness.HashKey, "-----BEGIN", "LS0tLS1CRUdJT"} {
		if strings.Contains(out.String(), secret) {
			t.Errorf("the report shows %q:\n%s", secret, report)
		}
	}
	return report
}

// await runs the command until its report is as wanted. The API server's caches trail a write by a moment.
func (w *world) await(t *testing.T, want string, wanted func(check.Report) bool, args ...string) check.Report {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		report := w.run(t, args...)
		if wanted(report) {
			return report
		}
		if time.Now().After(deadline) {
			t.Fatalf("want %s, got:\n%s", want, report)
		}
	}
}

func says(report check.Report, name string, outcome check.Outcome, words string) bool {
	return slices.ContainsFunc(report.Results, func(r check.Result) bool {
		return r.Check == name && r.Outcome == outcome && strings.Contains(r.Message+" "+r.Cure+" "+r.Command, words)
	})
}

// expect waits until a check has an outcome and says some words.
func (w *world) expect(t *testing.T, name string, outcome check.Outcome, words string) check.Report {
	t.Helper()
	wanted := func(report check.Report) bool { return says(report, name, outcome, words) }
	return w.await(t, fmt.Sprintf("%s %s with %q", outcome, name, words), wanted)
}

// notPassing lists the checks that did not end as OK, each once.
func notPassing(report check.Report) string {
	var names []string
	for _, r := range report.Results {
		if r.Outcome != check.OK {
			names = append(names, r.Check)
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

// expectOnly is expect for a fault that no other check may be upset by.
func (w *world) expectOnly(t *testing.T, name string, outcome check.Outcome, words string) {
	t.Helper()
	wanted := func(report check.Report) bool {
		return says(report, name, outcome, words) && notPassing(report) == name
	}
	w.await(t, fmt.Sprintf("only %s %s with %q", outcome, name, words), wanted)
}

// expectAllOK waits until every check passes, with a trial pod in some namespace.
func (w *world) expectAllOK(t *testing.T, namespace string, args ...string) {
	t.Helper()
	wanted := func(report check.Report) bool {
		return says(report, "injection", check.OK, "namespace "+namespace) && strings.HasSuffix(report.String(), "Every check passed.\n")
	}
	w.await(t, "every check to pass", wanted, args...)
}
