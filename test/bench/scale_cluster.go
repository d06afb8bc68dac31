package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

const (
	policyCount, clusterPods = 1000, 10_000
	// smallCluster is how many pods there are at first, each in a namespace of its own.
	smallCluster = 10
	// quietSpan is longer than the manager's slowest reporting interval.
	quietSpan = 12 * time.Second
	// dryRuns span several of the API server's garbage collections, which set the p99.
	dryRuns     = 2000
	realCreates = 200
)

// A layout is one way to put policies over the pods of a large cluster.
type layout struct {
	name, description    string
	namespaces, policies int
	// policy is the YAML of one policy.
	policy func(l layout, i int) string
	// firstPolicy names the first to the plugin, and itsPods names that policy's pods to kubectl.
	firstPolicy, itsPods string
}

var layouts = []layout{
	{"cluster", fmt.Sprint(policyCount, " policies"), 100, policyCount, policyForOneApp, "app-0 -n team-0", "pods -n team-0"},
	{"shared", "One cluster policy", 500, 1, policyForAllApps, "cluster:api", "pods -A"},
}

func (l layout) team(i int) string { return fmt.Sprint("team-", i%l.namespaces) }

func app(i int) string { return fmt.Sprint("app-", i%policyCount) }

func (l layout) podOf(i int) *corev1.Pod {
	return harness.NewPod(l.team(i), map[string]string{"app": app(i)})
}

func (l layout) unselectedPod(i int) *corev1.Pod { return harness.NewPod(l.team(i), nil) }

func podWithoutWebhook(int) *corev1.Pod { return harness.NewPod("default", nil) }

func policyForOneApp(l layout, i int) string {
	return strings.NewReplacer(
		"metadata: {", "metadata: {namespace: "+l.team(i)+", ",
		"podSelector: {}", "podSelector: {matchLabels: {app: "+app(i)+"}}",
	).Replace(harness.Policy(app(i), app(i)+".test"))
}

func policyForAllApps(layout, int) string {
	policy := harness.ClusterPolicy("api", "api.test", []string{everyNamespace})
	return strings.Replace(policy, "podSelector: {}", "podSelector: {matchExpressions: [{key: app, operator: Exists}]}", 1)
}

func (b *bench) clusterScale(ctx context.Context, fleet *harness.Fleet, l layout) error {
	if err := errors.Join(addStandIns(ctx, fleet), l.populate(ctx, fleet, 0, smallCluster)); err != nil {
		return err
	}
	small, err := b.timeCommands(ctx, fleet, l, smallCluster)
	if err != nil {
		return err
	}
	log.Printf("creating %d namespaces and %d pods", l.namespaces, clusterPods)
	if err := l.populate(ctx, fleet, smallCluster, clusterPods); err != nil {
		return err
	}
	writes, err := b.idleWrites(ctx, fleet)
	if err != nil {
		return err
	}
	large, errCommands := b.timeCommands(ctx, fleet, l, clusterPods)
	manager, errManager := usageOf(fleet.RunningManagers()[0].Process)
	if err := errors.Join(errCommands, errManager); err != nil {
		return err
	}

	b.section("Scale: a large cluster", "%s and %d injected pods in %d namespaces. Pods are created one after another, and each time "+
		"includes the API server's own work. A command's time is the median of %d runs.", l.description, clusterPods, l.namespaces, commandRuns)
	b.table(l.name, "Figure")
	b.row(fmt.Sprintf("Writes in an idle %v, leases apart", b.duration), b.atMost(count, writes, 0))
	b.row("Manager's peak memory", mebibytes.of(manager.peak))
	b.reportCommands(small, large)
	return b.admissions(ctx, fleet, l)
}

// populate adds the pods with numbers in a range, and the namespaces and policies that go with them.
func (l layout) populate(ctx context.Context, fleet *harness.Fleet, from, to int) error {
	for _, kind := range []struct {
		most   int
		create func(context.Context, int) error
	}{
		{l.namespaces, func(ctx context.Context, i int) error {
			return fleet.CreateNamespace(ctx, l.team(i), fleet.NamespaceLabels())
		}},
		{l.policies, func(ctx context.Context, i int) error {
			_, err := createFromYAML(ctx, fleet, l.policy(l, i))
			return err
		}},
		{clusterPods, func(ctx context.Context, i int) error {
			_, err := fleet.Admit(ctx, l.podOf(i))
			return err
		}},
	} {
		create := func(ctx context.Context, i int) error { return kind.create(ctx, from+i) }
		if err := inParallel(ctx, min(to, kind.most)-from, create); err != nil {
			return err
		}
	}
	return nil
}

func createFromYAML(ctx context.Context, fleet *harness.Fleet, manifest string) (client.Object, error) {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		return nil, err
	}
	return object, fleet.Client.Create(ctx, object)
}

// admissions times the creation of pods. Real ones matter as well as dry runs, because some reads
// from the API server are slow only after a write.
func (b *bench) admissions(ctx context.Context, fleet *harness.Fleet, l layout) error {
	b.table("Creating a pod", "Dry run, median", "Dry run, p99", "Real, median", "Real, p99")
	for _, kind := range []struct {
		name string
		pod  func(int) *corev1.Pod
	}{
		{"That a policy selects", l.podOf},
		{"That no policy selects", l.unselectedPod},
		{"With no webhook", podWithoutWebhook},
	} {
		dry, errDry := timeCreates(ctx, fleet, dryRuns, kind.pod, client.DryRunAll)
		stored, errStored := timeCreates(ctx, fleet, realCreates, kind.pod)
		if err := errors.Join(errDry, errStored); err != nil {
			return err
		}
		b.row(kind.name,
			milliseconds.of(inMilliseconds(dry.Percentile(50))), b.atMost(milliseconds, inMilliseconds(dry.Percentile(99)), 20),
			b.atMost(milliseconds, inMilliseconds(stored.Percentile(50)), 20), milliseconds.of(inMilliseconds(stored.Percentile(99))))
	}
	return nil
}

func timeCreates(ctx context.Context, fleet *harness.Fleet, pods int, pod func(int) *corev1.Pod, options ...client.CreateOption) (harness.Outcomes, error) {
	outcomes := make(harness.Outcomes, pods)
	for i := range outcomes {
		start := time.Now()
		if err := fleet.Client.Create(ctx, pod(i), options...); err != nil {
			return nil, err
		}
		outcomes[i].Took = time.Since(start)
	}
	return outcomes, nil
}

// idleWrites gives the manager a few minutes to finish reporting. If it never does, the count shows it.
func (b *bench) idleWrites(ctx context.Context, fleet *harness.Fleet) (float64, error) {
	for range 15 {
		writes, err := writesDuring(ctx, fleet, quietSpan)
		if err != nil {
			return 0, err
		}
		if writes == 0 {
			break
		}
	}
	return writesDuring(ctx, fleet, b.duration)
}

// writeCounters are the API server's counts of writes to whatever the manager may write, but its lease.
var writeCounters = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="(?:(?:cluster)?ratelimitpolicies|configmaps|secrets|events|pods|` +
	`mutatingwebhookconfigurations)".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)$`)

func writesDuring(ctx context.Context, fleet *harness.Fleet, span time.Duration) (float64, error) {
	before, err := writesSoFar(ctx, fleet)
	if err := errors.Join(err, harness.Sleep(ctx, span)); err != nil {
		return 0, err
	}
	after, err := writesSoFar(ctx, fleet)
	return after - before, err
}

func writesSoFar(ctx context.Context, fleet *harness.Fleet) (total float64, err error) {
	page, err := fleet.Kubectl(ctx, "get", "--raw", "/metrics")
	for _, match := range writeCounters.FindAllStringSubmatch(page, -1) {
		writes, parseErr := strconv.ParseFloat(match[1], 64)
		total, err = total+writes, errors.Join(err, parseErr)
	}
	if err == nil && total < clusterPods {
		err = fmt.Errorf("the API server counts %.0f writes, fewer than the pods that were created", total)
	}
	return total, err
}
