//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/egress-pacer/egress-pacer/plugin/cli"
	"github.com/egress-pacer/egress-pacer/test/internal/cluster"
)

// testCheck breaks the webhook for a moment, so it runs alone.
func testCheck(t *testing.T) {
	setPath := func(path string) {
		cluster.Run(t, "kubectl", "patch", "mutatingwebhookconfiguration", cluster.MainRelease, "--type=json", "--field-manager=helm",
			"--patch", `[{"op": "replace", "path": "/webhooks/0/clientConfig/service/path", "value": "`+path+`"}]`)
	}
	awaitCheck(t, 0, "Every check passed")
	setPath("/nowhere")
	defer func() {
		setPath("/inject-pod")
		awaitCheck(t, 0, "Every check passed")
	}()
	awaitCheck(t, 1, `(?s)Failed +injection .*\n1 failed, 0 could not`)
}

func awaitCheck(t *testing.T, wantCode int, pattern string) {
	t.Helper()
	cluster.Eventually(t, func() error {
		var out strings.Builder
		code := cli.Main(t.Context(), []string{"kubectl-pacer", "check"}, genericiooptions.IOStreams{Out: &out, ErrOut: &out})
		if code != wantCode || !regexp.MustCompile(pattern).MatchString(out.String()) {
			return fmt.Errorf("want exit code %d and %q, got %d and:\n%s", wantCode, pattern, code, &out)
		}
		return nil
	})
}
