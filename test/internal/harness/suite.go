package harness

import (
	"context"
	"log"
	"testing"
)

// Main is the TestMain of a package whose tests share a workspace and some clusters. It starts them,
// hands them to keep, runs the tests and stops everything.
func Main(m *testing.M, clusters int, keep func(*Workspace, []*Cluster)) {
	if err := runSuite(m, clusters, keep); err != nil {
		log.Fatal(err)
	}
}

func runSuite(m *testing.M, clusters int, keep func(*Workspace, []*Cluster)) error {
	workspace, err := Open(context.Background())
	if err != nil {
		return err
	}
	defer workspace.Close()
	started := make([]*Cluster, clusters)
	for i := range started {
		if started[i], err = workspace.StartCluster(); err != nil {
			return err
		}
	}
	keep(workspace, started)
	// The test program exits with this run's result once TestMain returns.
	m.Run()
	return nil
}
