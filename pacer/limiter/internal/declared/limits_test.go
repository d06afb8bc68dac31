package declared_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/declared"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

type metered struct {
	declared.Limits
	usage declared.Usage
	// cost is what each call costs.
	cost unit.Amounts
}

func newMetered(rates ...config.Rate) *metered {
	m := &metered{cost: unit.Amounts{unit.Requests: 1}}
	m.edit(0, rates...)
	return m
}

func (m *metered) edit(now unit.Instant, rates ...config.Rate) {
	m.SetRates(&unit.Wall{}, now, unit.Whole, rates, slices.Values([]*declared.Usage{&m.usage}))
}

// saturate sends calls as soon as they may go, each answered at once, and returns when they went.
func (m *metered) saturate(from, to unit.Instant, share unit.Share) (sent []unit.Instant) {
	for now := m.ReadyAt(&m.usage, from, share, m.cost); now < to; now = m.ReadyAt(&m.usage, now, share, m.cost) {
		m.Spend(&m.usage, now, share, m.cost)
		m.usage.Ended(now, now)
		sent = append(sent, now)
	}
	return sent
}

func perMinute(requests, burst int64) config.Rate {
	return config.Rate{Requests: requests, Per: config.Duration(time.Minute), Burst: burst}
}

func TestAWindowLetsATenthGoAtOnceAndNeverHoldsMoreThanItsNumber(t *testing.T) {
	sent := newMetered(perMinute(100, 0)).saturate(0, 600, unit.Whole)
	if sent[9] != 0 || sent[10] == 0 || len(sent) < 980 {
		t.Errorf("the 10th call went at %v and the 11th at %v, of %d in all", sent[9], sent[10], len(sent))
	}
	for i := range sent[100:] {
		if span := sent[i+100].Sub(sent[i]); span <= 60 {
			t.Fatalf("101 calls went within %v s", span)
		}
	}
}

func TestAShareScalesABucket(t *testing.T) {
	for share, want := range map[unit.Share]float64{1: 50 + 600, 0.2: 10 + 120} {
		if got := len(newMetered(perMinute(60, 50)).saturate(0, 600, share)); math.Abs(float64(got)-want) > 1 {
			t.Errorf("a share of %v sent %d calls, want %v", share, got, want)
		}
	}
}

func TestNeitherAnEditNorAHandoverGivesASecondBurst(t *testing.T) {
	m, heir := newMetered(perMinute(60, 50)), newMetered(perMinute(60, 50))
	m.saturate(0, 10, unit.Whole)
	heir.Restore(&heir.usage, 10, unit.Whole, m.Describe(&m.usage, 0, 10, unit.Whole))
	m.edit(10, perMinute(120, 50))
	if edited, handed := len(m.saturate(10, 20, unit.Whole)), len(heir.saturate(10, 20, unit.Whole)); edited > 21 || handed > 11 {
		t.Errorf("in 10 s, %d calls went after the edit and %d after the handover; want 20 and 10", edited, handed)
	}
}

func TestPromisedAndUnpromisedSlotsComeOutOfTheSameSpareOnes(t *testing.T) {
	promises, partition := declared.NewPromises(), &declared.Usage{}
	promises.Spare = 4
	promises.Promise("idle", 4)
	promises.Count("busy", partition, 2)
	if promises.Allow("busy", partition) || !promises.Allow("idle", partition) || !promises.Allow("new", partition) {
		t.Error("with no spare slot, a pod may not take just what it was promised")
	}
	promises.Promise("idle", 1)
	if !promises.Allow("busy", partition) || promises.Affordable("idle") != 4 {
		t.Error("slots that were given up are not spare again")
	}
}

// mostWithin returns the most calls that went in any span of a length.
func mostWithin(sent []unit.Instant, length unit.Seconds) (most int) {
	first := 0
	for last := range sent {
		for sent[last].Sub(sent[first]) >= length {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

// A call that is delayed on its way counts, at the API, among the calls of the next span. If a burst came
// back in each span, a delay just over the margin would put the whole burst over the limit.
func TestADelayPutsOnlyItsOwnWorthOfCallsOverAWindow(t *testing.T) {
	const delay, spareCalls = 0.03, 2
	sizes := []struct{ limit, cost float64 }{{30, 1}, {100, 1}, {1000, 1}, {305, 3}, {10_050, 100}}
	for _, per := range []unit.Seconds{0.2, 1, 2, 5, 10, 60} {
		for _, size := range sizes {
			for _, stall := range []unit.Seconds{0, per / 30, per / 10, 3 * per} {
				m := newMetered(config.Rate{Requests: int64(size.limit), Per: config.Duration(per.Duration())})
				m.cost[unit.Requests] = size.cost
				stalled := unit.Instant(0).Add(3.5 * per)
				sent := m.saturate(0, stalled, unit.Whole)
				sent = append(sent, m.saturate(stalled.Add(stall), stalled.Add(stall+8*per), unit.Whole)...)

				allowed := size.limit/size.cost*float64((per+delay)/per) + spareCalls
				if most := mostWithin(sent, per+delay); float64(most) > allowed {
					t.Errorf("%+v in %v s, with a stall of %v s: %d calls can arrive in one span, want at most %.1f", size, per, stall, most, allowed)
				}
			}
		}
	}
}

func TestAShareOfAWindowLosesOnlyTheMargin(t *testing.T) {
	const seconds, perSecond = 200, 100
	for _, share := range []unit.Share{0.05, 0.1, 0.25, 1.0 / 3, 0.4, 0.5, 0.9, unit.Whole} {
		m := newMetered(config.Rate{Requests: perSecond, Per: config.Duration(time.Second)})
		if used := float64(len(m.saturate(0, seconds, share))) / share.Of(seconds*perSecond); used < 0.98 {
			t.Errorf("a share of %v used %.3f of its part", share, used)
		}
	}
}
