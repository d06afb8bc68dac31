//go:build e2e

// Package e2e tests the installed product on a real cluster. It replaces any installation that is
// there, and deletes the CRD with every policy, so use a cluster that can be thrown away.
package e2e

import (
	"testing"

	"github.com/egress-pacer/egress-pacer/test/internal/cluster"
)

// The tests run in turn, because each needs another installation. Their cases run at once.

func TestKustomize(t *testing.T) { testKustomize(t, cluster.Connect(t)) }

func TestUpgrade(t *testing.T) { testUpgrade(t, cluster.Connect(t)) }

func TestDefaultInstall(t *testing.T) {
	c := cluster.Connect(t)
	release := c.Install(t)
	t.Cleanup(func() { release.Managers().DescribeIfFailed(t) })
	t.Run("check finds a webhook that fails silently", testCheck)
	testSharedWait := startSharedWait(t, c)
	runAll(t, c, map[string]testCase{
		"a job is paced from its first call":      testJob,
		"a job is paced against nginx":            testNginx,
		"an edit and a deletion apply live":       testEditAndDelete,
		"a pod older than its policy is reported": testOlderPod,
		"status shows which calls it has seen":    testEvidence,
		"invalid policies are refused":            testInvalidPolicies,
		"roles grant what they should":            testRoles,
	})
	t.Run("capture", func(t *testing.T) { testCapture(t, c) })
	t.Run("chat goes first beside a batch in another namespace", func(t *testing.T) { testSharing(t, c) })
	// It turns on milliseconds, so it runs alone.
	t.Run("one pod's wait holds all on its credential", testSharedWait)
}

func TestDisruptions(t *testing.T) {
	c := cluster.Connect(t)
	// The main release keeps to one namespace, so that cases can run managers of their own.
	home := c.Namespace(t, "lifecycle")
	release := c.Install(t, watching(home))
	runAll(t, c, map[string]testCase{
		"pods scale and roll, and a sidecar is killed": testPodChanges,
		"the leader changes":                           testLeaderChanges,
		"the managers are scaled to zero":              testManagersAway,
		"upgrade, rollback and uninstall":              func(t *testing.T, c *cluster.Cluster) { testLifecycle(t, c, release, home) },
	})
	c.Install(t)
}

type testCase func(*testing.T, *cluster.Cluster)

// runAll runs the cases at once, and returns when all have ended.
func runAll(t *testing.T, c *cluster.Cluster, cases map[string]testCase) {
	t.Run("cases", func(t *testing.T) {
		for name, run := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				run(t, c)
			})
		}
	})
}

// ownRelease installs managers that serve only the given namespace, until the test ends.
func ownRelease(t *testing.T, c *cluster.Cluster, ns *cluster.Namespace) *cluster.Release {
	release := c.Release(cluster.MainRelease+"-"+ns.Name, "crd.install=false", watching(ns))
	t.Cleanup(func() {
		release.Managers().DescribeIfFailed(t)
		release.Remove(t)
	})
	release.Upgrade(t, cluster.Chart)
	return release
}

func watching(ns *cluster.Namespace) string { return "watchNamespaces={" + ns.Name + "}" }
