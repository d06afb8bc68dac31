// Package integration_test runs real managers and sidecars against a real API server, breaks them,
// and judges the result by the log of the API that they call.
//
// Outages are short and fleets small unless the tests run with -args -full.
package integration_test

import (
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

var (
	full = flag.Bool("full", false, "use long outages and large fleets; give it a quiet machine and -timeout 30m")

	workspace *harness.Workspace
	// sharedCluster serves every test that leaves the API server alone.
	sharedCluster *harness.Cluster
)

func TestMain(m *testing.M) {
	// Small fleets mostly wait, so all run at once unless -parallel says otherwise. Large ones
	// would starve the API server when they all lose their leaders together.
	if !slices.Contains(os.Args, "-full") {
		_ = flag.Set("test.parallel", "32")
	}
	harness.Main(m, 1, func(w *harness.Workspace, started []*harness.Cluster) {
		workspace, sharedCluster = w, started[0]
	})
}

// sized picks a length or a count.
func sized[T any](short, long T) T {
	if *full {
		return long
	}
	return short
}
