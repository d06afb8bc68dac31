package global_test

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/test/fakeapi"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

const (
	// limit is the calls a second that most tests declare, with declaredRate.
	limit        = 100
	declaredRate = "rates: [{requests: 100, per: 1s}]"
	podsEach     = 2
	allPods      = podsEach * len(clusters)
	// workers keep a pod busy.
	workers = 8
)

var clusterNames = [len(clusters)]string{"east", "north", "west"}

// A world is one test's own store, and its own installation and pods in each cluster.
type world struct {
	*testing.T
	store *harness.Store
	sites [len(clusters)]*site
	// apis is keyed by policy.
	apis map[string]*api
}

// A site is a world's part of one cluster.
type site struct {
	*harness.Fleet
	cluster string
	way     harness.Way
	pods    []*harness.Pod
}

// An api is a fake API with the name of its policy.
type api struct {
	*fakeapi.API
	policy, url, host string
}

var worlds atomic.Int32

// newWorld runs prepare once the managers are up, and then starts the pods.
func newWorld(t *testing.T, prepare func(*world)) *world {
	t.Parallel()
	w := &world{T: t, apis: map[string]*api{}}
	w.install()
	prepare(w)
	for _, s := range w.sites {
		var err error
		s.pods, err = s.StartPods(t.Context(), podsEach)
		w.must(errors.Join(err, s.AwaitSidecars(t.Context(), podsEach)))
	}
	return w
}

func (w *world) install() {
	var err error
	w.store, err = workspace.StartStore(w.Context(), "")
	w.must(err)
	w.Cleanup(func() { w.store.Kill() })
	namespace := fmt.Sprint("world-", worlds.Add(1))
	for i, cluster := range clusters {
		s := &site{cluster: clusterNames[i]}
		s.way, err = w.store.OpenWay()
		w.must(err)
		w.Cleanup(s.way.Close)
		secret, err := workspace.StoreSecret(s.way.URL())
		w.must(err)
		s.Fleet, err = cluster.Install(w.Context(), harness.FleetOptions{
			Name: namespace, Managers: 1, ManagerArgs: []string{"--cluster-name", s.cluster, "--store-dir", secret},
		})
		w.must(err)
		w.Cleanup(s.Close)
		w.sites[i] = s
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) newAPI(policy string, options fakeapi.Options) *api {
	a := &api{API: fakeapi.New(options), policy: policy}
	server := httptest.NewServer(a)
	w.Cleanup(server.Close)
	a.url, a.host = server.URL, server.Listener.Addr().String()
	return a
}

// serve starts an API, and gives it a Global policy in every cluster.
func (w *world) serve(policy string, options fakeapi.Options, fields ...string) *api {
	a := w.newAPI(policy, options)
	w.apis[policy] = a
	for _, s := range w.sites {
		w.must(s.Apply(w.Context(), a.manifest(fields...)))
	}
	return a
}

func (a *api) manifest(fields ...string) string {
	return harness.Policy(a.policy, a.host, append([]string{"scope: Global"}, fields...)...)
}

// awaitShare waits until a cluster's share is in a range.
func (w *world) awaitShare(s *site, a *api, least, most float64) {
	w.Helper()
	w.must(harness.Await(w.Context(), "the share of "+s.cluster, func() error {
		leader, err := s.Leader(w.Context())
		if err != nil {
			return err
		}
		share, err := leader.Metric(w.Context(), fmt.Sprintf(`egress_pacer_cluster_share{destination="api",namespace=%q,policy=%q}`, s.Name, a.policy))
		if err == nil && (share < least || share > most) {
			return fmt.Errorf("it is %v\n%s", share, s.Logs())
		}
		return err
	}))
}

func (w *world) awaitEvenSplit(a *api) {
	w.Helper()
	for _, s := range w.sites {
		w.awaitShare(s, a, 0.32, 0.35)
	}
}

func (w *world) awaitGlobalStatus(s *site, a *api, wanted func(*v1alpha1.GlobalStatus) bool) {
	w.Helper()
	w.must(s.AwaitStatus(w.Context(), a.policy, func(status v1alpha1.RateLimitPolicyStatus) bool {
		return status.Destinations[0].Global != nil && wanted(status.Destinations[0].Global)
	}))
}

// get is the call of one of the site's pods. The API logs it under the cluster's name.
func (s *site) get(pod int, a *api, headers ...string) harness.Call {
	return harness.Get(s.pods[pod].Client, a.url, s.cluster, slices.Concat([]string{"Authorization", "Bearer one-key"}, headers)...)
}

func (w *world) saturate(s *site, a *api) *harness.Load {
	return harness.StartLoad(w.Context(), workers, s.get(0, a), s.get(1, a))
}

func (w *world) expectNoFailure(loads ...*harness.Load) {
	w.Helper()
	for _, load := range loads {
		outcomes := load.Finish()
		if failures := outcomes.Failures(); len(failures) > 0 {
			w.Errorf("%d of %d calls failed; the first: %v", len(failures), len(outcomes), failures[0])
		}
	}
}

// expectWithinLimit checks every span of one second.
func (w *world) expectWithinLimit(log fakeapi.Log) {
	w.Helper()
	most, first := 0, 0
	for last := range log {
		for log[last].Start.Sub(log[first].Start) >= time.Second {
			first++
		}
		most = max(most, last-first+1)
	}
	w.Logf("the busiest second had %d calls, with a limit of %d", most, limit)
	if most > limit+allPods {
		w.Error("that is more than one a pod over the limit")
	}
}

// expectUse lets time pass, and checks which part of the limit was served in it.
func (w *world) expectUse(what string, a *api, length time.Duration, least float64) fakeapi.Log {
	w.Helper()
	from := time.Now()
	time.Sleep(length)
	log := a.Log().Between(from, from.Add(length))
	use := float64(len(log.Served())) / limit / length.Seconds()
	w.Logf("%s: %.1f%% of the quota", what, 100*use)
	if use < least {
		w.Errorf("want at least %.0f%%", 100*least)
	}
	return log
}
