package learned

import (
	"math"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// cause is what an overshoot is put down to.
type cause int

const (
	// noOvershoot marks an empty place among the overshoots.
	noOvershoot cause = iota
	tooFast
	tooManyInFlight
)

// crowding says how many calls were in flight at an overshoot, compared with the run before it.
type crowding int

const (
	uncrowded crowding = iota
	// usualPeak is about the most of the run, and newPeak is that and seldom reached before.
	usualPeak
	newPeak
)

// overshoot is a group of refusals with one cause: those of calls sent before the limiter reacted,
// and of the lone call after each pause. Its run is the calls that led up to it.
type overshoot struct {
	cause cause
	// plan was in force when it came, and estimateBefore was the last estimate.
	plan           plan
	estimateBefore unit.Rate

	// began is when its run began. fromFull is set if the whole quota was unspent then.
	began    unit.Instant
	fromFull bool
	// onset and last are when the first and the last refused call were sent. heard is when the last had reached the API.
	onset, last, heard unit.Instant
	// took is how long a refusal took to come, and wait what the last one stated.
	took, wait unit.Seconds
	// resume is when calls went again.
	resume unit.Instant

	// sentBefore counts the calls that were sent before the limiter reacted.
	sentBefore float64
	refusals   float64
	// repeats counts the refusals of a lone call after a pause.
	repeats int

	// firstLevel is the calls in flight at the first refusal, and level the most at any.
	firstLevel, level float64
	crowding          crowding
	// endedTeachersProbe is set if it ended a teacher's probe. Its levels are then only estimates, because
	// a teacher cannot see the calls that its followers have in flight.
	endedTeachersProbe bool
	// relapse is set if it came so soon after a cap was set that the cap cannot have helped.
	relapse bool
	// backlog is set if calls were waiting.
	backlog bool
	// amongStrays is set if strays were proven at the time.
	amongStrays bool
}

func (o *overshoot) known() bool { return o.cause != noOvershoot }

func (o *overshoot) byCap() bool { return o.cause == tooManyInFlight }

// served returns how many calls of its run were served.
func (o *overshoot) served(t trace) float64 { return t.servedBetween(o.began, o.onset) }

// accepted returns how many calls the API had in flight when it refused one more.
func (o *overshoot) accepted(t trace) float64 {
	if o.served(t) <= o.level {
		// Calls that left together arrive in any order.
		return o.level - o.refusals
	}
	return o.firstLevel - 1
}

// add counts a refusal.
func (o *overshoot) add(r refusedCall, now unit.Instant) {
	o.refusals += r.weight
	o.level = max(o.level, r.level)
	if r.sentAt >= o.last {
		o.last, o.heard, o.wait = r.sentAt, min(now, r.sentAt.Add(tuning.LongestWay)), r.Wait
	}
}

// relapses reports whether a refusal came too soon after a cap was set for the cap to have helped.
func (e *estimator) relapses(call Call) bool {
	o := e.latest()
	return o.byCap() && call.before-o.sentBefore < tuning.RelapseRounds*(e.cap.slots+1) && !e.cap.probing()
}

// beginOvershoot opens an overshoot with its first refusal, given the calls in flight now.
func (e *estimator) beginOvershoot(t *traffic, r refusedCall, inFlight int32, share unit.Share) {
	last := e.latest()
	next := overshoot{
		cause: tooFast, plan: e.plan, estimateBefore: e.lastEstimate,
		began: min(last.resume, r.sentAt), onset: r.sentAt,
		firstLevel: r.level, level: e.level(max(share, tuning.LeastWeighedShare), inFlight),
		crowding: crowdingAt(t, max(inFlight, int32(math.Round(r.level/r.weight)))),
		relapse:  e.relapses(r.Call), backlog: r.Backlog, amongStrays: e.strays.belief == proven,
	}
	// An overshoot that a cap explained says nothing about the rate, and makes way.
	makesWay := last.byCap() && !next.relapse && e.cap.state != capOnTrial
	switch {
	case !last.known() || makesWay && !e.plan.settled():
		e.dropEvidence()
		next.fromFull, next.began = true, t.trace.busySince(r.sentAt)
	case makesWay:
		next.fromFull, next.began = last.fromFull, last.began
	default:
		copy(e.overshoots[1:], e.overshoots[:])
	}
	e.overshoots[0] = next
	if oldest := &e.overshoots[len(e.overshoots)-1]; oldest.known() {
		t.trace.dropBefore(oldest.began.Add(-e.plan.span))
	}
}

func crowdingAt(t *traffic, inFlight int32) crowding {
	switch {
	case !t.nearPeak(inFlight):
		return uncrowded
	case t.seldomReached(inFlight):
		return newPeak
	}
	return usualPeak
}
