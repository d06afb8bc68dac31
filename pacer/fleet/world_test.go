package fleet_test

import (
	"container/heap"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

const (
	namespace     = "shop"
	destinationID = "api/main"
)

var quotaID = fleet.PolicyID{Namespace: namespace, Name: "api"}.Quota("main")

// world runs leaders and members in virtual time, joined by streams that can lag, break and fall silent.
type world struct {
	random *rand.Rand
	now    time.Time
	events eventHeap
	config *config.Config

	leader *simLeader
	// standby is set if a manager answers the dials that reach no leader.
	standby bool
	terms   int64
	pods    []*simPod
	// status is what a new leader inherits.
	status permit.State
	// overWire passes every message through JSON, which is slow but proves that it survives the trip.
	overWire bool
	// largestUp is then the size of the largest message from a member.
	largestUp int
	// lag is the mean delay of a message, and worstDelay the longest that one to a member has had.
	lag, worstDelay time.Duration
	crashes         int
	// pings counts those that members have received.
	pings int

	latency time.Duration
	// stall, if set, is how long the calls of a stalled pod take instead.
	stall time.Duration
	// partitions, if set, is how many the calls are spread over.
	partitions int
	// keys, if set, are what the calls are spread over instead.
	keys []permit.Key
	// destinations, if set, are the IDs of those that the calls are spread over.
	destinations []string
	// answer is the API. It is asked when a call starts.
	answer  func(permit.Key) permit.Reading
	calls   []sentCall
	refused int
	// counted sums the answers that all leaders have taken note of.
	counted, answered int64
	// writtenOff sums the answers in reports that were lost before a pod's first one arrived. A leader
	// must assume that another has counted them.
	writtenOff int64
}

type sentCall struct {
	start, end   time.Time
	pod          *simPod
	key          permit.Key
	wait, queued time.Duration
}

type event struct {
	at    time.Time
	order int
	do    func()
}

type eventHeap struct {
	events []event
	added  int
}

func (h *eventHeap) Len() int      { return len(h.events) }
func (h *eventHeap) Swap(i, j int) { h.events[i], h.events[j] = h.events[j], h.events[i] }
func (h *eventHeap) Push(e any)    { h.events = append(h.events, e.(event)) }
func (h *eventHeap) Less(i, j int) bool {
	a, b := h.events[i], h.events[j]
	return a.at.Before(b.at) || a.at.Equal(b.at) && a.order < b.order
}

func (h *eventHeap) Pop() any {
	last := h.events[len(h.events)-1]
	h.events = h.events[:len(h.events)-1]
	return last
}

func newWorld(seed uint64, pods int, destination config.Destination) *world {
	destination.Name, destination.Hosts = "main", []string{"api.example.com"}
	destination.Scope, destination.TLS, destination.Capture = config.Fleet, config.Inspect, config.ProxyEnv
	destination.Partition.By, destination.MaxQueued = config.ByAuto, 1000
	destination.MaxWait, destination.MaxCooldown = config.Duration(20*time.Second), config.Duration(time.Hour)
	destination.Retry = config.Retry{Attempts: 1, Base: 1, Max: 1, NonIdempotent: config.Never}
	return &world{
		random: rand.New(rand.NewPCG(seed, 0)), now: epoch, lag: time.Millisecond, latency: 50 * time.Millisecond,
		answer: func(permit.Key) permit.Reading { return permit.Reading{Verdict: permit.OK} },
		config: &config.Config{Version: config.Version, Revision: 1, Policies: []config.Policy{
			{Name: "api", Pods: pods, Destinations: []config.Destination{destination}},
		}},
	}
}

func (w *world) at(t time.Time, do func()) {
	w.events.added++
	heap.Push(&w.events, event{t, w.events.added, do})
}

func (w *world) after(d time.Duration, do func()) { w.at(w.now.Add(d), do) }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }

func (w *world) run(d time.Duration) {
	end := w.now.Add(d)
	for w.events.Len() > 0 && !w.events.events[0].at.After(end) {
		next := heap.Pop(&w.events).(event)
		if next.at.After(w.now) {
			w.now = next.at
		}
		next.do()
	}
	w.now = end
}

// wake calls settle at next, unless an earlier call is already due.
func (w *world) wake(due *time.Time, next time.Time, settle func()) {
	if !next.IsZero() && (next.Before(*due) || !w.now.Before(*due)) {
		*due = next
		w.at(next, settle)
	}
}

func carry[T any](w *world, message *T) *T {
	if !w.overWire {
		return message
	}
	encoded, err := json.Marshal(message)
	carried := new(T)
	if err != nil || json.Unmarshal(encoded, carried) != nil {
		panic(fmt.Sprint("message does not survive JSON: ", err))
	}
	if _, isUp := any(message).(*fleet.Up); isUp {
		w.largestUp = max(w.largestUp, len(encoded))
	}
	return carried
}

// between counts the calls that started in a span, given as times since the world began.
func (w *world) between(from, to time.Duration, pod *simPod) (count int) {
	for _, call := range w.calls {
		if at := call.start.Sub(epoch); at >= from && at < to && (pod == nil || call.pod == pod) {
			count++
		}
	}
	return count
}

// excess is the most by which any span's calls exceed a token bucket.
func (w *world) excess(rate, burst float64) (worst float64, at time.Duration) {
	level, last := 0.0, epoch
	for _, call := range w.calls {
		level, last = max(level-call.start.Sub(last).Seconds()*rate, 0)+1, call.start
		if level-burst > worst {
			worst, at = level-burst, last.Sub(epoch)
		}
	}
	return worst, at
}

// mostInFlight is the most calls that any partition had in flight.
func (w *world) mostInFlight() (most int) {
	ends := map[string][]time.Time{}
	for _, call := range w.calls {
		open := slices.DeleteFunc(ends[call.key.Partition], func(end time.Time) bool { return !end.After(call.start) })
		ends[call.key.Partition] = append(open, call.end)
		most = max(most, len(open)+1)
	}
	return most
}

// slotsUsed is the mean number of calls in flight, from when the slots that were taken at the
// first call have come free.
func (w *world) slotsUsed() float64 {
	from, busy := w.calls[0].start.Add(2*w.latency), time.Duration(0)
	span := w.now.Sub(from)
	for _, call := range w.calls {
		busy += max(min(call.end.Sub(from), span)-max(call.start.Sub(from), 0), 0)
	}
	return busy.Seconds() / span.Seconds()
}

func (w *world) longestPause(from time.Duration) (longest time.Duration) {
	for i := 1; i < len(w.calls); i++ {
		if w.calls[i].start.Sub(epoch) >= from {
			longest = max(longest, w.calls[i].start.Sub(w.calls[i-1].start))
		}
	}
	return longest
}
