package docs

import (
	"context"
	"flag"
	"os"
	"sync"
	"testing"

	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

var (
	workspace *harness.Workspace
	// startCluster runs on first use, so that the tests of links need no control plane.
	startCluster = sync.OnceValues(func() (_ *harness.Cluster, err error) {
		if workspace, err = harness.Open(context.Background()); err != nil {
			return nil, err
		}
		return workspace.StartCluster()
	})
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // The tests mostly wait.
	code := m.Run()
	if workspace != nil {
		workspace.Close()
	}
	os.Exit(code)
}

func sharedCluster(t *testing.T) *harness.Cluster {
	t.Helper()
	cluster, err := startCluster()
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}
