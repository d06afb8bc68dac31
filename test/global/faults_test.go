package global_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/test/fakeapi"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

const (
	// Each fault has a tenant, and so a daily budget, of its own.
	tenantHeader = "X-Tenant"
	budget       = 200
	mostUnspent  = budget / 10
	// fittingGap spaces the calls of a cluster whose demand is 30% of the limit, which fits an even split.
	fittingGap = time.Second / 30
)

// A fault breaks something, waits, and mends it.
type fault struct {
	name  string
	cause func(w *world, wait func())
}

var storeFaults = []fault{
	{"the store is killed and restarts empty", func(w *world, wait func()) {
		w.store.Kill()
		wait()
		w.must(w.store.Restart(w.Context()))
	}},
	{"the store is frozen", func(w *world, wait func()) {
		w.store.Freeze()
		wait()
		w.store.Thaw()
	}},
	{"the store is rolled back", func(w *world, wait func()) {
		_, err := w.store.Run(w.Context(), "SAVE")
		w.must(err)
		wait()
		w.store.Kill()
		w.must(w.store.Restart(w.Context()))
	}},
}

var clusterFaults = []fault{
	{"the busy cluster is cut off", func(w *world, wait func()) {
		w.sites[0].way.SetFault(harness.Silence)
		wait()
		w.sites[0].way.SetFault(harness.Healthy)
	}},
	{"the busy cluster changes leader", func(w *world, wait func()) {
		leader, err := w.sites[0].Leader(w.Context())
		w.must(err)
		_, err = w.sites[0].StartManager(w.Context())
		w.must(err)
		sized(leader.Stop, leader.Kill)()
		wait()
	}},
	{"a cluster leaves and joins again", func(w *world, wait func()) {
		west := w.sites[2]
		leader, err := west.Leader(w.Context())
		w.must(err)
		for _, pod := range west.pods {
			w.must(pod.Delete(w.Context()))
		}
		west.pods = nil
		leader.Stop()
		_, err = w.store.Run(w.Context(), "HSET", "egress-pacer:clusters", west.cluster, "left")
		w.must(err)
		wait()
		_, err = west.StartManager(w.Context())
		w.must(err)
		west.pods, err = west.StartPods(w.Context(), podsEach)
		w.must(errors.Join(err, west.AwaitSidecars(w.Context(), podsEach)))
		joined := w.saturate(west, w.apis["api"])
		w.awaitShare(west, w.apis["api"], 0.25, 1)
		w.expectNoFailure(joined)
	}},
}

func TestFaultsOfTheStore(t *testing.T) { runFaults(t, storeFaults) }

func TestFaultsOfACluster(t *testing.T) { runFaults(t, clusterFaults) }

// runFaults causes each fault at the worst moment: one cluster has nearly all of the quota, and the
// others start to call just then. All three are spending a daily budget meanwhile.
func runFaults(t *testing.T, faults []fault) {
	var paced, daily *api
	w := newWorld(t, func(w *world) {
		paced = w.serve("api", fakeapi.Options{}, declaredRate)
		daily = w.serve("daily", fakeapi.Options{QuotaOf: func(r *http.Request) string { return r.Header.Get(tenantHeader) }},
			"partition: {by: Header, header: "+tenantHeader+"}", "maxWait: 2s",
			fmt.Sprintf("rates: [{requests: 60, per: 1s}, {requests: %d, every: Day, timeZone: %s}]", budget, zoneAtNoon()))
	})
	w.awaitEvenSplit(paced)
	batch := w.saturate(w.sites[0], paced)
	for _, f := range faults {
		t.Log(f.name)
		w.awaitShare(w.sites[0], paced, 0.85, 1)
		spenders := w.spend(daily, f.name)
		time.Sleep(time.Second)
		var steady []*harness.Load
		f.cause(w, func() {
			for _, s := range w.sites[1:] {
				if len(s.pods) > 0 {
					steady = append(steady, harness.StartSteady(t.Context(), fittingGap, s.get(0, paced)))
				}
			}
			time.Sleep(sized(3*time.Second, 45*time.Second))
		})
		time.Sleep(time.Second)
		w.expectNoFailure(steady...)
		t.Logf("the longest call took %v", steady[0].Outcomes().Percentile(100))
		w.expectBudgetSpent(daily, f.name, spenders)
	}
	w.expectNoFailure(batch)
	w.expectWithinLimit(paced.Log())
	w.awaitGlobalStatus(w.sites[1], paced, func(status *v1alpha1.GlobalStatus) bool {
		return len(status.Clusters) == len(clusters) && status.StoreProblem == ""
	})
}

// zoneAtNoon returns a time zone whose day will not end during the test.
func zoneAtNoon() string { return fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12) }

func (w *world) spend(a *api, tenant string) *harness.Load {
	var calls []harness.Call
	for _, s := range w.sites {
		calls = append(calls, s.get(1, a, tenantHeader, tenant))
	}
	return harness.StartLoad(w.Context(), 2, calls...)
}

// expectBudgetSpent waits until a tenant's calls have stopped at the end of its budget.
func (w *world) expectBudgetSpent(a *api, tenant string, spenders *harness.Load) {
	w.Helper()
	var spent fakeapi.Log
	w.must(harness.Await(w.Context(), "the end of the budget", func() error {
		spent = a.Log().Where(func(c fakeapi.Call) bool { return c.Quota == tenant })
		if len(spent) <= budget+allPods && (len(spent) < budget-mostUnspent || time.Since(spent[len(spent)-1].Start) < 2*time.Second) {
			return fmt.Errorf("%d calls have gone", len(spent))
		}
		return nil
	}))
	spenders.Abandon()
	w.Logf("%d calls went on a daily budget of %d", len(spent), budget)
	if len(spent) > budget+allPods {
		w.Error("that is more than one a pod over the budget")
	}
}

func TestAGlobalDestinationWithNoStoreSaysWhatToSet(t *testing.T) {
	fleet, err := clusters[0].Install(t.Context(), harness.FleetOptions{Name: "no-store", Managers: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Close)
	w := &world{T: t}
	a := w.newAPI("api", fakeapi.Options{})
	w.must(fleet.Apply(t.Context(), strings.Replace(a.manifest(declaredRate), "Global", "Fleet", 1)))
	_, err = fleet.Kubectl(t.Context(), "-n", fleet.Name, "patch", "pacing", "api", "--type=json",
		`-p=[{"op":"replace","path":"/spec/destinations/0/scope","value":"Global"}]`)
	w.must(err)
	w.must(fleet.AwaitStatus(t.Context(), "api", func(status v1alpha1.RateLimitPolicyStatus) bool {
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		return ready.Reason == v1alpha1.ReasonNoStore && strings.Contains(ready.Message, "store.secretName")
	}))
	s := &site{Fleet: fleet}
	s.pods, err = fleet.StartPods(t.Context(), podsEach)
	w.must(errors.Join(err, fleet.AwaitSidecars(t.Context(), podsEach)))
	load := w.saturate(s, a)
	w.expectUse("with no store", a, 2*time.Second, 0.5)
	w.expectNoFailure(load)
	w.expectWithinLimit(a.Log())
}
