package global_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/test/fakeapi"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

func TestSharesFollowDemandAndWaitsReachAll(t *testing.T) {
	var a *api
	w := newWorld(t, func(w *world) { a = w.serve("api", fakeapi.Options{}, declaredRate) })
	east, north, west := w.sites[0], w.sites[1], w.sites[2]
	w.awaitEvenSplit(a)
	w.expectWaitReachesIdle(a)

	stays, second, third := w.saturate(east, a), w.saturate(north, a), w.saturate(west, a)
	time.Sleep(4 * time.Second)
	w.expectUse("all three busy", a, sized(6*time.Second, 30*time.Second), 0.95)
	w.expectWaitStopsAll(a)

	w.expectNoFailure(second, third)
	time.Sleep(7 * time.Second)
	w.expectUse("one busy, from 7 s to 10 s", a, 3*time.Second, 0.85)
	w.awaitGlobalStatus(north, a, func(status *v1alpha1.GlobalStatus) bool {
		return len(status.Clusters) == 3 && status.Clusters[0].Percent >= 85
	})
	shown, err := north.Kubectl(t.Context(), "pacer", "status", "-n", north.Name)
	w.must(err)
	if !strings.Contains(shown, "north 5% (this cluster), west 5%") || !strings.Contains(shown, "last reached at") {
		t.Errorf("the plugin shows:\n%s", shown)
	}
	w.expectNoFailure(stays)
	w.expectWithinLimit(a.Log())
	w.expectNoNamesStored(a)

	w.must(west.Apply(t.Context(), a.manifest("rates: [{requests: 50, per: 1s}]")))
	w.awaitGlobalStatus(east, a, func(status *v1alpha1.GlobalStatus) bool { return status.Clusters[2].LimitsDiffer })
	alone := w.saturate(east, a)
	if log := w.expectUse("one busy, where another declares half", a, 4*time.Second, 0.25); len(log) > 4*limit/2+podsEach {
		t.Errorf("%d calls went in 4 s, at 50 a second", len(log))
	}
	w.expectNoFailure(alone)
}

// expectWaitStopsAll has the API refuse one call, and checks that every cluster keeps its wait.
func (w *world) expectWaitStopsAll(a *api) {
	const wait = 2 * time.Second
	from := time.Now()
	a.OrderWait("", wait)
	time.Sleep(wait + time.Second)
	refused := a.Log().Between(from, time.Now()).Refused()
	if len(refused) == 0 {
		w.Fatal("no call was refused")
	}
	lag := refused[len(refused)-1].Start.Sub(refused[0].Start)
	w.Logf("after one cluster was told to wait, %d more calls came, the last %v later", len(refused)-1, lag)
	if lag > 250*time.Millisecond {
		w.Error("want all to stop within 250 ms")
	}
}

// expectWaitReachesIdle checks the clusters that are not refused themselves, and so can know of a wait only through the store.
func (w *world) expectWaitReachesIdle(a *api) {
	const wait = 2 * time.Second
	from := time.Now()
	a.OrderWait("", wait)
	told := harness.StartLoad(w.Context(), 1, w.sites[0].get(0, a))
	for len(a.Log().Between(from, time.Now()).Refused()) == 0 {
		w.must(harness.Sleep(w.Context(), 10*time.Millisecond))
	}
	time.Sleep(time.Until(a.Log().Between(from, time.Now()).Refused()[0].Start.Add(250 * time.Millisecond)))
	others := harness.StartLoad(w.Context(), 1, w.sites[1].get(0, a), w.sites[2].get(1, a))
	time.Sleep(wait)
	w.expectNoFailure(told, others)
	if refused := a.Log().Between(from, time.Now()).Refused(); len(refused) != 1 {
		w.Errorf("calls went during the wait: %v", refused)
	}
}

func (w *world) expectNoNamesStored(a *api) {
	stored, err := w.store.Run(w.Context(), "HGETALL", "egress-pacer:clusters")
	w.must(err)
	secrets := []string{"one-key", "127.0.0.1", w.sites[0].Name, a.host}
	if !strings.Contains(stored, "north") || slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(stored, secret) }) {
		w.Errorf("the store holds %q", stored)
	}
	if left, err := w.store.Run(w.Context(), "TTL", "egress-pacer:clusters"); err != nil || !strings.HasPrefix(left, "86") {
		w.Errorf("the key expires in %s seconds (%v), want a day", left, err)
	}
}

func TestHighPriorityBesideABatchInAnotherCluster(t *testing.T) {
	const gap = time.Second / 30
	var a *api
	w := newWorld(t, func(w *world) {
		a = w.serve("api", fakeapi.Options{Latency: 20 * time.Millisecond}, declaredRate,
			"routes: [{name: chat, methods: [GET], paths: [/chat], priority: High}]")
	})
	east, west := w.sites[0], w.sites[2]
	w.awaitEvenSplit(a)
	chat := harness.Get(east.pods[0].Client, a.url+"/chat", east.cluster)
	// p99 leaves out the first 5 s.
	p99 := func() time.Duration {
		from := time.Now().Add(5 * time.Second)
		load := harness.StartSteady(t.Context(), gap, chat)
		time.Sleep(time.Until(from) + sized(7*time.Second, 30*time.Second))
		w.expectNoFailure(load)
		return slices.DeleteFunc(load.Outcomes(), func(o harness.Outcome) bool { return o.Start.Before(from) }).Percentile(99)
	}
	alone := p99()
	batch := w.saturate(west, a)
	w.awaitShare(west, a, 0.85, 1)
	beside := p99()
	t.Logf("High's p99 at 30%% of the quota is %v alone, and %v beside a batch", alone, beside)
	if beside > alone+100*time.Millisecond {
		t.Error("want them within 100 ms")
	}
	w.expectNoFailure(batch)
	w.expectWithinLimit(a.Log())
}

// Learning depends on chance, and about one run in ten falls short. So this judges the middle one of three APIs.
func TestClustersLearnOneLimit(t *testing.T) {
	// Probes are still frequent in a short run, and a few refusals more or less weigh much in it.
	length, mostPerHundred := sized(30*time.Second, 90*time.Second), sized(3.0, 1.0)
	var apis []*api
	w := newWorld(t, func(w *world) {
		for _, name := range []string{"first", "second", "third"} {
			apis = append(apis, w.serve(name, fakeapi.Options{Limits: []fakeapi.Limit{fakeapi.Bucket(limit, time.Second, limit/5)}, Latency: 20 * time.Millisecond}))
		}
	})
	for _, a := range apis {
		w.awaitEvenSplit(a)
		for _, s := range w.sites {
			defer w.saturate(s, a).Abandon()
		}
	}
	from := time.Now().Add(15 * time.Second)
	time.Sleep(time.Until(from) + length)

	var uses, refusals []float64
	for _, a := range apis {
		log := a.Log().Between(from, from.Add(length))
		uses = append(uses, 100*float64(len(log.Served()))/limit/length.Seconds())
		refusals = append(refusals, 100*float64(len(log.Refused()))/float64(len(log)))
	}
	t.Logf("with no limit declared, after 15 s: %.1f percent of each quota, with %.2f refusals per 100 calls", uses, refusals)
	slices.Sort(uses)
	slices.Sort(refusals)
	if middle := len(apis) / 2; uses[middle] < 90 || refusals[middle] > mostPerHundred {
		t.Errorf("want at least 90%%, with at most %v per 100", mostPerHundred)
	}
}
