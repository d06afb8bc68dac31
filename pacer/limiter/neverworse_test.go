package limiter_test

import (
	"cmp"
	"fmt"
	"os"
	"testing"
)

// harm compares the runs of many cases through the limiter with their runs without a pacer.
type harm struct {
	// served is in percent of the calls served with no pacer, and refusals per 100 served.
	served, refusals, unpacedRefusals spread
	// slowness is above 1 if the median is over 1.5 times that with no pacer plus 0.25 s, or p99 over twice plus 1 s.
	slowness spread
	// lag is how many seconds later than with no pacer the rate was back after the last spell.
	lag spread
	// failing counts the cases with a failed call, and failingMore those with more than with no pacer.
	failing, failingMore int
}

func (h *harm) add(c appCase) {
	unpaced, paced := c.unpaced(), c.paced()
	served, baseline := float64(len(paced.servedAt)), float64(len(unpaced.servedAt))
	h.served = append(h.served, 100*paced.work()/unpaced.work())
	h.refusals = append(h.refusals, 100*float64(paced.refused)/served)
	h.unpacedRefusals = append(h.unpacedRefusals, 100*float64(unpaced.refused)/baseline)
	h.slowness = append(h.slowness, max(
		paced.latencies.at(0.5)/(1.5*unpaced.latencies.at(0.5)+0.25),
		paced.latencies.at(0.99)/(2*unpaced.latencies.at(0.99)+1)))
	usual := unpaced.servedIn(c.lasts-40, c.lasts-10) / 30
	h.lag = append(h.lag, c.backAt(paced, usual)-c.backAt(unpaced, usual))
	if paced.failed > 0 {
		h.failing++
	}
	if paced.failed > unpaced.failed {
		h.failingMore++
	}
}

// backAt returns when, after the last spell, a few seconds first reach 85% of the usual rate.
func (c appCase) backAt(o *appOutcome, usual float64) float64 {
	if len(c.spells) == 0 {
		return 0
	}
	span := 3.0
	if len(c.api.limits) > 0 {
		span = max(span, c.api.limits[0].span())
	}
	at := c.spells[len(c.spells)-1].to
	for at < c.lasts && o.servedIn(at, at+span) < 0.85*usual*span {
		at += 0.25
	}
	return at
}

func (h *harm) String() string {
	return fmt.Sprintf("served %5.1f %5.1f | refusals %6.2f %6.2f (unpaced %6.2f) | slowness %5.2f %5.2f | lag %4.1f %4.1f | failing %d, more %d",
		h.served.at(0.5), h.served.at(0.1), h.refusals.at(0.5), h.refusals.at(0.9), h.unpacedRefusals.at(0.5),
		h.slowness.at(0.5), h.slowness.at(0.9), h.lag.at(0.5), h.lag.at(0.9), h.failing, h.failingMore)
}

func (t trouble) measure(from, count int) *harm {
	all := &harm{}
	for seed := from; seed < from+count; seed++ {
		c := t.appCase(uint64(seed))
		if seed == *trace {
			c.trace = os.Stdout
		}
		all.add(c)
		if *each {
			one := &harm{}
			one.add(t.appCase(uint64(seed)))
			fmt.Printf("%3d %v\n      %v\n", seed, one, c)
		}
	}
	return all
}

func (c appCase) String() string {
	return fmt.Sprintf("arrivals=%.1f even=%t bursts=%.4v spells=%.3v rival=%.2f %v",
		c.arrivals, c.even, c.bursts, c.spells, c.api.rival, scenario{api: c.api, workers: c.workers})
}

// BenchmarkTroubles prints the median and the worst tenth of each kind of trouble, beside no pacer.
func BenchmarkTroubles(b *testing.B) {
	for _, kind := range troubles {
		b.Run(kind.name, func(*testing.B) { fmt.Printf("%-20s | %v\n", kind.name, kind.measure(*offset, *apis)) })
	}
}

// TestNeverWorse judges the median and the worst tenth of each kind of trouble.
func TestNeverWorse(t *testing.T) {
	for _, kind := range troubles {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			got := kind.measure(0, 32)
			t.Log(got)
			if got.served.at(0.5) < 95 || got.served.at(0.1) < cmp.Or(worstTenth[kind.name], 95) {
				t.Error("too few calls were served")
			}
			if got.failingMore > 0 || kind.judge&neverFails != 0 && got.failing > 0 {
				t.Error("too many calls failed")
			}
			if kind.judge&asQuick != 0 && got.slowness.at(0.9) > 1 {
				t.Error("calls took too long")
			}
			if kind.judge&recovers != 0 && got.lag.at(0.9) > 5 {
				t.Error("the rate came back too late")
			}
		})
	}
}

// worstTenth holds the kinds whose worst tenth does not reach 95% of the calls served with no pacer.
// docs/learning.md says why.
var worstTenth = map[string]float64{"brownout-wait": 92, "brownout-and-a-limit": 92}

// A burst of quick calls to an unknown API is served in a few rounds.
func TestColdBurstOfQuickCalls(t *testing.T) {
	c := appCase{api: simAPI{latency: 0.05}, bursts: []appBurst{{0, 200}}, lasts: 5}
	if got := c.paced().latencies; got.at(0.5) > 0.325 || got.at(1) > 0.5 {
		t.Errorf("the median call took %.3f s and the slowest %.3f s", got.at(0.5), got.at(1))
	}
}

// A few strays that happen to come together must not bring a deep cut. That is too rare for TestNeverWorse to see.
func TestFrequentStraysSeldomDoHarm(t *testing.T) {
	const runs, mostHarmed = 100, 3
	for name, c := range map[string]appCase{
		"5% of steady calls":    {arrivals: 30, even: true, spells: []spell{{0, 60, 0.05}}},
		"20% of steady calls":   {arrivals: 30, even: true, spells: []spell{{0, 60, 0.2}}},
		"20% of a pool's calls": {workers: 5, spells: []spell{{0, 60, 0.2}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.api, c.lasts = simAPI{latency: 0.1}, 60
			var harmed []uint64
			for c.seed = range runs {
				var got harm
				got.add(c)
				if got.served[0] < 90 || got.slowness[0] > 1 {
					harmed = append(harmed, c.seed)
				}
			}
			if len(harmed) > mostHarmed {
				t.Errorf("the app was harmed with seeds %v, want at most %d of %d", harmed, mostHarmed, runs)
			}
		})
	}
}

// One worker too many draws refusals as rare as strays, but they all hit that worker.
func TestACapThatIsJustExceededFailsNoCall(t *testing.T) {
	for slots := 2; slots <= 5; slots++ {
		for seed := range uint64(5) {
			c := appCase{api: simAPI{latency: 0.05, maxConcurrent: slots}, workers: slots + 1, lasts: 90, seed: seed}
			if failed := c.paced().failed; failed > 0 {
				t.Errorf("%d calls failed under a cap of %d, with seed %d", failed, slots, seed)
			}
		}
	}
}
