package learned

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/inflight"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// estimator holds all that is learned from refusals, and paces calls by it.
type estimator struct {
	plan plan
	cap  concurrencyLearner
	// pacedAt is when the last call was due. It falls behind the clock as a burst is saved up.
	pacedAt unit.Instant
	// next is when a pause or a full window allows the next call.
	next unit.Instant
	// heldAt is when a limit last held a call back, and burstAt when a call last went on a saved burst.
	heldAt, burstAt unit.Instant

	// overshoots holds the latest few, newest first.
	overshoots [tuning.OvershootsKept]overshoot
	// bucketSize is that of the API's bucket, or zero if it is not known.
	bucketSize float64
	// lastEstimate outlives its plan. agreed is set if it came from a probe and confirmed the one before.
	lastEstimate unit.Rate
	agreed       bool
	// stale is set if more refusals came in after the plan was made.
	stale bool
	// lastRefused is how many calls were sent before the latest one that was refused.
	lastRefused float64

	strays   strayFilter
	peaks    peakWatch
	cuts     cutRecord
	recovery recovery
	origin   origin
	// following is used only among clusters.
	following following
	// teaches is set if the cluster was in touch, and followed no other, when it last sent a call.
	teaches bool
}

func newEstimator() *estimator {
	return &estimator{pacedAt: unit.LongAgo, following: following{taughtAt: unit.LongAgo, ends: unit.LongAgo}}
}

func (e *estimator) latest() *overshoot   { return &e.overshoots[0] }
func (e *estimator) previous() *overshoot { return &e.overshoots[1] }

// limiting reports whether there is an estimator, and it has a limit in force.
func (e *estimator) limiting() bool {
	return e != nil && (e.plan.phase != unpaced || e.cap.state != noCap)
}

func (e *estimator) readyAt(slots *inflight.Slots, share unit.Share) unit.Instant {
	at := unit.LongAgo
	if e.plan.phase != unpaced {
		at = e.dueAt(share)
	}
	if e.cap.state != noCap {
		at = max(at, slots.ReadyAt(e.ownSlots(share), unit.Whole))
	}
	return at
}

// spacing returns the time between two calls under a share of the rate.
func (e *estimator) spacing(share unit.Share) unit.Seconds {
	return e.plan.rate.TimeFor(max(share, unit.LeastShare).ToWhole(1))
}

// dueAt returns when a share of the rate allows a call.
func (e *estimator) dueAt(share unit.Share) unit.Instant {
	return max(e.next, e.pacedAt.Add(e.spacing(share)))
}

// sent moves the limits on by a call.
func (e *estimator) sent(c Conditions, t *traffic, call Call, inFlight int32) {
	e.peaks.sent(call)
	if e.stale {
		e.replan(t)
	}
	if e.cap.state != noCap && float64(inFlight+1) > e.ownSlots(c.Share)+unit.Epsilon {
		if !e.following.active(c.Now) {
			e.cap.tookLastSlot()
		}
		e.heldAt = c.Now
	}
	if e.plan.phase != unpaced {
		e.spendRate(c, t)
	}
}

func (e *estimator) spendRate(c Conditions, t *traffic) {
	due := e.dueAt(c.Share)
	e.recovery.resume(c.Now, &e.plan)
	if c.Now.Sub(due) < max(tuning.TimerLateness, e.spacing(c.Share)) {
		if !e.following.active(c.Now) {
			e.plan.rise(c)
			e.noteCleanRun(c)
		}
		e.heldAt = c.Now
	}
	if inherited := unit.Rate(e.origin.inherited.Rate); inherited > 0 && c.seesLittle() {
		// What one share gains by probing, it takes from the others.
		e.plan.keepBelow(inherited * tuning.Cruise)
	}
	e.pacedAt = unit.Clamp(due, c.Now.Add(-max(tuning.TimerLateness, e.burstTime())), c.Now)
	if c.Now.Sub(e.pacedAt) > tuning.TimerLateness+unit.Epsilon {
		e.burstAt = c.Now
	}
	if span := e.plan.span; c.Now < e.burstAt.Add(span) {
		// An even pace is not enough while the window still holds a burst.
		size := (e.plan.rate / tuning.Cruise).Over(span)
		e.next = t.trace.when(t.served - size).Add(span + tuning.WindowSlack)
	}
	e.next = min(e.next, c.Now.Add(c.MaxCooldown))
}

// burstTime returns how much unused time may be saved up for a burst.
func (e *estimator) burstTime() unit.Seconds {
	if e.plan.estimate == 0 {
		return 0
	}
	size := e.bucketSize
	if e.plan.isWindow() {
		size = e.plan.estimate.Over(e.plan.span)
	}
	return e.plan.rate.TimeFor(max(tuning.BurstPart*size-tuning.BurstMargin, 0))
}

// lapsed reports whether all that is left is a guess that has long held no call back.
func (e *estimator) lapsed(now unit.Instant) bool {
	if e.plan.phase == unpaced || e.cap.confirmed > 0 {
		return false
	}
	unused := now.Sub(max(e.heldAt, e.latest().resume))
	if unused <= e.plan.rate.TimeFor(tuning.LapseCalls) {
		return false
	}
	if !e.plan.settled() {
		return unused > tuning.SearchLapse
	}
	tested := e.origin.source == restored || e.overshoots[tuning.OvershootsToTest-1].known()
	return !tested && unused > tuning.StaleAfter
}

// withoutLimits returns an estimator that keeps only what is known of strays, or nil if nothing is.
func (e *estimator) withoutLimits() *estimator {
	if e.strays.belief == noStrays && e.cuts.failures <= 0 {
		return nil
	}
	kept := newEstimator()
	kept.strays, kept.cuts, kept.lastRefused = e.strays, e.cuts, e.lastRefused
	return kept
}

// dropEvidence forgets the overshoots, and what they showed of a bucket.
func (e *estimator) dropEvidence() {
	clear(e.overshoots[:])
	e.bucketSize = 0
}
