package learned

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// caller sends calls one after another, as soon as a Learner allows. Each is answered at once.
type caller struct {
	Learner
	now             unit.Instant
	served, refused int
}

func (c *caller) conditions() Conditions {
	return Conditions{Now: c.now, Share: unit.Whole, MaxCooldown: 3600}
}

// run calls for a time, at no more than a rate.
func (c *caller) run(lasts unit.Seconds, demand unit.Rate, serves func(unit.Instant) bool) {
	c.served, c.refused = 0, 0
	for end := c.now.Add(lasts); ; {
		c.now = max(c.now.Add(demand.TimeFor(1)), c.ReadyAt(unit.Whole))
		if c.now >= end {
			c.now = end
			return
		}
		c.DropLapsed(c.now)
		call := c.Sent(c.conditions())
		c.Answered(call)
		if serves(c.now) {
			c.served++
			c.Served(c.now, call)
		} else {
			c.refused++
			c.Refused(c.conditions(), call, Refusal{})
		}
		c.Released(c.now, call)
	}
}

func always(unit.Instant) bool { return true }
func never(unit.Instant) bool  { return false }

func tokenBucket(rate unit.Rate, size float64) func(unit.Instant) bool {
	left, last := size, unit.Instant(0)
	return func(now unit.Instant) bool {
		left, last = min(left+rate.Over(now.Sub(last)), size), now
		if left < 1 {
			return false
		}
		left--
		return true
	}
}

func fixedWindow(size int, span unit.Seconds) func(unit.Instant) bool {
	used := map[int]int{}
	return func(now unit.Instant) bool {
		window := int(unit.Seconds(now) / span)
		used[window]++
		return used[window] <= size
	}
}

func strays(part float64) func(unit.Instant) bool {
	dice := rand.New(rand.NewPCG(1, 2))
	return func(unit.Instant) bool { return dice.Float64() >= part }
}

func TestEstimateIsTheAPIsRate(t *testing.T) {
	for name, api := range map[string]func(unit.Instant) bool{"bucket": tokenBucket(20, 30), "window": fixedWindow(100, 5)} {
		var c caller
		c.run(120, 200, api)
		if got := c.Known(c.now).Rate; math.Abs(got-20) > 0.5 {
			t.Errorf("%s: the estimate is %.2f, want 20", name, got)
		}
		if isWindow := c.estimator.plan.isWindow(); isWindow != (name == "window") {
			t.Errorf("%s: taken for a window: %t", name, isWindow)
		}
	}
}

func TestPlanCruisesThenProbesThenOutgrowsItsEstimate(t *testing.T) {
	p := cruiseAt(shape{}, 10, 50, 2)
	for range 50 {
		p.rise(Conditions{Share: unit.Whole})
	}
	if p.phase != cruising || p.rate >= 10 {
		t.Errorf("within its period the plan is %+v", p)
	}
	p.rise(Conditions{Share: unit.Whole})
	if p.phase != probing || p.rate > 10.1 {
		t.Errorf("just after its period the plan is %+v", p)
	}
	for range 40 {
		p.rise(Conditions{Share: unit.Whole})
	}
	if p.phase != outgrown || p.rate < 20 {
		t.Errorf("after its ramp the plan is %+v", p)
	}
}

func TestRestedBucketRegainsItsBurst(t *testing.T) {
	var c caller
	api := tokenBucket(10, 100)
	c.run(30, 1000, api)
	c.now = c.now.Add(20)
	c.run(0.1, 1000, api)
	if c.served < 80 || c.refused > 0 {
		t.Errorf("%d calls were served at once and %d refused, want most of 100 and none", c.served, c.refused)
	}
}

func TestRareStraysCutNothing(t *testing.T) {
	var c caller
	c.run(60, 50, strays(0.005))
	if c.refused == 0 || c.served+c.refused < 2999 || c.Limiting() {
		t.Errorf("%d calls were served and %d refused, want all 3,000 sent and no limit", c.served, c.refused)
	}
}

func TestCutsThatDoNotHelpAreUndone(t *testing.T) {
	var c caller
	c.run(10, 50, always)
	api := strays(0.4)
	c.run(15, 50, api)
	c.run(10, 50, api)
	if sent := c.served + c.refused; sent < 450 {
		t.Errorf("15 s into a brown-out, %d of 500 calls are sent", sent)
	}
}

func TestOutageEndsInTheLastGoodRate(t *testing.T) {
	for _, lasts := range []unit.Seconds{3, 20, 600} {
		var c caller
		c.run(10, 50, always)
		c.run(lasts, 50, never)
		if most := 15 + int(lasts/2); c.refused > most {
			t.Errorf("%d calls went in an outage of %v s, want at most %d", c.refused, lasts, most)
		}
		c.run(tuning.LongestOutagePause, 50, always)
		c.run(1, 50, always)
		if c.served < 45 {
			t.Errorf("after an outage of %v s, %d calls go in a second, want 50", lasts, c.served)
		}
	}
}

func TestStrayFilter(t *testing.T) {
	for name, c := range map[string]struct {
		gaps []float64
		want finding
	}{
		"scattered":          {[]float64{80, 15, 200, 41, 120}, stray},
		"three in a row":     {[]float64{80, 1, 1}, stray},
		"four in a row":      {[]float64{80, 1, 1, 1}, clustered},
		"four at equal gaps": {[]float64{80, 50, 51, 49, 50}, even},
	} {
		var filter strayFilter
		var got finding
		for _, gap := range c.gaps {
			got = filter.examine(1, gap)
		}
		if got != c.want {
			t.Errorf("%s: the last refusal is found to be %v, want %v", name, got, c.want)
		}
	}
}

func TestCapIsTriedAndThenConfirmed(t *testing.T) {
	var c concurrencyLearner
	line := trace{{0, 0}, {1, 100}}
	refusedAt9 := &overshoot{onset: 1, firstLevel: 9, level: 9, refusals: 1, crowding: newPeak}
	if c.explains(line, refusedAt9, false) {
		t.Fatal("one overshoot was enough for a cap")
	}
	if !c.explains(line, refusedAt9, false) || c.state != capOnTrial || c.allowed() != 8 {
		t.Fatalf("after two at one level, the cap is %+v", c)
	}
	for !c.probing() {
		c.tookLastSlot()
	}
	if !c.explains(line, refusedAt9, false) || c.state != capConfirmed || c.allowed() != 8 {
		t.Errorf("after a refused probe, the cap is %+v", c)
	}
}

func TestStartingCapDoublesWhileCallsQueueAndSurvives(t *testing.T) {
	var c caller
	var calls []Call
	for len(calls) < 4*tuning.StartSlots {
		if at := c.OpenStart(c.conditions(), Due); at > c.now {
			c.now = at
			continue
		}
		calls = append(calls, c.Sent(c.conditions()))
	}
	if took := c.now.Sub(0); math.Abs(float64(took-2*tuning.StartDoubling)) > 0.001 {
		t.Errorf("two doublings took %v s", took)
	}
	for _, call := range calls {
		c.Released(c.now, call)
	}
	c.now = c.now.Add(3600)
	c.ResumeSlowly()
	c.OpenStart(c.conditions(), Empty)
	var heir Learner
	heir.InheritStartingCap(c.StartingCap())
	if got := heir.StartingCap(); math.Round(got) != 4*tuning.StartSlots {
		t.Errorf("after an hour and a wait, an heir gets a cap of %v", got)
	}
}

func TestSmallShareHandsOnWhatItInheritedUnlessItLeads(t *testing.T) {
	for _, leads := range []bool{false, true} {
		var l Learner
		inherited := permit.Learned{Rate: 40}
		l.Restore(Conditions{}, inherited)
		c := Conditions{Now: 1, Share: 0.1, MaxCooldown: 3600, Leads: leads}
		l.Refused(c, l.Sent(c), Refusal{})
		if got := l.ToHandOn(c.Now); (got == inherited) == leads {
			t.Errorf("with Leads %t, it hands on %+v", leads, got)
		}
	}
}
