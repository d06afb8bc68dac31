package policy

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

var (
	chat  = fleet.Spender{Workload: "Deployment/chat", Priority: permit.High}
	batch = fleet.Spender{Workload: "Job/batch", Priority: permit.Low}
)

// spending is a destination's status over time.
type spending struct {
	ledgers ledgers
	status  v1alpha1.RateLimitPolicyStatus
	at      time.Time
	series  map[fleet.Spender]fleet.Spending
}

func newSpending() *spending {
	status := v1alpha1.RateLimitPolicyStatus{Destinations: []v1alpha1.DestinationStatus{{Name: "d"}}}
	return &spending{ledgers: ledgers{}, status: status, at: now}
}

// run spends the same every second.
func (s *spending) run(seconds int, state v1alpha1.State, spent map[fleet.Spender]fleet.Spending) v1alpha1.DestinationStatus {
	s.status.Destinations[0].State = state
	for range seconds {
		s.at = s.at.Add(time.Second)
		s.series = s.ledgers.describe(s.at, &s.status, []observation{{spent: spent}})["d"]
	}
	return *s.status.Destinations[0].DeepCopy()
}

func TestSpendersShowWhoTakesTheQuotaNow(t *testing.T) {
	s := newSpending()
	both := map[fleet.Spender]fleet.Spending{chat: {Calls: 2, Tokens: 900}, batch: {Calls: 8, Tokens: 100, Throttled: 1, WaitedSeconds: 12}}
	d := s.run(60, v1alpha1.Pacing, both)
	first := d.Spenders[0]
	if first.Workload != batch.Workload || *first.SharePercent != 80 || first.Calls != 480 || first.Throttled != 60 ||
		first.MeanWait.Duration != 1500*time.Millisecond || math.Abs(first.CallsPerSecond.Float()-8) > 0.4 {
		t.Errorf("the largest spender is %+v", first)
	}
	if high := d.ByPriority[0]; high.Priority != "High" || *high.SharePercent != 20 {
		t.Errorf("the first priority is %+v", high)
	}

	s.status.Destinations[0].Limit = &v1alpha1.Limit{TokensPerSecond: "1000"}
	if first := s.run(1, v1alpha1.Pacing, both).Spenders[0]; first.Workload != chat.Workload || *first.SharePercent != 90 {
		t.Errorf("under a limit on tokens the largest is %+v", first)
	}
	s.status.Destinations[0].Limit = nil
	if first := s.run(90, v1alpha1.Flowing, map[fleet.Spender]fleet.Spending{chat: {Calls: 1}}).Spenders[0]; first.Workload != chat.Workload {
		t.Errorf("after the batch the largest is %+v", first)
	}

	idle := s.run(1, v1alpha1.Idle, nil)
	s.ledgers = storedLedgers(&s.status)
	if diff := cmp.Diff(idle, s.run(100, v1alpha1.Idle, nil)); diff != "" || idle.Spenders[0].SharePercent != nil {
		t.Errorf("an idle status has recent figures, or moves under a new leader: %+v\n%s", idle, diff)
	}
}

func TestSpendersAreBoundedAndLoseNoCall(t *testing.T) {
	const workloads = maxTracked + 1000
	s := newSpending()
	spent := map[fleet.Spender]fleet.Spending{batch: {Calls: 5}}
	for i := range workloads {
		spent[fleet.Spender{Workload: fmt.Sprint("Job/", i)}] = fleet.Spending{Calls: 1}
	}
	d := s.run(2, v1alpha1.Flowing, spent)
	exported := int64(0)
	for _, spending := range s.series {
		exported += spending.Calls
	}
	if len(d.Spenders) != v1alpha1.MaxSpenders || len(s.series) != maxLabelled+1 || len(s.ledgers["d"].byWorkload) != maxTracked {
		t.Errorf("%d spenders in status, %d in metrics and %d in memory", len(d.Spenders), len(s.series), len(s.ledgers["d"].byWorkload))
	}
	if exported != 2*(workloads+5) || s.series[batch].Calls != 10 {
		t.Errorf("the metrics count %d calls, %d of them for the largest", exported, s.series[batch].Calls)
	}
}
