package limiter_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
)

var (
	apis     = flag.Int("apis", 40, "how many APIs of each kind BenchmarkKinds generates")
	offset   = flag.Int("from", 0, "the seed of the first of them")
	most     = flag.Int("workers", 1<<20, "make BenchmarkKinds leave out APIs that need more workers, which are slow to run")
	stalls   = flag.Float64("stalls", 0, "how often a second BenchmarkKinds holds up the calls under way, as a busy machine would")
	clusters = flag.Int("clusters", 0, "make BenchmarkKinds share each API between this many clusters")
	each     = flag.Bool("each", false, "make BenchmarkKinds print every API")
	trace    = flag.Int("trace", -1, "make BenchmarkKinds print each call to the API with this seed")
)

// knownAPI has one of the shapes most often met, 80 workers and, unless said, 50 ms a call.
type knownAPI struct {
	name string
	api  simAPI
	// first and steady are the percentages of the quota to use with nothing declared.
	first, steady float64
}

func (k knownAPI) scenario(seed uint64) scenario {
	s := scenario{api: k.api, destination: *destination(), workers: 80, first: 40, network: 0.0001, seed: seed}
	s.api.latency = cmp.Or(s.api.latency, 0.05)
	return s
}

var known = []knownAPI{
	{"bucket", simAPI{limits: []apiLimit{{rate: 20, size: 50}}, style: delta, wait: 1}, 95, 98},
	{"window", simAPI{limits: []apiLimit{{shape: fixed, rate: 30, size: 300}}, style: epoch, wait: trueWait}, 95, 98},
	{"pause", simAPI{limits: []apiLimit{{rate: 50, size: 10}}, wait: 2}, 85, 96},
	{"falling", simAPI{limits: []apiLimit{{rate: 100, size: 20}}, changeAt: 20, change: 0.4}, 95, 98},
	{"cap", simAPI{maxConcurrent: 8}, 90, 96},
	{"silent", simAPI{limits: []apiLimit{{shape: fixed, rate: 35, size: 70}}, latency: 0.02, jitter: 0.5}, 95, 98},
	{"mixed", simAPI{limits: []apiLimit{{rate: 45, size: 30}}, maxConcurrent: 20, latency: 0.3, jitter: 0.5}, 90, 96},
}

func TestKnownAPIs(t *testing.T) {
	for _, api := range known {
		t.Run(api.name, func(t *testing.T) {
			t.Parallel()
			check := func(span string, got *spreads, used, refusals float64) {
				t.Logf("%s: %v", span, got)
				if got.used.at(0.5) < used || got.refusals.at(0.5) > refusals || got.p99.at(0.5) > 1.5 || got.failed > 0 {
					t.Errorf("%s: want medians of %v%% used, %v refusals per 100 and p99 of 1.5, and no failure", span, used, refusals)
				}
			}
			first, steady := measure(0, 7, api.scenario)
			check("first", first, api.first, 1)
			check("steady", steady, api.steady, 0.2)
			s := api.scenario(0)
			if s.api.change == 0 {
				s.declare()
				first, _ = measure(0, 1, func(uint64) scenario { return s })
				check("declared", first, 97, 0.2)
			}
		})
	}
}

// TestAwkwardAPIs holds APIs whose first answers mislead.
func TestAwkwardAPIs(t *testing.T) {
	window := func(s shape, size, span float64) []apiLimit {
		return []apiLimit{{shape: s, rate: size / span, size: size}}
	}
	for name, api := range map[string]simAPI{
		"a long sliding window, spent in a burst":  {limits: window(sliding, 520, 5), latency: 0.11},
		"a short sliding window":                   {limits: window(sliding, 65, 1), latency: 0.015},
		"a short window that orders a pause":       {limits: window(sliding, 112, 1), wait: 1, latency: 0.011},
		"a short window with an epoch reset":       {limits: window(sliding, 42, 1), style: epoch, latency: 0.005},
		"a short window that someone else spends":  {limits: window(fixed, 208, 1), style: epoch, wait: trueWait, rival: 0.3, latency: 0.015},
		"a bucket that is slow to refuse":          {limits: []apiLimit{{rate: 17, size: 9}}, wait: 1, slowRefusals: true, latency: 0.2},
		"an advertised bucket whose refill falls":  {limits: []apiLimit{{rate: 27, size: 10}}, style: windowed, changeAt: 20, change: 0.4, latency: 0.36},
		"a cap that falls":                         {maxConcurrent: 28, changeAt: 20, change: 0.5, latency: 0.1},
		"a cap, and a rate that it cannot keep to": {limits: []apiLimit{{rate: 58, size: 29}}, maxConcurrent: 3, latency: 0.03, jitter: 0.2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, steady := measure(0, 5, func(seed uint64) scenario {
				return scenario{api: api, destination: *destination(), workers: 80, first: 40, network: 0.0001, seed: seed}
			})
			if steady.used.at(0) < 90 || steady.refusals.at(0.5) > 0.5 || steady.failed > 0 {
				t.Errorf("steady figures are %v, want 90%% used by all, 0.5 refusals per 100 and no failure", steady)
			}
		})
	}
}

// TestKinds takes the first few APIs of each kind that are small enough to be quick, and judges
// their median and their failed calls.
func TestKinds(t *testing.T) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			var small []scenario
			for seed := uint64(0); len(small) < 5; seed++ {
				if s := k.scenario(seed); s.misjudged > 0 && s.workers < 60 || s.api.quota(0, s.first) < 1300 {
					small = append(small, s)
				}
			}
			first, steady := measure(0, len(small), func(i uint64) scenario { return small[i] })
			if steady.used.at(0.5) < 93 || steady.refusals.at(0.5) > 0.5+100*small[0].api.strays {
				t.Errorf("steady figures are %v, want 93%% used and 0.5 refusals per 100, besides strays", steady)
			}
			if first.failed > mayFailAtFirst(small) || steady.failed > 0 {
				t.Errorf("%d APIs had a failed call at first and %d later", first.failed, steady.failed)
			}
			if advertised := small[0].api.style != silent && small[0].api.style != noReset && small[0].api.maxConcurrent == 0; advertised &&
				(first.used.at(0.5) < 95 || first.refusals.at(0.5) > 1) {
				t.Errorf("first figures are %v, want 95%% used and 1 refusal per 100", first)
			}
		})
	}
}

// mayFailAtFirst counts the APIs that can use up a call's tries before their limit is known: those that
// charge for refusals, and those that keep stating a short wait while a long window is shut.
func mayFailAtFirst(scenarios []scenario) (count int) {
	for _, s := range scenarios {
		if s.api.costlyRefusals || s.api.wait > 0 && s.api.firstWindow() > appTries*s.api.wait {
			count++
		}
	}
	return count
}

// spread holds one figure of many runs.
type spread []float64

func (s spread) at(part float64) float64 {
	slices.Sort(s)
	return s[int(part*float64(len(s)-1)+0.5)]
}

// spreads holds the figures of one span of many runs.
type spreads struct {
	used, refusals, p99, fairness spread
	failed                        int
}

func (s *spreads) add(run score) {
	s.used, s.refusals, s.p99 = append(s.used, run.used), append(s.refusals, run.refusals), append(s.p99, run.p99)
	s.fairness = append(s.fairness, run.fairness)
	s.failed += min(run.failures, 1)
}

func (s *spreads) String() string {
	return fmt.Sprintf("%5.1f %5.1f  %5.2f %5.2f  %4.1f %4.1f  %3d",
		s.used.at(0.5), s.used.at(0.1), s.refusals.at(0.5), s.refusals.at(0.9), s.p99.at(0.5), s.p99.at(0.9), s.failed)
}

// BenchmarkKinds prints, for the first and the steady span of each kind of API, the median and the
// worst tenth of quota used, refusals per 100 and p99, then how many APIs had a failed call.
func BenchmarkKinds(b *testing.B) {
	report := func(name string, generate func(seed uint64) scenario) {
		b.Run(name, func(*testing.B) {
			first, steady := measure(*offset, *apis, generate)
			fmt.Printf("%-20s | %v | %v", name, first, steady)
			if *clusters > 0 {
				fmt.Printf(" | %3.0f %3.0f", steady.fairness.at(0.5), steady.fairness.at(0.1))
			}
			fmt.Println()
		})
	}
	for _, api := range known {
		report("known-"+api.name, api.scenario)
	}
	for _, k := range kinds {
		report(k.name, k.scenario)
	}
}

func measure(offset, count int, generate func(seed uint64) scenario) (firsts, steadies *spreads) {
	firsts, steadies = &spreads{}, &spreads{}
	for seed := offset; seed < offset+count; seed++ {
		s := generate(uint64(seed))
		if s.workers > *most {
			continue
		}
		s.stalls = *stalls
		s.clusters = cmp.Or(s.clusters, *clusters)
		if seed == *trace {
			s.trace = os.Stdout
		}
		first, steady := s.run()
		firsts.add(first)
		steadies.add(steady)
		if *each {
			fmt.Printf("%3d %.2f %.2f %v\n", seed, first.figures(), steady.figures(), s)
		}
	}
	return firsts, steadies
}

func (s score) figures() []float64 { return []float64{s.used, s.refusals, s.p99, float64(s.failures)} }

func (s scenario) String() string {
	a := s.api
	text := fmt.Sprintf("style=%d wait=%v latency=%.3f±%v slow=%t cap=%d change=%v workers=%d", a.style, a.wait, a.latency, a.jitter,
		a.slowRefusals, a.maxConcurrent, a.change, s.workers)
	for _, m := range a.limits {
		text += fmt.Sprintf(" [shape=%d %.4g/s size=%v phase=%.1f next=%t]", m.shape, m.rate, m.size, m.phase, m.nextReset)
	}
	return text
}
