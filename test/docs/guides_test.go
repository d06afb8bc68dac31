package docs

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/test/fakeapi"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

func TestGuideToObserving(t *testing.T) {
	api := fakeapi.New(fakeapi.Options{QuotaOf: fakeapi.ByCredential})
	r := follow(t, "observe.md", api, harness.FleetOptions{Name: "observe"})
	r.apply(0)
	client := r.start("observe", "crawler").Client
	callWith := func(key string) harness.Call {
		return harness.Get(client, "http://api.github.com/repos", "crawler", "Authorization", key)
	}

	// An observer passes each refusal on, and does not heed the wait that it states.
	api.OrderWait("first", time.Hour)
	r.refusal(callWith("first"))
	r.refusal(callWith("first"))
	if log := api.Log(); len(log) != 2 {
		t.Errorf("the app made 2 calls, and the API got %d", len(log))
	}
	r.must(r.fleet.AwaitStatus(t.Context(), "github", func(status v1alpha1.RateLimitPolicyStatus) bool { return status.Throttled > 0 }))
	r.expectOutput("kubectl pacer status", "mode is Observe")

	r.run("kubectl patch")
	r.await("the same pod to sit out a wait and succeed", func() error {
		api.OrderWait("second", time.Second)
		return callWith("second")(t.Context())
	})
}

func TestGuideToChatAndBatch(t *testing.T) {
	t.Parallel()
	for index, place := range []struct {
		name, chat, batch string
		options           harness.FleetOptions
	}{
		{"one namespace", "llm", "llm", harness.FleetOptions{Name: "llm"}},
		{"two namespaces", "web", "data", harness.FleetOptions{Name: "web", MoreNamespaces: []string{"data"}, ClusterPolicies: true}},
	} {
		t.Run(place.name, func(t *testing.T) {
			api := fakeapi.New(fakeapi.Options{
				Limits: []fakeapi.Limit{fakeapi.Bucket(40, time.Second, 20)}, Headers: fakeapi.Anthropic, TrueRetryAfter: true,
			})
			r := follow(t, "chat-and-batch.md", api, place.options)
			r.apply(index)
			chat, batch := r.start(place.chat, "chat"), r.start(place.batch, "batch")
			const url = "http://api.anthropic.com/v1/messages"
			batchLoad := r.flood(harness.Get(batch.Client, url, "batch"))
			r.nextCalls(api, 30)
			chatLoad := r.flood(harness.Get(chat.Client, url, "chat"))
			r.nextCalls(api, 20)

			// With no priorities, the two pods would get half each.
			log := r.nextCalls(api, 100)
			if got := len(log.From("batch")); got == 0 || got > 25 {
				t.Errorf("the batch made %d of 100 calls, want about a twentieth", got)
			}
			r.expectNoFailure(slices.Concat(chatLoad.Abandon(), batchLoad.Abandon()))
		})
	}
}

func TestGuideToADailyBudget(t *testing.T) {
	api := fakeapi.New(fakeapi.Options{})
	r := follow(t, "daily-budget.md", api, harness.FleetOptions{Name: "budget"})
	midnight := nextMidnightInLosAngeles(r)
	r.apply(0)
	const url = "http://maps.example.com/geocode"
	calls := []harness.Call{
		harness.Get(r.start("budget", "geocoder").Client, url, "first"),
		harness.Get(r.start("budget", "geocoder").Client, url, "second"),
	}
	spendUpTo := func(total int) {
		for i := len(api.Log()); i < total; i++ {
			r.must(calls[i%len(calls)](t.Context()))
		}
		for _, call := range calls {
			answer := r.refusal(call)
			seconds, _ := strconv.Atoi(answer.Header.Get("Retry-After"))
			if off := time.Until(midnight) - time.Duration(seconds)*time.Second; off.Abs() > time.Minute {
				t.Errorf("Retry-After is %d, which is %v from midnight", seconds, off)
			}
			if !strings.Contains(r.guide.Code("http")[0], strings.TrimSpace(answer.Body)) {
				t.Errorf("the guide does not show the answer %s", answer.Body)
			}
		}
		if got := len(api.Log()); got != total {
			t.Errorf("the API got %d calls, want %d", got, total)
		}
	}

	spendUpTo(1000)
	r.expectOutput("kubectl pacer status", "Exhausted")
	r.expectOutput("kubectl events", "BudgetNearlySpent")
	r.run("kubectl patch")
	r.await("the raised budget", func() error { return calls[0](t.Context()) })
	spendUpTo(1500)
}

// nextMidnightInLosAngeles first lets a midnight pass that could fall within the test.
func nextMidnightInLosAngeles(r *reader) time.Time {
	const margin = 3 * time.Minute
	zone, err := time.LoadLocation("America/Los_Angeles")
	r.must(err)
	year, month, day := time.Now().Add(margin).In(zone).Date()
	time.Sleep(time.Until(time.Date(year, month, day, 0, 0, 1, 0, zone)))
	return time.Date(year, month, day+1, 0, 0, 0, 0, zone)
}

// inHouse words a fake API's answers as the guide describes them.
type inHouse struct {
	api     *fakeapi.API
	refusal string
}

func (h *inHouse) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	answer := httptest.NewRecorder()
	h.api.ServeHTTP(answer, request)
	w.Header().Set("Content-Type", "application/json")
	for ours, usual := range map[string]string{"X-Plan": "Limit", "X-Spare": "Remaining", "X-Refill": "Reset"} {
		w.Header().Set(ours, answer.Header().Get("X-RateLimit-"+usual))
	}
	if answer.Code == http.StatusTooManyRequests {
		_, _ = io.WriteString(w, h.refusal)
		return
	}
	_, _ = answer.Body.WriteTo(w)
}

func TestGuideToAnInHouseAPI(t *testing.T) {
	const allowed = 10
	api := fakeapi.New(fakeapi.Options{Limits: []fakeapi.Limit{fakeapi.FixedWindow(allowed, time.Second)}, Headers: fakeapi.Trio})
	server := &inHouse{api: api}
	r := follow(t, "in-house-api.md", server, harness.FleetOptions{Name: "in-house"})
	saved := r.guide.Code("http")[0]
	_, server.refusal, _ = strings.Cut(saved, "\n\n")
	r.save("refusal.txt", saved)
	r.save("inventory.yaml", r.guide.Policies()[0])
	r.expectOutput("kubectl pacer probe - ", "This is not a rate limit")
	r.expectOutput("kubectl pacer probe -f", "responses[0]")

	r.apply(0)
	client := r.start("in-house", "shop").Client
	call := func() {
		response, err := client.Get("http://inventory.example.com/items")
		r.must(err)
		defer response.Body.Close()
		if body, err := io.ReadAll(response.Body); err != nil || string(body) != `{"ok":true}` {
			t.Errorf("the app got %s, %v", body, err)
		}
	}
	for range 3 * allowed {
		call()
	}
	if refused := len(api.Log().Refused()); refused > 0 {
		t.Errorf("the headers should prevent refusals, but there were %d", refused)
	}
	api.OrderWait("", time.Millisecond)
	call()
	if len(api.Log().Refused()) == 0 {
		t.Error("the rule was not tried, as the API refused nothing")
	}
}

// test/global follows this guide with a store, which `make test` does not ask for.
func TestGuideToClustersWithNoStore(t *testing.T) {
	r := follow(t, "span-clusters.md", http.NotFoundHandler(), harness.FleetOptions{Name: "shop"})
	r.save("partner.yaml", r.guide.Policies()[0])
	_, err := r.fleet.Kubectl(t.Context(), "apply", "-f", r.dir+"/partner.yaml")
	r.must(err)
	r.must(r.fleet.AwaitStatus(t.Context(), "partner", func(status v1alpha1.RateLimitPolicyStatus) bool {
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		return ready != nil && ready.Reason == "NoStore"
	}))
}

func TestGuideToSlowCalls(t *testing.T) {
	api := fakeapi.New(fakeapi.Options{})
	r := follow(t, "slow-calls.md", api, harness.FleetOptions{Name: "slow"})
	r.apply(0)
	web, reindex := r.start("slow", "web"), r.start("slow", "reindex")
	const url = "http://catalog.example.com/v1/search"
	r.flood(harness.Get(web.Client, url, "web"), harness.Get(reindex.Client, url, "reindex"))
	r.expectOutput("kubectl pacer status", "calls are held by declared requests/1s of route search")
	r.expectOutput("kubectl pacer top", "reindex")

	// Until the patch, the two pods take turns.
	r.run("kubectl patch")
	r.await("web to go first", func() error {
		if got := len(r.nextCalls(api, 8).From("reindex")); got > 1 {
			return fmt.Errorf("reindex made %d of 8 calls", got)
		}
		return nil
	})
}
