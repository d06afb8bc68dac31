package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

const commandRuns = 3

// A command is one use of the plugin, and the plain kubectl command that reads the same objects.
// Each is a line of arguments, in which the words in capitals stand for real names.
type command struct{ plugin, plain string }

var commands = []command{
	{"status -A", "get pacing,clusterpacing -A"},
	{"top -A", "get pacing,clusterpacing -A"},
	{"explain POD -n team-0", "get pacing,clusterpacing,pods -n team-0"},
	{"render -f FILE -n team-0", "label --local -f FILE read=yes -o json"},
	{"check", "get pacing,clusterpacing,namespaces,pods -A"},
	{"restart POLICY --dry-run", "get ITS_PODS"},
}

// addStandIns makes the manager look installed, so that check does all of its work.
func addStandIns(ctx context.Context, fleet *harness.Fleet) error {
	podManifest, others, err := fleet.StandIns()
	if err != nil {
		return err
	}
	for _, manifest := range others {
		if _, err := createFromYAML(ctx, fleet, manifest); err != nil {
			return err
		}
	}
	pod, errPod := createFromYAML(ctx, fleet, podManifest)
	ready, errReady := yaml.YAMLToJSON([]byte("status: " + harness.ReadyManager))
	if err := errors.Join(errPod, errReady); err != nil {
		return err
	}
	return fleet.Client.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, ready))
}

// commandTimes are in milliseconds.
type commandTimes struct{ plugin, plain float64 }

// timeCommands runs each of commands in a cluster that has so many pods.
func (b *bench) timeCommands(ctx context.Context, fleet *harness.Fleet, l layout, pods int) ([]commandTimes, error) {
	file, errFile := b.writePolicies(l, min(pods, l.policies))
	var some corev1.PodList
	errPods := fleet.Client.List(ctx, &some, client.InNamespace(l.team(0)), client.MatchingLabels{"app": app(0)})
	// Until the policies are in force, check would fail and restart would wait.
	errReady := harness.Await(ctx, "a sound installation", func() error {
		_, err := fleet.Kubectl(ctx, "pacer", "check")
		return err
	})
	if err := errors.Join(errFile, errPods, errReady); err != nil {
		return nil, err
	}
	names := strings.NewReplacer("ITS_PODS", l.itsPods, "POD", some.Items[0].Name, "POLICY", l.firstPolicy, "FILE", file)
	run := func(line string) (float64, error) {
		start := time.Now()
		_, err := fleet.Kubectl(ctx, strings.Fields(names.Replace(line))...)
		return inMilliseconds(time.Since(start)), err
	}
	var times []commandTimes
	for _, c := range commands {
		var plugin, plain series
		for range commandRuns {
			withPlugin, errPlugin := run("pacer " + c.plugin)
			withKubectl, errKubectl := run(c.plain)
			if err := errors.Join(errPlugin, errKubectl); err != nil {
				return nil, err
			}
			plugin, plain = append(plugin, withPlugin), append(plain, withKubectl)
		}
		times = append(times, commandTimes{plugin.median(), plain.median()})
	}
	return times, nil
}

func (b *bench) writePolicies(l layout, policies int) (file string, err error) {
	dir, err := b.workspace.NewDir("policies")
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for i := range policies {
		text.WriteString("---\n" + l.policy(l, i))
	}
	file = filepath.Join(dir, "policies.yaml")
	return file, os.WriteFile(file, []byte(text.String()), 0o600)
}

func (b *bench) reportCommands(small, large []commandTimes) {
	b.table("`kubectl pacer`", fmt.Sprint(smallCluster, " pods"), fmt.Sprint(clusterPods, " pods"),
		"Plain `kubectl`", fmt.Sprint(smallCluster, " pods"), fmt.Sprint(clusterPods, " pods"))
	for i, c := range commands {
		// A command should answer within a second, unless merely reading its input takes longer.
		target := max(1000, large[i].plain)
		b.row("`"+c.plugin+"`", wholeMilliseconds.of(small[i].plugin), b.atMost(wholeMilliseconds, large[i].plugin, target),
			"`"+c.plain+"`", wholeMilliseconds.of(small[i].plain), wholeMilliseconds.of(large[i].plain))
	}
}
