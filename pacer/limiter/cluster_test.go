package limiter_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/limiter"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	clusterStep    = 2 * time.Millisecond
	clusterWorkers = 16
)

// busyCluster is a leader's limiter with workers that always have another call.
type busyCluster struct {
	*limiter.Limiter
	asked uint64
	open  int
	// workers is how many calls it wants to have open.
	workers int
	// answers are those of the calls in flight.
	answers []clusterAnswer
	// backoff is how long a refused worker rests, and resting holds when each such worker is back.
	backoff func() time.Duration
	resting []time.Time
}

type clusterAnswer struct {
	at      time.Time
	ticket  limiter.Ticket
	verdict permit.Verdict
}

func newBusyCluster(now time.Time, share float64, rates ...config.Rate) *busyCluster {
	destination := &config.Destination{Rates: rates, MaxWait: config.Duration(time.Hour), MaxCooldown: config.Duration(time.Hour), MaxQueued: 1000}
	c := &busyCluster{Limiter: limiter.New(now, destination, limiter.NewAccountPool(100)), workers: clusterWorkers}
	c.allot(now, share)
	return c
}

func (c *busyCluster) allot(now time.Time, share float64) {
	c.SetAllotment(now, limiter.Allotment{Share: share, Even: share})
}

// step sends what may go now. serve returns the API's verdict on a call, and how long it takes.
func (c *busyCluster) step(now time.Time, serve func() (permit.Verdict, time.Duration)) {
	var running []clusterAnswer
	for _, answer := range c.answers {
		if answer.at.After(now) {
			running = append(running, answer)
			continue
		}
		c.Observe(now, answer.ticket, permit.Reading{Verdict: answer.verdict})
		c.Release(now, answer.ticket)
		c.open--
		if answer.verdict == permit.Throttled && c.backoff != nil {
			c.resting = append(c.resting, now.Add(c.backoff()))
		}
	}
	c.answers = running
	c.resting = slices.DeleteFunc(c.resting, now.After)
	for ; c.open+len(c.resting) < c.workers; c.open++ {
		c.asked++
		c.Enqueue(now, limiter.Ticket{Pod: "pod", Seq: c.asked}, permit.Request{Arrived: now, Deadline: now.Add(time.Hour), Patient: true})
	}
	decisions, _ := c.Advance(now, nil)
	for _, decision := range decisions {
		verdict, takes := serve()
		c.answers = append(c.answers, clusterAnswer{now.Add(takes), decision.Ticket, verdict})
	}
}

func TestAWindowHoldsWhenItsShareChangesCluster(t *testing.T) {
	for _, rate := range []config.Rate{{Requests: 200, Per: config.Duration(time.Second)}, {Requests: 1000, Per: config.Duration(time.Minute)}, {Requests: 2000, Per: config.Duration(4 * time.Minute)}} {
		rate.Global = true
		per, start := time.Duration(rate.Per), time.Unix(1e9, 0)
		first, second := newBusyCluster(start, 0.95, rate), newBusyCluster(start, 0.05, rate)
		sent := 0
		for now := start; now.Sub(start) < per; now = now.Add(clusterStep) {
			if now.Sub(start) == per/2 {
				first.allot(now, 0.05)
				second.allot(now, 0.95)
			}
			for _, c := range []*busyCluster{first, second} {
				c.step(now, func() (permit.Verdict, time.Duration) { sent++; return permit.OK, 0 })
			}
		}
		if limit := int(rate.Requests); sent > limit+2 || sent < limit*9/10 {
			t.Errorf("%d calls went in %v, under a limit of %d", sent, per, limit)
		}
	}
}

func threeBusyClusters(now time.Time) []*busyCluster {
	return []*busyCluster{newBusyCluster(now, 1.0/3), newBusyCluster(now, 1.0/3), newBusyCluster(now, 1.0/3)}
}

func storeOf(start time.Time, clusters []*busyCluster) *simStore {
	var limiters []*limiter.Limiter
	for _, c := range clusters {
		limiters = append(limiters, c.Limiter)
	}
	return newSimStore(start, limiters)
}

// takeTurns runs the round of any cluster that is due, in an order other than that of their names.
func (s *simStore) takeTurns(now time.Time) {
	const apart = 80 * time.Millisecond
	for i := range s.clusters {
		if time.Duration(now.Nanosecond())%storeRound == time.Duration(i*2%len(s.clusters))*apart {
			s.exchange(now, i)
		}
	}
}

// sharedBucket is a run of three busy clusters against one bucket that nobody has declared.
type sharedBucket struct {
	seed  uint64
	lasts time.Duration
	// linked clusters hear each other's news, and their workers back off when refused, as a sidecar's retries do.
	linked bool
	// upset, if set, is called 20 s into a run of linked clusters.
	upset func(*simStore, []*busyCluster)
}

// run returns the percentages of the quota that was used, and of the calls that were refused, after the first 15 s.
func (b sharedBucket) run() (use, refusals float64) {
	const perSecond, size, learning = 100.0, 20.0, 15 * time.Second
	random, start := rand.New(rand.NewPCG(b.seed, 0)), time.Unix(1e9, 0)
	clusters := threeBusyClusters(start)
	var store *simStore
	if b.linked {
		store = storeOf(start, clusters)
		for _, c := range clusters {
			c.backoff = func() time.Duration { return time.Duration(random.Int64N(int64(time.Second))) }
		}
	}
	tokens, served, refused := size, 0.0, 0.0
	for now := start; now.Sub(start) < b.lasts; now = now.Add(clusterStep) {
		if now.Sub(start) == learning {
			served, refused = 0, 0
		}
		if b.upset != nil && now.Sub(start) == 20*time.Second {
			b.upset(store, clusters)
		}
		if b.linked {
			store.takeTurns(now)
		}
		tokens = min(tokens+perSecond*clusterStep.Seconds(), size)
		for _, i := range random.Perm(len(clusters)) {
			clusters[i].step(now, func() (permit.Verdict, time.Duration) {
				if tokens < 1 {
					refused++
					return permit.Throttled, clusterStep
				}
				tokens--
				served++
				return permit.OK, time.Duration(15+random.IntN(10)) * time.Millisecond
			})
		}
	}
	return 100 * served / perSecond / (b.lasts - learning).Seconds(), 100 * refused / (served + refused)
}

// BenchmarkClusters prints the median and the worst of many runs of linked clusters.
func BenchmarkClusters(*testing.B) {
	var uses, refusals spread
	missed := 0
	for seed := *offset; seed < *offset+*apis; seed++ {
		use, refused := sharedBucket{seed: uint64(seed), lasts: 75 * time.Second, linked: true}.run()
		uses, refusals = append(uses, use), append(refusals, refused)
		if use < 90 || refused > 1 {
			missed++
		}
	}
	fmt.Printf("one bucket | used %.1f %.1f | refusals %.2f %.2f | %d runs miss 90%% or 1 per 100\n",
		uses.at(0.5), uses.at(0), refusals.at(0.5), refusals.at(1), missed)
	for _, strays := range []float64{0.01, 0.05, 0.2} {
		var calls spread
		for seed := *offset; seed < *offset+*apis; seed++ {
			calls = append(calls, callsAmongStrays(uint64(seed), strays))
		}
		fmt.Printf("%v strays | calls, in percent of no pacer's %.0f %.0f\n", strays, calls.at(0.5), calls.at(0))
	}
}

func TestClustersLearnOneBucketTogether(t *testing.T) {
	for seed := range uint64(12) {
		if use, refusals := (sharedBucket{seed: seed, lasts: 75 * time.Second}).run(); use < 90 || refusals > 1 {
			t.Errorf("seed %d: %.1f%% of the quota, with %.2f refusals per 100; want 90%%, with at most 1", seed, use, refusals)
		}
	}
}

// Workers that back off keep a limit's refusals as rare as strays, for the one cluster that goes on at full speed.
func TestNoClusterTakesASharedLimitForStrays(t *testing.T) {
	for seed := range uint64(20) {
		if _, refusals := (sharedBucket{seed: seed, lasts: 30 * time.Second, linked: true}).run(); refusals > 5 {
			t.Errorf("seed %d: %.1f refusals per 100, want at most 5", seed, refusals)
		}
	}
}

func TestClustersKeepToALearnedLimitThroughChanges(t *testing.T) {
	cutOff := func(which ...int) func(*simStore, []*busyCluster) {
		return func(store *simStore, _ []*busyCluster) {
			for _, i := range which {
				store.clusters[i].cutOff = true
			}
		}
	}
	for name, upset := range map[string]func(*simStore, []*busyCluster){
		"the store fails":        cutOff(0, 1, 2),
		"the teacher is cut off": cutOff(0),
		"a follower is cut off":  cutOff(2),
		"the teacher stops calling": func(store *simStore, clusters []*busyCluster) {
			store.clusters[0].need, clusters[0].workers = 0, 0
		},
		"the greatest share moves to a follower": func(store *simStore, _ []*busyCluster) {
			store.clusters[0].need, store.clusters[1].need = 0.1, 0.2
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(6) {
				use, refusals := sharedBucket{seed: seed, lasts: 75 * time.Second, linked: true, upset: upset}.run()
				if use < 90 || refusals > 2 {
					t.Errorf("seed %d: %.1f%% of the quota, with %.2f refusals per 100; want 90%%, with at most 2", seed, use, refusals)
				}
			}
		})
	}
}

// Clusters that each learn for themselves use the quota well, but one of them gets almost all of it.
func TestEveryClusterGetsItsShareOfALearnedLimit(t *testing.T) {
	for _, api := range known {
		if api.api.style != silent {
			continue
		}
		t.Run(api.name, func(t *testing.T) {
			t.Parallel()
			_, steady := measure(0, 5, func(seed uint64) scenario {
				s := api.scenario(seed)
				s.clusters = 3
				return s
			})
			if steady.used.at(0.5) < 90 || steady.refusals.at(0.5) > 1 || steady.fairness.at(0) < 70 {
				t.Errorf("got %v, and %.0f%% of an even split; want medians of 90%% used and 1 refusal per 100, and 70%% in each run",
					steady, steady.fairness)
			}
		})
	}
}

// partAmongStrays runs clusters for a minute, and returns their calls as a part of those with no pacer. store may be nil.
func partAmongStrays(start time.Time, clusters []*busyCluster, store *simStore, seed uint64, strays float64) float64 {
	const takes, length = 100 * time.Millisecond, time.Minute
	random, sent := rand.New(rand.NewPCG(seed, 0)), 0.0
	for now := start; now.Sub(start) < length; now = now.Add(clusterStep) {
		if store != nil {
			store.takeTurns(now)
		}
		for _, c := range clusters {
			c.step(now, func() (permit.Verdict, time.Duration) {
				sent++
				if random.Float64() < strays {
					return permit.Throttled, takes
				}
				return permit.OK, takes
			})
		}
	}
	return sent / float64(len(clusters)) / (clusterWorkers * length.Seconds() / takes.Seconds())
}

// callsAmongStrays returns the calls of three linked clusters in a minute, in percent of those with no pacer.
func callsAmongStrays(seed uint64, strays float64) float64 {
	start := time.Unix(1e9, 0)
	clusters := threeBusyClusters(start)
	return 100 * partAmongStrays(start, clusters, storeOf(start, clusters), seed, strays)
}

func TestStrayRefusalsDoNotStallLinkedClusters(t *testing.T) {
	var calls spread
	for seed := range uint64(5) {
		calls = append(calls, callsAmongStrays(seed, 0.05))
	}
	if got := calls.at(0.5); got < 70 {
		t.Errorf("the median run made %.0f%% of the calls of no pacer, want 70%%; all: %.0f", got, calls)
	}
}

// Telling strays from a limit takes a few cuts, and more of them beside busy clusters.
func TestStrayRefusalsDoNotStallACluster(t *testing.T) {
	for share, least := range map[float64]float64{0.9: 0.8, 1.0 / 3: 0.7} {
		for _, strays := range []float64{0.01, 0.05, 0.2} {
			start := time.Unix(1e9, 0)
			part := partAmongStrays(start, []*busyCluster{newBusyCluster(start, share)}, nil, 1, strays)
			t.Logf("a share of %.2f with %v strays makes %.0f%% of the calls of no pacer", share, strays, 100*part)
			if part < least {
				t.Errorf("want %.0f%%", 100*least)
			}
		}
	}
}
