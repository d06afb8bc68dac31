package docs

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/egress-pacer/egress-pacer/test/fakeapi"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
	"github.com/egress-pacer/egress-pacer/test/internal/manual"
)

// A reader follows one guide, with a real manager and sidecars. Its policies and commands come from the page.
type reader struct {
	*testing.T
	guide manual.Page
	fleet *harness.Fleet
	// dir holds the files that the guide says to save.
	dir  string
	pods int
}

// follow installs the operator for a guide. The sidecars have api as their next proxy, so it gets
// the calls to every host and none leaves the machine.
func follow(t *testing.T, guide string, api http.Handler, options harness.FleetOptions) *reader {
	t.Parallel()
	r := &reader{T: t, guide: readPage(t, filepath.Join(root, "docs", "guides", guide)), dir: t.TempDir()}
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	options.Managers = 1
	options.Launcher = []string{"env", "HTTP_PROXY=" + server.URL}
	var err error
	r.fleet, err = sharedCluster(t).Install(t.Context(), options)
	r.must(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.fleet.Logs())
		}
		r.fleet.Close()
	})
	r.must(r.fleet.WriteAdminKubeconfig(filepath.Join(r.dir, "kubeconfig"), options.Name))
	return r
}

func (r *reader) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *reader) save(name, content string) {
	r.Helper()
	r.must(os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600))
}

// apply applies the guide's policy with the given index, and waits until it is in force.
func (r *reader) apply(index int) {
	r.Helper()
	r.must(r.fleet.Apply(r.Context(), r.guide.Policies()[index]))
}

// start runs one pod with the label app, and waits until the leader hears it.
func (r *reader) start(namespace, app string) *harness.Pod {
	r.Helper()
	pods, err := r.fleet.StartWorkload(r.Context(), namespace, app, 1)
	r.must(err)
	r.pods++
	r.must(r.fleet.AwaitSidecars(r.Context(), r.pods))
	return pods[0]
}

// run gives a shell the guide's first command that starts with the given words, and returns its output.
func (r *reader) run(start string) string {
	r.Helper()
	lines := strings.Split(strings.Join(r.guide.Code("console"), ""), "\n")
	index := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "$ "+start) })
	if index < 0 {
		r.Fatalf("the guide has no command that starts with %q", start)
	}
	shell := exec.CommandContext(r.Context(), "/bin/sh", "-c", strings.TrimPrefix(lines[index], "$ "))
	shell.Dir = r.dir
	shell.Env = []string{
		"HOME=" + r.dir,
		"KUBECONFIG=" + filepath.Join(r.dir, "kubeconfig"),
		"PATH=" + os.Getenv("KUBEBUILDER_ASSETS") + ":" + workspace.Program(""),
	}
	output, err := shell.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", lines[index], err, output)
	}
	return string(output)
}

// expectOutput waits until one of the guide's commands prints some words. The guide must show them too.
func (r *reader) expectOutput(command, words string) {
	r.Helper()
	if !strings.Contains(strings.Join(r.guide.Code("console"), ""), words) {
		r.Errorf("the guide does not show %q", words)
	}
	r.await(words, func() error {
		if output := r.run(command); !strings.Contains(output, words) {
			return errors.New(command + " prints:\n" + output)
		}
		return nil
	})
}

func (r *reader) await(what string, check func() error) {
	r.Helper()
	r.must(harness.Await(r.Context(), what, check))
}

// flood has each call made again and again by several workers, until the test ends.
func (r *reader) flood(calls ...harness.Call) *harness.Load {
	const workers = 8
	load := harness.StartLoad(r.Context(), workers, calls...)
	r.Cleanup(func() { load.Abandon() })
	return load
}

// nextCalls waits for the API to get the given number of further calls, and returns them.
func (r *reader) nextCalls(api *fakeapi.API, count int) fakeapi.Log {
	r.Helper()
	before := len(api.Log())
	r.await("calls to the API", func() error {
		if len(api.Log()) < before+count {
			return errors.New("too few have come")
		}
		return nil
	})
	return api.Log()[before : before+count]
}

func (r *reader) expectNoFailure(outcomes harness.Outcomes) {
	r.Helper()
	if failures := outcomes.Failures(); len(failures) > 0 {
		r.Errorf("%d of %d calls failed; the first: %v", len(failures), len(outcomes), failures[0])
	}
}

// refusal makes a call that must end in a 429, and returns the answer.
func (r *reader) refusal(call harness.Call) harness.StatusError {
	r.Helper()
	err := call(r.Context())
	answer, _ := errors.AsType[*harness.StatusError](err)
	if answer == nil || answer.Status != http.StatusTooManyRequests {
		r.Fatalf("the call ended with %v, want a 429", err)
	}
	return *answer
}
