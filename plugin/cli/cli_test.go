package cli_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/plugin/cli"
)

// asPlugin makes the test binary act as the plugin, for tests that need a process of its own.
const asPlugin = "TEST_AS_PLUGIN"

func TestMain(m *testing.M) {
	if os.Getenv(asPlugin) != "" {
		os.Exit(cli.Main(context.Background(), os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
	}
	m.Run()
}

type result struct {
	code           int
	stdout, stderr string
}

func invoke(t *testing.T, stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	code := cli.Main(t.Context(), args, genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &stdout, ErrOut: &stderr})
	return result{code, stdout.String(), stderr.String()}
}

func pacer(t *testing.T, args ...string) result {
	return invoke(t, "", append([]string{"kubectl-pacer"}, args...)...)
}

// expect checks the exit code, and the words on stdout for a success or on stderr for a failure.
func (r result) expect(t *testing.T, code int, words ...string) {
	t.Helper()
	text := r.stdout
	if code != 0 {
		text = r.stderr
	}
	ok := r.code == code
	for _, word := range words {
		ok = ok && strings.Contains(text, word)
	}
	if !ok {
		t.Errorf("want exit code %d and %q, got %d and:\n%s%s", code, words, r.code, r.stdout, r.stderr)
	}
}

func manifest(name, destination string) string {
	return "apiVersion: egress-pacer.io/v1alpha1\nkind: RateLimitPolicy\nmetadata: {name: " + name + "}\n" +
		"spec:\n  podSelector: {}\n  destinations: [{name: api, " + destination + "}]\n"
}

func TestRenderPrintsWhatASidecarReads(t *testing.T) {
	got := invoke(t, manifest("shadowed", "hosts: [api.openai.com]"), "kubectl-pacer", "render", "-f", "-", "-f", "../../config/samples/openai.yaml")
	parsed, err := config.Parse([]byte(got.stdout))
	if err != nil || len(parsed.Policies) != 2 || !strings.Contains(got.stderr, "shadowed/api names a host and path that openai/api takes first") {
		t.Errorf("%v from %+v", err, got)
	}
}

func TestProbeReadsStdin(t *testing.T) {
	invoke(t, "HTTP/2 429\r\nretry-after: 2.5\r\n\r\n", "kubectl-pacer", "probe", "-o", "json", "-").
		expect(t, 0, `"verdict": "throttled"`, `"waitSeconds": 2.5`)
}

func TestUsageErrors(t *testing.T) {
	for line, want := range map[string]string{
		"stauts":                            "Did you mean",
		"render":                            "-f FILE",
		"render -f missing.yaml":            "missing.yaml: no such file",
		"render -f - -o yaml":               "the only format is json",
		"probe":                             "a URL",
		"probe -X POST -":                   "makes none",
		"probe -d @body.json -":             "the body itself",
		"run true":                          "--host",
		"run --host a.example":              "name a command",
		"run --host https://a.example true": "not a URL",
		"status -A github":                  "by name across all namespaces",
		"explain":                           "a pod's name",
		"explain rollout/web":               "name one of its pods",
		"explain jobs.batch.volcano.sh/web": "name one of its pods",
		"explain deploy/":                   "one pod or workload",
		"explain https://a.example web":     "one pod or workload first",
		"render policy.yaml":                "-f FILE",
		"render -f a.yaml b.yaml":           "each file",
		"resume":                            "a policy's name",
	} {
		got := pacer(t, strings.Fields(line)...)
		if got.expect(t, 1, "error: ", want); got.stdout != "" {
			t.Errorf("%s wrote to stdout: %s", line, got.stdout)
		}
	}
}

func TestHelpAndCompletion(t *testing.T) {
	pacer(t, "status", "--help").expect(t, 0, "kubectl pacer status [POLICY]", "--context")
	pacer(t, "version", "-o", "json").expect(t, 0, `"version"`)
	invoke(t, "", "/bin/kubectl_complete-pacer", "re").expect(t, 0, "render\t", "resume\t")
}
