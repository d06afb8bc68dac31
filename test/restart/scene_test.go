// Package restart_test tries `kubectl pacer restart` on a real API server, with the real manager and
// webhook. A stand-in plays the workload controllers and the kubelet; test/e2e has the real ones.
package restart_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/plugin/cli"
	"github.com/egress-pacer/egress-pacer/plugin/restart"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

var cluster *harness.Cluster

func TestMain(m *testing.M) {
	code, err := run(m)
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	workspace, err := harness.Open(context.Background())
	if err != nil {
		return 0, err
	}
	defer workspace.Close()
	if cluster, err = workspace.StartCluster(); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scene is one installation, with no policy yet.
type scene struct {
	*harness.Fleet
	t *testing.T
	// onProgress is called for each line of progress, if it is set.
	onProgress func(line string)
}

func (s *scene) Write(line []byte) (int, error) {
	if s.onProgress != nil {
		s.onProgress(string(line))
	}
	return len(line), nil
}

func install(t *testing.T, options harness.FleetOptions) *scene {
	t.Parallel()
	return installAlone(t, options)
}

func installAlone(t *testing.T, options harness.FleetOptions) *scene {
	options.Managers = 1
	options.ManagerArgs = []string{"--image", "egress-pacer:0.2.0"}
	f, err := cluster.Install(t.Context(), options)
	must(t, err)
	t.Cleanup(f.Close)
	s := &scene{Fleet: f, t: t}
	s.awaitWebhook("0.2.0")
	return s
}

// awaitWebhook waits until new pods get a sidecar of this version.
func (s *scene) awaitWebhook(version string) {
	must(s.t, harness.Await(s.t.Context(), "the webhook", func() error {
		pod := harness.NewPod(s.Name, nil)
		pod.Annotations = map[string]string{podinfo.InjectAnnotation: "true"}
		if err := s.Client.Create(s.t.Context(), pod, client.DryRunAll); err != nil || pod.Labels[podinfo.VersionLabel] == version {
			return err
		}
		return fmt.Errorf("a new pod has the labels %v", pod.Labels)
	}))
}

// upgrade replaces the manager with one that injects another version.
func (s *scene) upgrade(version string) {
	s.RunningManagers()[0].Stop()
	s.ManagerArgs = []string{"--image", "egress-pacer:" + version}
	_, err := s.StartManager(s.t.Context())
	must(s.t, err)
	s.awaitWebhook(version)
}

func (s *scene) applyPolicy() {
	must(s.t, s.Apply(s.t.Context(), harness.Policy("api", "api.example.com")))
}

func (s *scene) create(namespace, manifest string) *unstructured.Unstructured {
	s.t.Helper()
	object := &unstructured.Unstructured{}
	must(s.t, yaml.Unmarshal([]byte(manifest), object))
	object.SetNamespace(namespace)
	must(s.t, s.Client.Create(s.t.Context(), object))
	return object
}

func (s *scene) kubectl(line string) {
	s.t.Helper()
	_, err := s.Kubectl(s.t.Context(), strings.Fields(line)...)
	must(s.t, err)
}

// podNames shows whether any pod was replaced.
func (s *scene) podNames(namespace string) (names []string) {
	var pods corev1.PodList
	must(s.t, s.Client.List(s.t.Context(), &pods, client.InNamespace(namespace)))
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
	}
	return names
}

// outcome is what one run of the command gave.
type outcome struct {
	code           int
	stdout, stderr string
}

func (s *scene) restart(line string) outcome {
	var stdout, stderr strings.Builder
	args := append([]string{"kubectl-pacer", "restart", "--kubeconfig", s.Kubeconfig()}, strings.Fields(line)...)
	code := cli.Main(s.t.Context(), args, genericiooptions.IOStreams{Out: &stdout, ErrOut: io.MultiWriter(&stderr, s)})
	return outcome{code, stdout.String(), stderr.String()}
}

// results holds, for each workload's name, its result and then some words of its message.
type results map[string]string

// expect runs the command, and checks its exit code and every item of its report.
func (s *scene) expect(line string, code int, want results) outcome {
	s.t.Helper()
	ran := s.restart(line + " -o json")
	var report restart.Report
	if err := json.Unmarshal([]byte(ran.stdout), &report); err != nil {
		s.t.Fatal(errors.Join(err, errors.New(ran.stderr)))
	}
	got := results{}
	for _, item := range report.Items {
		_, name, _ := strings.Cut(item.Workload, "/")
		got[name] = string(item.Result) + " " + item.Message
		if result, words, _ := strings.Cut(want[name], " "); result == string(item.Result) && strings.Contains(item.Message, words) {
			got[name] = want[name]
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || ran.code != code {
		s.t.Fatalf("restart %s: exit code %d, want %d; items (-want +got):\n%s\n%s", line, ran.code, code, diff, ran.stderr)
	}
	return ran
}

func (o outcome) says(t *testing.T, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(o.stdout+o.stderr, word) {
			t.Errorf("%q is not in:\n%s%s", word, o.stdout, o.stderr)
		}
	}
}
