// Package manager_test tries the CRD and the manager on a real API server, with no sidecar process.
package manager_test

import (
	"testing"

	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

var cluster *harness.Cluster

func TestMain(m *testing.M) {
	harness.Main(m, 1, func(_ *harness.Workspace, started []*harness.Cluster) { cluster = started[0] })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func install(t *testing.T, name string) *harness.Fleet {
	t.Helper()
	t.Parallel()
	f, err := cluster.Install(t.Context(), harness.FleetOptions{Name: name, Managers: 1})
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(f.Logs())
		}
		f.Close()
	})
	return f
}
