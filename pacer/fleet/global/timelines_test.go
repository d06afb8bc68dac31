package global_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet/global"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

var busy = global.Need{0, 1, 0}

// settled returns a world whose clusters have these needs, and have found their shares.
func settled(needs ...global.Need) *world {
	w := newWorld(1, len(needs))
	for i, need := range needs {
		w.sites[i].need = need
	}
	w.pass(global.Lease+5*time.Second, nil)
	return w
}

func expectShares(t *testing.T, w *world, want ...float64) {
	t.Helper()
	for i, s := range w.sites {
		if math.Abs(s.share()-want[i]) > 0.01 {
			t.Fatalf("want shares of %v\n%v", want, w)
		}
	}
}

func TestSharesFollowNeed(t *testing.T) {
	w := settled(busy, busy, busy)
	expectShares(t, w, 0.333, 0.333, 0.333)
	w.sites[1].need, w.sites[2].need = global.Need{}, global.Need{}
	w.pass(4*time.Second, nil)
	expectShares(t, w, 0.9, 0.05, 0.05)
}

func TestHigherPriorityIsMetFirst(t *testing.T) {
	w := settled(global.Need{0.6, 0, 0}, global.Need{0, 0, 1}, global.Need{})
	expectShares(t, w, 0.65, 0.3, 0.05)
	w.sites[0].need = global.Need{1, 0, 0}
	w.pass(4*time.Second, nil)
	expectShares(t, w, 0.9, 0.05, 0.05)
}

func TestWithNoStoreAllEndAtAnEvenSplit(t *testing.T) {
	w := settled(busy, global.Need{}, global.Need{})
	w.down = true
	w.pass(global.Lease/2, nil)
	expectShares(t, w, 0.9, 0.05, 0.05)
	w.pass(global.SilentAfter, nil)
	expectShares(t, w, 0.333, 0.333, 0.333)
}

func TestLostDataChangesNoShare(t *testing.T) {
	w := settled(busy, global.Need{}, global.Need{})
	old := w.backup()
	w.posts = map[string]*global.Post{}
	w.pass(calm, func() { expectShares(t, w, 0.9, 0.05, 0.05) })
	w.posts = old
	w.pass(calm, func() { expectShares(t, w, 0.9, 0.05, 0.05) })
}

func TestACutOffClusterKeepsAnEvenSplitUntilItLeaves(t *testing.T) {
	w := settled(busy, global.Need{}, busy)
	w.sites[0].cutOff = true
	w.pass(calm, nil)
	expectShares(t, w, 0.333, 0.05, 0.617)

	// An emptied store forgets nobody, so a newcomer leaves it that much too.
	w.posts = map[string]*global.Post{}
	w.pass(time.Second, nil)
	w.join().need = busy
	w.pass(calm, nil)
	expectShares(t, w, 0.333, 0.033, 0.317, 0.317)

	w.sites[0].leader, w.sites[0].gone, w.posts["a"] = nil, true, nil
	w.pass(4*time.Second, nil)
	expectShares(t, w, 0, 0.05, 0.475, 0.475)
}

func TestADeadClusterIsForgottenAfterADay(t *testing.T) {
	w := settled(busy, busy)
	w.sites[0].leader, w.sites[0].gone = nil, true
	w.now += global.ForgetAfter * 9 / 10
	w.pass(calm, nil)
	expectShares(t, w, 0, 0.5)
	w.now += global.ForgetAfter * 2 / 10
	w.pass(calm, nil)
	expectShares(t, w, 0, 1)
}

func TestALeaderThatNeverReachedTheStoreTakesTheSmallestShare(t *testing.T) {
	w := newWorld(1, 1)
	w.sites[0].need, w.down = busy, true
	w.pass(calm, nil)
	expectShares(t, w, global.SmallestShare)
}

func TestOneBusyClusterCanSpendAWholeBudget(t *testing.T) {
	w := settled(global.Need{}, global.Need{}, global.Need{})
	w.budget, w.sites[0].need = 1000, busy
	w.pass(time.Minute, nil)
	if spent := w.sites[0].spent; spent < 999 || spent > 1000+rounding {
		t.Errorf("it spent %v of 1000", spent)
	}
}

func TestWhatAClusterSpentOutlivesIt(t *testing.T) {
	w := settled(global.Need{}, global.Need{})
	leaver := w.sites[0]
	w.budget, leaver.need = 1000, busy
	w.pass(5*time.Second, nil)
	leaver.need = global.Need{}
	w.pass(2*time.Second, nil)
	leaver.leader, leaver.gone, w.posts["a"] = nil, true, nil
	w.pass(time.Second, nil)
	w.join().need, w.sites[1].need = busy, busy
	w.pass(time.Minute, nil)
	if spent := w.total(func(s *site) float64 { return s.spent }); leaver.spent < 300 || spent < 999 || spent > 1000+rounding {
		t.Errorf("want 1000 spent in all\n%v", w)
	}
}

func TestANewLeaderMakesUpForALostCount(t *testing.T) {
	w := settled(global.Need{}, global.Need{})
	s := w.sites[0]
	w.budget, s.need = 1000, busy
	w.pass(5*time.Second, nil)
	s.need = global.Need{}
	w.pass(time.Second, nil)
	s.uncounted, s.need = s.spent/2, busy
	w.elect(s)
	w.pass(time.Minute, nil)
	if s.spent < 999 || s.spent > 1000+rounding {
		t.Errorf("it spent %v of 1000", s.spent)
	}
}

func TestTwoClustersWithOneNameAreTold(t *testing.T) {
	w := settled(busy, busy)
	if s := w.sites[0]; s.leader.NameTaken(w.clock(s)) {
		t.Fatal("a name of its own counts as taken")
	}
	w.sites[1].name = "a"
	w.elect(w.sites[1])
	w.pass(5*time.Second, nil)
	for _, s := range w.sites {
		if !s.leader.NameTaken(w.clock(s)) {
			t.Error("a cluster has not noticed its twin")
		}
	}
}

func TestAWaitArrivesOnceByAlertOrByPost(t *testing.T) {
	w := settled(busy, busy, busy)
	a, alerted, missed := w.sites[0], w.sites[1], w.sites[2]
	wait := permit.Wait{Quota: "key", Left: time.Minute}
	alert := a.leader.Announce(w.clock(a), map[string][]permit.Wait{quotaName: {wait}})
	if got := alerted.leader.Alerted(alert)[quotaName]; len(got) != 1 || got[0].Left != wait.Left {
		t.Fatalf("the alert brought %v", got)
	}
	w.pass(5*time.Second, nil)
	if len(a.waits) != 0 || len(alerted.waits) != 0 {
		t.Errorf("posts repeated the wait: %v and %v", a.waits, alerted.waits)
	}
	if len(missed.waits) != 1 || missed.waits[0].Left < wait.Left-time.Second {
		t.Errorf("posts brought %v to the cluster that missed the alert", missed.waits)
	}
}

func TestABurstHoldsBesideAClusterThatDeclaresNone(t *testing.T) {
	window := config.Rate{Requests: 1000, Per: config.Duration(time.Second)}
	bucket := config.Rate{Requests: 1000, Per: window.Per, Burst: 1}
	for _, rates := range [][]config.Rate{{bucket, window}, {window, bucket}} {
		own, other := &config.Destination{Rates: rates[:1]}, &config.Destination{Rates: rates[1:]}
		if got := global.LimitsOf(own).Lowered(global.LimitsOf(other)).ApplyTo(own, false); !slices.Equal(got.Rates, rates) {
			t.Errorf("the rates are %v, want %v", got.Rates, rates)
		}
	}
}

func TestDifferingLimitsGiveWayToTheLower(t *testing.T) {
	second, minute := config.Duration(time.Second), config.Duration(time.Minute)
	own := &config.Destination{Rates: []config.Rate{{Requests: 100, Per: second}}, MaxConcurrent: 5}
	other := &config.Destination{Rates: []config.Rate{{Requests: 900, Per: minute}, {Requests: 40, Per: second}}, MaxConcurrent: 8}
	w := newWorld(1, 2)
	w.sites[0].limits, w.sites[1].limits = global.LimitsOf(own), global.LimitsOf(other)
	w.pass(calm, nil)

	grant := w.sites[0].grant
	lowest := w.sites[0].limits.Lowered(grant.Others)
	got := lowest.ApplyTo(own, false)
	if want := []config.Rate{{Requests: 40, Per: second}, {Requests: 900, Per: minute}}; !slices.Equal(got.Rates, want) || got.MaxConcurrent != 5 {
		t.Errorf("the limits are %v with %d slots, want %v with 5", got.Rates, got.MaxConcurrent, want)
	}
	if part := lowest.PartOf(global.LimitsOf(own)); part != 0.4 || !grant.Clusters[1].LimitsDiffer {
		t.Errorf("pods get %v of their own limits, and the clusters are %v", part, grant.Clusters)
	}
}
