package limiter_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/permit"

	"github.com/google/go-cmp/cmp"

	"github.com/egress-pacer/egress-pacer/pacer/config"
)

func TestShareScalesBurstAndRate(t *testing.T) {
	r := newRig(t, destination(perSecond(20, 50))).serving()
	r.SetShare(r.now(), 0)
	r.askMany(100, patient)
	r.pass(time.Second)
	r.wantPermits(0, 0)
	r.SetShare(r.now(), 0.2)
	r.pass(0)
	r.wantPermits(10, 10)
	r.pass(5 * time.Second)
	r.wantPermits(29, 31)
}

func TestCallAtATinyShareDoesNotStallALargeOne(t *testing.T) {
	for _, rate := range []config.Rate{perSecond(20, 10), perSpan(100, 5*time.Second)} {
		r := newRig(t, destination(rate)).serving()
		r.SetShare(r.now(), 0.0001)
		r.Drain(r.now(), time.Minute)
		calls := r.askMany(2, patient)
		r.pass(100 * ms)
		r.wantWent(calls[0], 50*ms, 51*ms)
		r.SetShare(r.now(), 1)
		r.pass(time.Second)
		r.wantWent(calls[1], 100*ms, 300*ms)
	}
}

func TestUnderOneSlotCallsGoOnADutyCycle(t *testing.T) {
	r := newRig(t, capped(2))
	r.SetShare(r.now(), 0.125)
	calls := r.askMany(2, plain)
	r.pass(time.Second)
	r.finish(calls[0], ok)
	r.pass(10 * time.Second)
	r.wantWent(calls[1], 3999*ms, 4*time.Second)
}

func TestDetachedSlotsCountAgainstTheSpareOnesButNotTheShare(t *testing.T) {
	r := newRig(t, capped(4))
	r.SetSpare(r.now(), "", 4)
	var adopted []*try
	for range 5 {
		adopted = append(adopted, r.request(from("away")))
		r.Adopt(adopted[len(adopted)-1].wanted.at(r.now()))
	}
	r.SetShare(r.now(), 0.5)
	r.askMany(5, plain)
	r.wantPermits(0, 0)
	for _, c := range adopted {
		r.Detach(c.Ticket)
	}
	r.pass(0)
	r.wantPermits(1, 1)
	r.Release(r.now(), adopted[0].Ticket)
	r.Release(r.now(), adopted[1].Ticket)
	r.pass(0)
	r.wantPermits(2, 2)
}

func TestAPromisedSlotGoesToAnotherOwnerOnlyOnceItIsGivenUp(t *testing.T) {
	r := newRig(t, capped(8))
	r.SetSpare(r.now(), "", 8)
	r.Promise(r.now(), "", "idle", 6)
	r.askMany(10, from("busy"))
	r.wantPermits(4, 4)
	recalled := map[string]int{}
	for _, recall := range r.TakeRecalls(nil) {
		recalled[recall.Pod] = recall.InUse
	}
	if diff := cmp.Diff(map[string]int{"idle": 0}, recalled); diff != "" {
		t.Errorf("recalled:\n%s", diff)
	}
	r.Promise(r.now(), "", "idle", 1)
	r.pass(0)
	r.wantPermits(8, 8)
	if busy, idle := r.Affordable("", "busy"), r.Affordable("", "idle"); busy != 9 || idle != 2 {
		t.Errorf("could promise %d and %d slots, want 9 and 2", busy, idle)
	}
}

// A recall that lay until the next Advance could name a pod that the leader no longer has.
func TestASummaryRecallsNoSlots(t *testing.T) {
	r := newRig(t, capped(3))
	r.SetSpare(r.now(), "", 2)
	r.Promise(r.now(), "", "idle", 3)
	r.ask(get("slow"))
	refused := get("search")
	refused.Ticket.Pod = "other"
	r.finish(r.ask(refused), throttled(5*time.Second))
	r.ask(on(permit.Key{Route: "write"}))
	r.ask(get("read"))
	if len(r.TakeRecalls(nil)) == 0 {
		t.Fatal("the waiting calls recalled no slot")
	}
	r.Summary(r.now())
	if recalls := r.TakeRecalls(nil); len(recalls) > 0 {
		t.Errorf("the summary recalled %+v", recalls)
	}
}

func TestDrainEmptiesShortRatesInPartitionsNotYetSeen(t *testing.T) {
	r := newRig(t, destination(perSecond(10, 50), perSpan(1000, time.Hour))).serving()
	r.Drain(r.now(), time.Minute)
	r.pass(time.Second)
	r.askMany(50, in("new"))
	r.wantPermits(10, 10)
}

func TestHeirGoesOnAtPaceWithNoSecondBurst(t *testing.T) {
	for name, rate := range map[string]config.Rate{"bucket": perSecond(20, 50), "window": perSpan(600, 30*time.Second)} {
		t.Run(name, func(t *testing.T) {
			r, heir := newRig(t, destination(rate)).serving(), newRig(t, destination(rate)).serving()
			r.saturate(75 * time.Second)
			state := r.Snapshot(r.now(), 10)
			heir.Restore(heir.now(), state)
			once := heir.Snapshot(heir.now(), 10)
			heir.Restore(heir.now(), state)
			if diff := cmp.Diff(once, heir.Snapshot(heir.now(), 10)); diff != "" {
				t.Errorf("restoring twice changed the state:\n%s", diff)
			}
			for range 10 {
				if got := heir.saturate(time.Second); got < 16 || got > 24 {
					t.Errorf("%d calls in the second up to %v, want 20", got, heir.elapsed)
				}
			}
		})
	}
}

func TestDailySpendOutlivesALimiter(t *testing.T) {
	d := destination(perSpan(1, 24*time.Hour))
	r, heir := newRig(t, d).serving(), newRig(t, d)
	r.ask(in("tenant"))
	r.pass(23 * time.Hour)
	heir.Restore(heir.now(), r.Snapshot(r.now(), 10))
	c := heir.ask(in("tenant"))
	heir.wantRefused(c, 0, permit.WaitTooLong)
	if got := c.refusal.RetryAfter.Round(time.Second); got != time.Hour {
		t.Errorf("RetryAfter is %v, want 1h", got)
	}
}

func TestSnapshotKeepsTheLongestWaits(t *testing.T) {
	r, heir := newRig(t, destination()), newRig(t, destination())
	for i, name := range []string{"short", "a/b#c%", "middle"} {
		r.ApplyWait(r.now(), permit.Key{Partition: name, Account: name}, throttled([]time.Duration{1, 9, 5}[i]*time.Minute))
	}
	heir.Restore(heir.now(), r.Snapshot(r.now(), 2))
	for name, held := range map[string]bool{"short": false, "a/b#c%": true, "middle": true} {
		if c := heir.ask(on(permit.Key{Partition: name, Account: name})); c.went() == held {
			t.Errorf("%s went: %t, want %t", name, c.went(), !held)
		}
	}
}

func TestChargeTakesTheBurstButCausesNoPause(t *testing.T) {
	for _, rate := range []config.Rate{perSecond(20, 50), perSpan(600, 30*time.Second)} {
		r := newRig(t, destination(rate)).serving()
		r.Charge(r.now(), "", 2400, 0, 2*time.Minute)
		r.saturate(time.Second)
		r.wantPermits(10, 20)
	}
}

func TestAdvertisedBudgetIsHandedOnAsARate(t *testing.T) {
	r, heir := newRig(t, destination()).hourly(36_000, 36_000), newRig(t, destination()).serving()
	r.askMany(3, plain)
	heir.Restore(heir.now(), r.Snapshot(r.now(), 1))
	heir.saturate(3 * time.Second)
	heir.wantPermits(29, 31)
}

func TestAgedSpendLeavesTheWindowOnTime(t *testing.T) {
	r := newRig(t, destination(perSpan(1200, time.Minute))).serving()
	r.Restore(r.now(), permit.State{Spend: []permit.Spend{{Per: time.Minute, Debt: 6 * time.Second, Used: 1200, Age: 11 * time.Second}}})
	r.Charge(r.now(), "", 215, 0, 11*time.Second)
	for range 60 {
		if got := r.saturate(time.Second); got < 12 || got > 28 {
			t.Errorf("%d calls in the second up to %v, want 20", got, r.elapsed)
		}
	}
}

func TestPartitionsLeftOutOfASnapshotGetNoSecondBurst(t *testing.T) {
	d := destination(config.Rate{Requests: 10, Per: config.Duration(time.Hour), Burst: 10})
	spend := func(r *rig) {
		for tenant := range 40 {
			r.askMany(10, in(strconv.Itoa(tenant)))
		}
	}
	r := newRig(t, d).serving()
	spend(r)
	r.wantPermits(400, 400)
	for range 2 {
		state := r.Snapshot(r.now(), 16)
		if len(state.Spend) > 16 {
			t.Fatalf("the snapshot has %d spends", len(state.Spend))
		}
		r = newRig(t, d).serving()
		r.Restore(r.now(), state)
	}
	spend(r)
	r.wantPermits(0, 0)
}

func TestWhatStandsOutIsFoundAmongManyLaterPartitions(t *testing.T) {
	r := newRig(t, destination(config.Rate{Requests: 10, Per: config.Duration(time.Hour), Burst: 10})).serving()
	r.askMany(10, in("fullest"))
	for tenant := range 20 {
		r.askMany(5, in("half "+strconv.Itoa(tenant)))
	}
	r.Restore(r.now(), permit.State{Waits: []permit.Wait{{Quota: "held/", Left: time.Hour}}, Learned: []permit.Learned{{Quota: "known/", Rate: 3}}})
	for tenant := range 5000 {
		r.ask(in(strconv.Itoa(tenant)))
	}
	want := permit.State{
		Spend:   []permit.Spend{{Partition: permit.OtherPartitions, Per: time.Hour, Debt: 30 * time.Minute}, {Partition: "fullest", Per: time.Hour, Debt: time.Hour}},
		Waits:   []permit.Wait{{Quota: "held/", Left: time.Hour}},
		Learned: []permit.Learned{{Quota: "known/", Rate: 3}},
	}
	if diff := cmp.Diff(want, r.Snapshot(r.now(), 2)); diff != "" {
		t.Errorf("the snapshot:\n%s", diff)
	}
	if got := r.Summary(r.now()).Cooldown; got != time.Hour {
		t.Errorf("the cooldown is %v, want 1h", got)
	}
}

func BenchmarkStatusOfManyPartitions(b *testing.B) {
	c := newCaller(destination(perSpan(1000, time.Hour)))
	for _, key := range tenantKeys() {
		c.call(b, key, ampleBudget)
	}
	for b.Loop() {
		c.Summary(c.now)
		c.Snapshot(c.now, 16)
	}
}

func TestTheSameSpendAtSeveralAgesIsCountedOnce(t *testing.T) {
	r := newRig(t, destination(perSpan(600, 30*time.Second)))
	for age := range 20 {
		spend := permit.Spend{Per: 30 * time.Second, Debt: 3 * time.Second, Used: 500, Age: time.Duration(age) * ms}
		r.Restore(r.now(), permit.State{Spend: []permit.Spend{spend}})
	}
	if used := r.Snapshot(r.now(), 1).Spend[0].Used; used < 499 || used > 501 {
		t.Errorf("%.0f used, want 500", used)
	}
}

func TestAShareFollowsTheLastPermit(t *testing.T) {
	r := newRig(t, destination(perSecond(10, 50))).serving()
	r.SetShare(r.now(), 0.05)
	r.Drain(r.now(), time.Minute)
	r.SpaceAfter(r.now(), "", 1, 0, r.now().Add(-500*ms))
	c := r.ask(patient)
	r.pass(2 * time.Second)
	r.wantWent(c, 1499*ms, 1501*ms)
}
