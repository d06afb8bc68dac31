package inject

import (
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/config"
)

var testOptions = Options{
	Image:          "example.com/egress-pacer:1",
	Version:        "1.0.0",
	PullSecrets:    []string{"registry"},
	Resources:      corev1.ResourceRequirements{Requests: amounts("cpu=10m memory=24Mi"), Limits: amounts("memory=256Mi")},
	ManagerAddress: "egress-pacer.egress-pacer.svc:9444",
	ManagerCA:      func() string { return "the manager's CA" },
}

// amounts reads a list such as "cpu=10m memory=24Mi".
func amounts(list string) corev1.ResourceList {
	parsed := corev1.ResourceList{}
	for entry := range strings.FieldsSeq(list) {
		name, value, _ := strings.Cut(entry, "=")
		parsed[corev1.ResourceName(name)] = resource.MustParse(value)
	}
	return parsed
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, name string) *corev1.Pod {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name + ".yaml")
	must(t, err)
	var pod corev1.Pod
	must(t, yaml.UnmarshalStrict(text, &pod))
	return &pod
}

// plain returns the plain pod, changed by a piece of YAML.
func plain(t testing.TB, change string) *corev1.Pod {
	t.Helper()
	pod := load(t, "plain")
	must(t, yaml.UnmarshalStrict([]byte(change), pod))
	return pod
}

func policy(capture config.Capture, hosts ...string) config.Policy {
	return config.Policy{Name: "api", Destinations: []config.Destination{{Name: "api", Hosts: hosts, Capture: capture}}}
}

func under(policies ...config.Policy) Namespace { return Namespace{Policies: policies} }

var (
	byProxy = policy(config.ProxyEnv, "api.example.com")
	byAlias = policy(config.HostAliases, "api.example.com")
)

func injected(t testing.TB, pod *corev1.Pod, policies ...config.Policy) *corev1.Pod {
	t.Helper()
	result, warnings := Pod(pod, under(policies...), testOptions)
	if !podinfo.Injected(result) {
		t.Fatalf("not injected; warnings: %q", warnings)
	}
	return result
}

func named(pod *corev1.Pod, name string) *corev1.Container {
	return (&injection{pod: pod}).container(name)
}

func initNames(pod *corev1.Pod) (names []string) {
	for _, container := range pod.Spec.InitContainers {
		names = append(names, container.Name)
	}
	return names
}

func mentions(lines []string, text string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, text) })
}
