//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/plugin/cli"
	"github.com/egress-pacer/egress-pacer/test/fakeapi"
	"github.com/egress-pacer/egress-pacer/test/internal/cluster"
)

// lastRelease is the commit of the version that users upgrade from.
const lastRelease = "de7658f"

// testUpgrade runs a workload under the last release, and follows the changelog's upgrade steps.
func testUpgrade(t *testing.T, c *cluster.Cluster) {
	const pods = 2
	source, image := cluster.BuildCommit(t, lastRelease)
	release := c.Release(cluster.MainRelease)
	t.Cleanup(func() { release.Managers().DescribeIfFailed(t) })
	repository, tag, _ := strings.Cut(image, ":")
	release.Upgrade(t, filepath.Join(source, cluster.Chart), "image.repository="+repository, "image.tag="+tag)

	s := newScene(t, c, c.Namespace(t, "upgrade"), fakeapi.Options{})
	crawler := c.Namespace(t, "crawler")
	// The present rules would refuse this manifest twice over.
	const tunnelAndPaths = "\n  - {name: a, hosts: [a.example], tls: Tunnel}\n  - {name: b, hosts: [a.example], paths: [/v1]}"
	crawler.Apply(t, cluster.Policy("*")+tunnelAndPaths)
	from := s.startPaced(t, usualRate, pods)
	released := s.Pods(t)
	// stillPaced waits until the policy has this capture, and the present manager counts new calls of both pods.
	stillPaced := func(capture string) {
		t.Helper()
		before := s.AwaitPolicy(t, "api", func(policy *v1alpha1.RateLimitPolicy) bool {
			return cluster.InForce(policy) && policy.Spec.Destinations[0].Capture == capture && len(policy.Status.Destinations) == 1
		})
		s.AwaitPolicy(t, "api", func(policy *v1alpha1.RateLimitPolicy) bool {
			counted := policy.Status.Destinations[0].Calls > before.Status.Destinations[0].Calls
			return counted && podsAre("2/2")(policy) && len(policy.Status.UnpacedPods) == 0
		})
		s.awaitCalling(t, pods)
		cluster.Eventually(t, func() error { return release.CheckSidecars(t, pods) })
	}

	release.Upgrade(t, cluster.Chart)
	stillPaced("ProxyEnv")
	crawler.Kubectl(t, "patch", "pacing", "api", "--type=merge", `--patch={"spec": {"mode": "Observe"}}`)
	crawler.AwaitPolicy(t, "api", func(policy *v1alpha1.RateLimitPolicy) bool {
		return policy.Status.ObservedGeneration == policy.Generation
	})

	s.Apply(t, cluster.Policy(s.host, usualRate.field()))
	stillPaced("HostAliases")
	s.checkUndisturbed(t, released)

	refusal, err := cluster.Try(cluster.Policy("*"), "kubectl", "--namespace", crawler.Name, "apply", "--filename", "-")
	if err == nil || !strings.Contains(refusal, "capture: ProxyEnv") {
		t.Errorf("a released manifest with a wildcard got: %s", refusal)
	}
	crawler.Apply(t, cluster.Policy("*", "capture: ProxyEnv"))

	s.AwaitPolicy(t, "api", olderSidecarsAre(pods))
	s.restart(t, "1 workload restarted")
	s.restart(t, "Nothing to restart")
	stillPaced("HostAliases")
	version := s.AwaitPolicy(t, "api", olderSidecarsAre(0)).Status.Sidecars.Version
	if labelled := s.Pods(t, client.MatchingLabels{podinfo.VersionLabel: version}); len(labelled) != pods {
		t.Errorf("%d pods have the label of version %s, want %d", len(labelled), version, pods)
	}
	expect(t, "the new pods' proxy variables", s.Inspect(t, "deployment/busy", "proxies"), "")
	usualRate.checkHeld(t, s.api.Log(), 2*pods)
	t.Logf("the longest pause was %v", s.api.Log().LongestPause(from, time.Now()).Round(time.Millisecond))
}

func olderSidecarsAre(count int32) func(*v1alpha1.RateLimitPolicy) bool {
	return func(policy *v1alpha1.RateLimitPolicy) bool {
		return policy.Status.Sidecars != nil && policy.Status.Sidecars.Older == count
	}
}

// restart runs `kubectl pacer restart`, which must succeed and say these words.
func (s *scene) restart(t *testing.T, words string) {
	t.Helper()
	var output strings.Builder
	args := []string{"kubectl-pacer", "restart", "api", "--namespace", s.Name, "--timeout", "2m"}
	code := cli.Main(t.Context(), args, genericiooptions.IOStreams{Out: &output, ErrOut: &output})
	if code != 0 || !strings.Contains(output.String(), words) {
		t.Fatalf("want exit code 0 and %q, got %d and:\n%s", words, code, &output)
	}
}
