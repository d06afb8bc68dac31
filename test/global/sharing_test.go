package global_test

import (
	"net/http"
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

func TestClustersLearnOneLimit(t *testing.T) {
	// Probes are still frequent in a short run, and a few refusals more or less weigh much in it.
	mostPerHundred := sized(3, 1)
	var a *api
	w := newWorld(t, func(w *world) {
		a = w.serve("api", fakeapi.Options{Limits: []fakeapi.Limit{fakeapi.Bucket(limit, time.Second, limit/5)}, Latency: 20 * time.Millisecond})
	})
	w.awaitEvenSplit(a)
	loads := []*harness.Load{w.saturate(w.sites[0], a), w.saturate(w.sites[1], a), w.saturate(w.sites[2], a)}
	time.Sleep(15 * time.Second)
	log := w.expectUse("no limit declared, after 15 s", a, sized(15*time.Second, 90*time.Second), 0.9)
	refused := log.Where(func(c fakeapi.Call) bool { return c.Status == http.StatusTooManyRequests })
	t.Logf("%.2f refusals per 100 calls", 100*float64(len(refused))/float64(len(log)))
	if 100*len(refused) > mostPerHundred*len(log) {
		t.Errorf("want at most %d", mostPerHundred)
	}
	for _, load := range loads {
		load.Abandon()
	}
}
