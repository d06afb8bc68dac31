package integration_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/test/fakeapi"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

// restartEverything kills every manager and pod, so that only status remembers, and starts new ones.
func (w *world) restartEverything() {
	for _, manager := range w.fleet.RunningManagers() {
		manager.Kill()
	}
	for _, pod := range w.pods {
		pod.Kill()
		w.must(pod.Delete(w.Context()))
	}
	count := len(w.pods)
	w.pods = nil
	w.startManager()
	w.leader()
	w.startPods(count)
}

func TestALongWaitOutlivesEveryProcess(t *testing.T) {
	w := newWorld(t, setup{pods: 2, api: fakeapi.Options{QuotaOf: fakeapi.ByCredential}})
	w.api.OrderWait("Bearer held", time.Hour)
	w.expectRefusal(w.get(w.pods[0], "Authorization", "Bearer held"))
	w.awaitStatus(func(status v1alpha1.RateLimitPolicyStatus) bool { return len(status.Destinations[0].Waits) > 0 })

	w.restartEverything()
	for _, pod := range w.pods {
		stated := w.expectRefusal(w.get(pod, "Authorization", "Bearer held")).Get("Retry-After")
		if seconds, _ := strconv.Atoi(stated); seconds < 3300 || seconds > 3601 {
			t.Errorf("Retry-After is %q, want what is left of the hour", stated)
		}
		w.must(w.get(pod, "Authorization", "Bearer free")(t.Context()))
	}
	if refused := len(w.api.Log().Refused()); refused != 1 {
		t.Errorf("the API refused %d calls, want only the one that it told to wait", refused)
	}
}

func TestLongSpendOutlivesEveryProcess(t *testing.T) {
	t.Parallel()
	// Each allows ten calls at once, and no more for minutes.
	for name, rate := range map[string]string{
		"hourly bucket": "{requests: 10, per: 1h, burst: 10}",
		"daily window":  "{requests: 100, per: 24h}",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, setup{pods: 2, fields: []string{"rates: [" + rate + "]"}})
			// A sidecar that misses the leader for a moment sheds the call, which spends nothing.
			spend := func(calls int) {
				for i := range calls {
					w.await("a call to be served", func() error { return w.get(w.pods[i%2])(t.Context()) })
				}
			}
			spend(6)
			w.awaitStatus(func(status v1alpha1.RateLimitPolicyStatus) bool {
				destination := status.Destinations[0]
				return destination.Calls == 6 && len(destination.Spend) == 1
			})

			w.restartEverything()
			spend(4)
			w.expectRefusal(w.get(w.pods[0]))
			if calls := len(w.api.Log()); calls != 10 {
				t.Errorf("the API saw %d calls, want 10", calls)
			}
		})
	}
}

func TestALearnedLimitOutlivesItsLeader(t *testing.T) {
	const rate = 30
	w := newWorld(t, setup{managers: 2, pods: 3, plain: true, api: fakeapi.Options{
		Limits: []fakeapi.Limit{fakeapi.Bucket(rate, time.Second, 10)}, Latency: 20 * time.Millisecond,
	}})
	load := w.startLoad(8, w.pods...)
	pass(10 * time.Second)
	w.awaitStatus(func(status v1alpha1.RateLimitPolicyStatus) bool {
		limit := status.Destinations[0].Limit
		return limit != nil && limit.Source == "Learned" &&
			limit.RequestsPerSecond.Float() > rate*2/3 && limit.RequestsPerSecond.Float() < rate*4/3
	})
	load.Finish()

	w.leader().Stop()
	w.awaitSidecars()
	leader := w.leader()
	w.await("the new leader to know the limit", func() error {
		known, err := leader.Metric(t.Context(), "egress_pacer_limit{")
		if err == nil && known < rate/2 {
			err = fmt.Errorf("its limit is %.1f a second", known)
		}
		return err
	})
	var outcomes harness.Outcomes
	again := during(func() {
		load := w.startLoad(8, w.pods...)
		pass(3 * time.Second)
		outcomes = load.Finish()
	})
	w.expectNoFailure(outcomes)
	// A leader that knew nothing would let hundreds of calls a second go until the first refusal.
	if excess := w.api.Log().Between(again.from, again.to).WorstExcess(2*rate, 10); excess > float64(len(w.pods)) {
		t.Errorf("the new leader let %.0f calls go over twice the learned rate", excess)
	}
}
