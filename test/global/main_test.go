// Package global_test runs three clusters, each with a real API server, managers and sidecars, on a
// real valkey-server. It breaks them, and judges the result by the log of the API that they all call.
//
// The tests judge real time, so they keep to Go's default of one test for each core. On a saturated
// machine, calls reach the API so late after their permits that they crowd into the next second.
//
// Outages are short unless the tests run with -full.
package global_test

import (
	"flag"
	"testing"

	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

var (
	full = flag.Bool("full", false, "use outages that outlast every lease, and measure for longer")

	workspace *harness.Workspace
	clusters  [3]*harness.Cluster
)

func TestMain(m *testing.M) {
	harness.Main(m, len(clusters), func(w *harness.Workspace, started []*harness.Cluster) {
		workspace = w
		copy(clusters[:], started)
	})
}

// sized picks a length or a count.
func sized[T any](short, long T) T {
	if *full {
		return long
	}
	return short
}
