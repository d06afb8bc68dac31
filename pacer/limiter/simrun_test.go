package limiter_test

import (
	"container/heap"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/limiter"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// scenario is an API and workers that always have another call to make.
type scenario struct {
	api         simAPI
	destination config.Destination
	workers     int
	// first is the length of the first measured span. The steady one is from 1.5 to 3 times that.
	first float64
	// network is the time each way between the sidecar and the API.
	network float64
	// misjudged is what a call really costs, as a multiple of its estimate. Zero means no tokens.
	misjudged float64
	// stalls is how often a second a busy machine holds up the calls under way, by as much as 200 ms.
	stalls float64
	// clusters is how many clusters share the API evenly. Zero means that the destination is not Global.
	clusters int
	seed     uint64
	trace    io.Writer
}

// score is what one span of a run came to.
type score struct {
	used, refusals float64 // percent of the quota, and per 100 served
	// p99 is in multiples of a fair queue's wait, after taking off the longest ordered pause.
	p99      float64
	failures int
	// fairness is what the cluster with the fewest calls was served, in percent of an even split.
	fairness float64
}

type tally struct {
	from, to               float64
	served, spent, refused float64
	longestWait            float64
	latencies              []float64
	failures               int
	servedByCluster        []float64
}

type event struct {
	at float64
	do func()
}

type events []event

func (e events) Len() int           { return len(e) }
func (e events) Less(i, j int) bool { return e[i].at < e[j].at }
func (e events) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)        { *e = append(*e, x.(event)) }
func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

type worker struct {
	owner        string
	cluster      int
	since        float64
	tries        int
	tokens, cost float64
	connected    bool
}

// simulation runs a scenario in virtual time, with the flaws of a real one: late timers, slow
// first connections, and permits, calls and reports that overtake each other.
type simulation struct {
	scenario
	// limiters has one for each cluster. store is nil if the destination is not Global.
	limiters []*limiter.Limiter
	store    *simStore
	random   *rand.Rand
	now      float64
	events   events
	waiting  map[limiter.Ticket]*worker
	seq      uint64
	tallies  [2]tally
	// stallFrom and stallTo bound the present or next stall.
	stallFrom, stallTo float64
}

func (s scenario) run() (first, steady score) {
	sim := &simulation{scenario: s, random: rand.New(rand.NewPCG(s.seed, 1)), waiting: map[limiter.Ticket]*worker{}}
	sim.api.limits, sim.api.clockSkew = slices.Clone(s.api.limits), sim.random.Float64()
	sim.startClusters()
	count := len(sim.limiters)
	sim.tallies = [2]tally{
		{to: s.first, servedByCluster: make([]float64, count)},
		{from: 1.5 * s.first, to: 3 * s.first, servedByCluster: make([]float64, count)},
	}
	for i := range s.workers {
		sim.after(0.01*sim.random.Float64(), func() { sim.begin(&worker{owner: strconv.Itoa(i % 10), cluster: i % count}) })
	}
	var decisions []limiter.Decision
	for alarm := math.Inf(1); sim.now < 3*s.first; {
		if len(sim.events) > 0 && sim.events[0].at < alarm {
			e := heap.Pop(&sim.events).(event)
			sim.now = e.at
			e.do()
		} else {
			sim.now = alarm
		}
		var wake time.Time
		for _, l := range sim.limiters {
			var next time.Time
			decisions, next = l.Advance(sim.time(), decisions[:0])
			wake = fleet.Earliest(wake, next)
			for _, d := range decisions {
				sim.decide(d)
			}
		}
		if alarm = math.Inf(1); !wake.IsZero() {
			alarm = wake.Sub(start).Seconds() + sim.delay()
		}
	}
	return s.score(&sim.tallies[0]), s.score(&sim.tallies[1])
}

// startClusters makes a limiter for each cluster, and starts their exchanges with the store.
func (s *simulation) startClusters() {
	for range max(s.clusters, 1) {
		s.limiters = append(s.limiters, limiter.New(start, &s.destination, limiter.NewAccountPool(10)))
	}
	if s.clusters == 0 {
		return
	}
	s.store = newSimStore(start, s.limiters)
	for i := range s.clusters {
		var round func()
		round = func() {
			s.store.exchange(s.time(), i)
			s.after(storeRound.Seconds(), round)
		}
		s.after(storeRound.Seconds()*s.random.Float64(), round)
	}
}

func (s *simulation) limiterOf(w *worker) *limiter.Limiter { return s.limiters[w.cluster] }

func (s *simulation) time() time.Time { return start.Add(seconds(s.now)) }

func (s *simulation) after(delay float64, do func()) { heap.Push(&s.events, event{s.now + delay, do}) }

// delay is half a millisecond on average, and now and then ten.
func (s *simulation) delay() float64 {
	if s.random.IntN(200) == 0 {
		return 0.01 * s.random.Float64()
	}
	return 0.0002 + 0.0003*s.random.ExpFloat64()
}

// hop is the time from the limiter to the API, or back. The limiter's own clock runs on through a
// stall, so the calls that it permits meanwhile arrive in a clump.
func (s *simulation) hop() float64 {
	for s.stalls > 0 && s.stallTo <= s.now {
		s.stallFrom = s.stallTo + s.random.ExpFloat64()/s.stalls
		s.stallTo = s.stallFrom + 0.2*math.Pow(s.random.Float64(), 3)
	}
	if s.now >= s.stallFrom && s.now < s.stallTo {
		return s.stallTo - s.now + s.network + 10*s.delay()
	}
	return s.network + s.delay()
}

func (s *simulation) count(add func(*tally)) {
	for i := range s.tallies {
		if t := &s.tallies[i]; s.now >= t.from && s.now < t.to {
			add(t)
		}
	}
}

func (s *simulation) begin(w *worker) {
	w.since, w.tries = s.now, 0
	if s.misjudged > 0 {
		w.cost = 100 * math.Pow(200, s.random.Float64())
		w.tokens = w.cost / s.misjudged * (0.75 + s.random.Float64()/2)
	}
	s.ask(w)
}

func (s *simulation) ask(w *worker) {
	s.seq++
	ticket, since := limiter.Ticket{Pod: w.owner, Seq: s.seq}, start.Add(seconds(w.since))
	s.waiting[ticket] = w
	s.limiterOf(w).Enqueue(wanted{
		Ticket: ticket, Tokens: int64(w.tokens), Since: since, Deadline: since.Add(time.Duration(s.destination.MaxWait)),
	}.at(s.time()))
}

func (s *simulation) fail(w *worker) {
	s.count(func(t *tally) { t.failures++ })
	s.after(min(s.first/40, 10), func() { s.begin(w) })
}

func (s *simulation) decide(d limiter.Decision) {
	w := s.waiting[d.Ticket]
	delete(s.waiting, d.Ticket)
	if d.Refusal != nil {
		s.fail(w)
		return
	}
	way := s.hop()
	if !w.connected {
		w.connected, way = true, way+4*s.network+0.002+0.02*s.random.Float64()
	}
	s.after(way, func() {
		reading, takes := s.api.serve(s.now, w.cost, s.random)
		s.record(w, reading)
		s.after(takes, func() {
			if reading.Verdict == permit.OK {
				s.api.inFlight--
			}
			s.after(s.hop(), func() { s.answer(w, d.Ticket, reading) })
		})
	})
}

func (s *simulation) record(w *worker, reading permit.Reading) {
	if s.trace != nil {
		fmt.Fprintf(s.trace, "%.3f %s wait=%v inFlight=%d %v %v %+v\n", s.now, reading.Verdict, reading.Wait,
			s.api.inFlight, reading.Requests, reading.Tokens, s.limiterOf(w).Summary(s.time()).Limit)
	}
	s.count(func(t *tally) {
		if reading.Verdict == permit.OK {
			t.served, t.spent = t.served+1, t.spent+max(w.cost, 1)
			t.servedByCluster[w.cluster]++
		} else {
			t.refused, t.longestWait = t.refused+1, max(t.longestWait, reading.Wait.Seconds())
		}
	})
}

func (s *simulation) answer(w *worker, ticket limiter.Ticket, reading permit.Reading) {
	s.limiterOf(w).Observe(s.time(), ticket, reading)
	s.limiterOf(w).Release(s.time(), ticket)
	if reading.Wait > 0 && s.clusters > 0 {
		s.after(s.delay(), func() { s.store.alert(s.time(), w.cluster) })
	}
	w.tries++
	switch {
	case reading.Verdict == permit.OK:
		// An unknown API's first window is spent in a rush, so p99 is judged from the second on.
		if w.since >= s.api.firstWindow() {
			s.count(func(t *tally) { t.latencies = append(t.latencies, s.now-w.since) })
		}
		s.after(s.delay(), func() { s.begin(w) })
	case w.tries == 5:
		s.fail(w)
	case reading.Wait > 0:
		s.after(reading.Wait.Seconds(), func() { s.ask(w) })
	default:
		s.after(s.random.Float64()*math.Exp2(float64(w.tries-1)), func() { s.ask(w) })
	}
}

func (s scenario) score(t *tally) score {
	quota := s.api.quota(t.from, t.to)
	result := score{used: 100 * t.spent / quota, refusals: 100 * t.refused / max(t.served, 1), failures: t.failures}
	result.fairness = 100 * slices.Min(t.servedByCluster) * float64(len(t.servedByCluster)) / max(t.served, 1)
	if len(t.latencies) > 0 {
		slices.Sort(t.latencies)
		slowest := min(s.api.quota(1e-9, 1), s.api.quota(3*s.first, 3*s.first+1)) * t.served / t.spent
		result.p99 = (t.latencies[len(t.latencies)*99/100] - t.longestWait) / (float64(s.workers) / slowest)
	}
	return result
}
