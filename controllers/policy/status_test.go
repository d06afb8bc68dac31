package policy

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/fleet/leader"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

var now = time.Unix(1_800_000_000, 0)

type ago = map[permit.Verdict]time.Duration

func observed(name string, summary permit.Summary, answers ago) observation {
	latest := map[permit.Verdict]leader.LastAnswer{}
	for v, age := range answers {
		latest[v] = leader.LastAnswer{At: now.Add(-age)}
	}
	target := &config.Target{Destination: &config.Destination{Name: name, Hosts: []string{name + ".example"}}, Policy: &config.Policy{}}
	return observation{View: leader.View{Target: target, Summary: summary, Latest: latest}}
}

func TestStates(t *testing.T) {
	const second = time.Second
	for name, c := range map[string]struct {
		summary permit.Summary
		answers ago
		want    v1alpha1.State
	}{
		"never called":             {want: v1alpha1.Idle},
		"called a while ago":       {answers: ago{permit.OK: 6 * second}, want: v1alpha1.Idle},
		"just called":              {answers: ago{permit.Permanent: second}, want: v1alpha1.Flowing},
		"one long call":            {summary: permit.Summary{InFlight: 1}, want: v1alpha1.Flowing},
		"calls queue":              {summary: permit.Summary{Queued: 1}, want: v1alpha1.Pacing},
		"told to wait":             {summary: permit.Summary{Queued: 1, Cooldown: second}, want: v1alpha1.CoolingDown},
		"spent, with a long wait":  {permit.Summary{Cooldown: time.Hour}, ago{permit.Exhausted: time.Hour}, v1alpha1.Exhausted},
		"spent, and never retried": {answers: ago{permit.Exhausted: time.Hour}, want: v1alpha1.Idle},
		"some calls blocked":       {answers: ago{permit.Blocked: 2 * second, permit.OK: 0}, want: v1alpha1.Blocked},
		"no longer blocked":        {answers: ago{permit.Blocked: 6 * second, permit.OK: 0}, want: v1alpha1.Flowing},
	} {
		if got, _ := stateOf(now, new(observed("a", c.summary, c.answers))); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestThrottlesOutlastTheirDestination(t *testing.T) {
	var status v1alpha1.RateLimitPolicyStatus
	throttled := func(name string, count int64) observation {
		seen := observed(name, permit.Summary{}, nil)
		seen.growth = fleet.Counts{Answers: map[permit.Verdict]int64{permit.Throttled: count}}
		return seen
	}
	describeTraffic(now, &status, []observation{throttled("a", 1), throttled("b", 2), throttled("c", 4)})
	if status.Hosts != "a.example,b.example,+1" {
		t.Errorf("hosts are %q", status.Hosts)
	}
	describeTraffic(now, &status, []observation{throttled("b", 8)})
	if status.Throttled != 15 || len(status.Destinations) != 1 || status.Destinations[0].Throttled != 10 {
		t.Errorf("status is %+v", status)
	}
}

func TestABlockOutlivesItsLeaderButNotAResume(t *testing.T) {
	var status v1alpha1.RateLimitPolicyStatus
	describeTraffic(now, &status, []observation{observed("a", permit.Summary{}, ago{permit.Blocked: 0})})
	describeTraffic(now.Add(time.Minute), &status, []observation{observed("a", permit.Summary{}, nil)})
	if status.State != v1alpha1.Blocked {
		t.Errorf("under a new leader the state is %s", status.State)
	}
	resumed := observed("a", permit.Summary{}, nil)
	resumed.Target.Policy.Resumed = "now"
	describeTraffic(now.Add(time.Minute), &status, []observation{resumed})
	if status.State != v1alpha1.Idle || status.Destinations[0].LastRefusal != nil {
		t.Errorf("after a resume: %+v", status)
	}
}

func TestWritesAreSpacedByWhatChanged(t *testing.T) {
	written := v1alpha1.RateLimitPolicyStatus{ObservedGeneration: 1, Destinations: []v1alpha1.DestinationStatus{{State: v1alpha1.Flowing}}}
	for name, c := range map[string]struct {
		change func(*v1alpha1.RateLimitPolicyStatus)
		want   time.Duration
	}{
		"an edit":  {func(s *v1alpha1.RateLimitPolicyStatus) { s.ObservedGeneration++ }, 0},
		"a state":  {func(s *v1alpha1.RateLimitPolicyStatus) { s.Destinations[0].State = v1alpha1.Pacing }, 2 * time.Second},
		"a wait":   {func(s *v1alpha1.RateLimitPolicyStatus) { s.Destinations[0].RetryAt = &metav1.Time{Time: now} }, 2 * time.Second},
		"a 429":    {func(s *v1alpha1.RateLimitPolicyStatus) { s.Destinations[0].Throttled++ }, 2 * time.Second},
		"a pod":    {func(s *v1alpha1.RateLimitPolicyStatus) { s.Pods = "1/2" }, 2 * time.Second},
		"counters": {func(s *v1alpha1.RateLimitPolicyStatus) { s.Destinations[0].Calls++ }, 10 * time.Second},
	} {
		next := written.DeepCopy()
		if c.change(next); writeGap(&written, next) != c.want {
			t.Errorf("%s: %v, want %v", name, writeGap(&written, next), c.want)
		}
	}
}

func TestStatusWritesFiguresAsPeopleDo(t *testing.T) {
	got := describeLimit(permit.Limit{Source: permit.SourceDeclared, RequestsPerSecond: 4.75, TokensPerSecond: 30000})
	want := v1alpha1.Limit{Source: "Declared", Allows: "285/min, 30000 tokens/s", RequestsPerSecond: "4.75", TokensPerSecond: "30000"}
	if *got != want {
		t.Errorf("got %+v, want %+v", *got, want)
	}
	if stored := v1alpha1.Decimal("4750m").Float(); stored != 4.75 {
		t.Errorf("a figure of version 0.1 reads as %v", stored)
	}
	if per := storedSpend(now, []permit.Spend{{Per: 24 * time.Hour}})[0].Per; per != "24h" {
		t.Errorf("a day is written as %s", per)
	}
}

func TestWaitsAndSpendComeBackFromStatusAged(t *testing.T) {
	policy := v1alpha1.RateLimitPolicy{ObjectMeta: metav1.ObjectMeta{Name: "p"}}
	policy.Status.Destinations = []v1alpha1.DestinationStatus{{
		Name:  "d",
		Waits: storedWaits(now, []permit.Wait{{Quota: "long", Left: time.Hour - time.Millisecond, Routes: []uint32{1<<32 - 1}}, {Quota: "over", Left: time.Second}}),
		Spend: storedSpend(now, []permit.Spend{{Per: time.Hour, Debt: 20 * time.Minute, Used: 100}, {Per: time.Minute, Used: 5}}),
	}}
	want := permit.State{
		Waits: []permit.Wait{{Quota: "long", Left: 45 * time.Minute, Routes: []uint32{1<<32 - 1}}},
		Spend: []permit.Spend{{Per: time.Hour, Debt: 20 * time.Minute, Used: 100, Age: 15 * time.Minute}},
	}
	for _, resumed := range []string{"", "while no manager was up"} {
		if policy.Annotations = map[string]string{v1alpha1.ResumeAnnotation: resumed}; resumed != "" {
			want.Waits = nil
		}
		if diff := cmp.Diff(want, inheritedStates(now.Add(15*time.Minute), []v1alpha1.RateLimitPolicy{policy})[fleet.PolicyID{Name: "p"}.Quota("d")]); diff != "" {
			t.Errorf("resumed %q (-want +got):\n%s", resumed, diff)
		}
	}
}
