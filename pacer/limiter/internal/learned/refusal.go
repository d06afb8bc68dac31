package learned

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// refusedCall is a call with its refusal.
type refusedCall struct {
	Call
	Refusal
	// weight is how many calls of the whole quota it stands for.
	weight float64
	// gap is how many calls this limiter has sent since the last one that was refused.
	gap float64
}

// Refused learns from a throttle that no budget explains.
func (l *Learner) Refused(c Conditions, call Call, refusal Refusal) {
	if l.estimator == nil {
		l.estimator = newEstimator()
	}
	e, o := l.estimator, l.estimator.latest()
	r := refusedCall{Call: call, Refusal: refusal, weight: max(c.Share, tuning.LeastWeighedShare).ToWhole(1)}
	r.Wait = unit.Clamp(r.Wait, 0, c.MaxCooldown)
	r.gap = c.Share.Of(max(call.before-e.lastRefused, 0))
	e.lastRefused = max(e.lastRefused, call.before)
	l.traffic.noteRefused(call.sentAt, r.weight)
	if e.following.active(c.Now) {
		// The teacher's own refusals show it whether these are more than strays. A wait is too dear to pass over.
		if e.following.amongStrays && r.Wait == 0 && !r.Concurrency {
			return
		}
		e.following.untold = new(r)
	}
	e.origin.noteRefusal(c)
	e.peaks.refused(r)
	l.reviewStrays(c, r)

	switch {
	case o.known() && call.before < o.sentBefore:
		e.addLate(c.Now, l.traffic.trace, r)
		return
	case r.Concurrency:
		l.beginOvershoot(c, r)
	case o.known() && call.before == o.sentBefore && e.plan.phase != unpaced:
		e.addRepeat(r)
	case e.awaitsFollowers(r):
		return
	case l.isStray(c, r):
		e.notePassed(l.traffic.trace, r)
		return
	case e.judgesCuts(c, r.gap) && e.cutsFailed(l.traffic.trace, call.sentAt, r.gap):
		e.undoCuts(l.traffic.trace, call.sentAt)
		return
	case e.relapses(call) && o.wait == 0:
		o.relapse = true
	default:
		l.beginOvershoot(c, r)
	}
	o.add(r, c.Now)
	o.took = c.Now.Sub(call.sentAt)
	l.react(c, r.Concurrency)
}

// reviewStrays ends the belief in strays if they have stopped, or were a limit after all.
func (l *Learner) reviewStrays(c Conditions, r refusedCall) {
	e := l.estimator
	gainedNothing := e.cuts.check.fails(c.Now, r.gap)
	// Frequent strays, as in a brown-out, cost many waits at any pace.
	rare := e.strays.part() < tuning.MostAssumedStrays
	backfired := rare && e.cuts.check.backfires(c.Now, r.Wait)
	if backfired {
		// The calls before the last wait would pass for one long burst.
		l.traffic.trace.dropBefore(e.cuts.check.waitEnds)
	}
	switch {
	case backfired || gainedNothing && e.limitIsLikely(c):
		if c.amongClusters() {
			e.cuts.trial.noteLimit(c.Now)
		}
		e.cuts.noteMistake()
	case !e.strays.ended(r.gap):
		return
	case e.strays.belief == proven:
		e.dropEvidence()
	}
	if e.strays.belief == proven {
		e.recovery = recovery{}
	}
	e.strays.drop()
}

// limitIsLikely reports whether more speaks for a limit than that undoing the cuts gained nothing. One has been
// found before, the refusals began in a rush or under a declared rate, or they have grown as the pace rose.
func (e *estimator) limitIsLikely(c Conditions) bool {
	part := e.strays.part()
	return part > tuning.StraysWorthACheck && (e.cuts.trial.foundLimit || !e.cuts.calm || c.DeclaredRate > 0 || part >= e.strays.mostPart)
}

// addLate counts the refusal of a call that was sent before the limiter reacted.
func (e *estimator) addLate(now unit.Instant, t trace, r refusedCall) {
	o := e.latest()
	o.onset = min(o.onset, max(r.sentAt, o.began))
	o.resume = max(o.resume, now.Add(r.Wait))
	o.add(r, now)
	e.next = max(e.next, o.resume)
	e.stale = !o.byCap()
	e.cap.recount(o.accepted(t), r.Concurrency)
}

// addRepeat counts the refusal of the first call after a pause.
func (e *estimator) addRepeat(r refusedCall) {
	o := e.latest()
	e.cuts.noteRepeat()
	if e.relapses(r.Call) && o.wait == 0 {
		o.relapse = true
		return
	}
	o.repeats++
	if e.recovery.state == returned {
		// The API is still shut, so the good rate has not been tried yet.
		e.recovery.state = notNeeded
	}
}

func (l *Learner) beginOvershoot(c Conditions, r refusedCall) {
	l.estimator.beginOvershoot(&l.traffic, r, l.slots.Own(), c.Share)
	l.estimator.rememberGood(&l.traffic)
}

// isStray reports whether a refusal passes for a stray. One that came as the pace was being pushed
// up, or under a limit, does so only once strays are established.
func (l *Learner) isStray(c Conditions, r refusedCall) bool {
	e := l.estimator
	// A declared rate is believed until refusals cluster, as calls that are held up on their way arrive in a clump.
	rush := c.DeclaredRate == 0 && l.start.rushed(r)
	if !e.limiting() && e.strays.belief != proven && e.peaks.suggestsCap() {
		e.strays.drop()
		rush = true
	}
	if !e.limiting() {
		e.cuts.calm = !rush && l.traffic.served >= tuning.CalmAfter
	}
	searchIdle := !e.plan.settled() && e.cap.state == noCap && r.sentAt > e.heldAt.Add(tuning.StillHeld/2) && r.gap > tuning.LeastPeriod
	unprovoked := !rush && (!e.limiting() || searchIdle)
	if !unprovoked && !e.strays.established() {
		return false
	}
	wasProven := e.strays.belief == proven
	found := e.strays.examine(c.Now, r.gap)
	if wasProven && (found == even || found == overdue && e.cuts.mistakes == 0) {
		e.cuts.noteMistake()
	}
	if wasProven && c.amongClusters() && !e.cuts.trial.foundLimit && (found == clustered || found == even) {
		// The end of the trial is the whole reaction to this refusal.
		e.endTrial(c.Now)
		return true
	}
	return found == stray
}

// react lowers the cap or the rate for the latest overshoot, and pauses.
func (l *Learner) react(c Conditions, capNamed bool) {
	e, t := l.estimator, l.traffic.trace
	o := e.latest()
	o.sentBefore = l.traffic.sent
	l.traffic.peak = 0
	l.start.set(max(c.Share.Of(o.level)-1, 1))
	o.cause = tooFast
	o.endedTeachersProbe = e.teaches && c.amongClusters() && o.plan.pastPeriod()
	if (capNamed || e.capIsPlausible()) && e.cap.explains(t, o, capNamed) {
		o.cause = tooManyInFlight
	}

	length, alone := e.pauseAfter(t, c.Now)
	l.pause.begin(c.Now.Add(min(length, c.MaxCooldown)), alone)
	o.resume = c.Now.Add(max(o.wait, length))
	e.next, e.pacedAt, e.stale = o.resume, unit.LongAgo, false

	if !o.byCap() {
		e.replan(&l.traffic)
	}
	e.next = min(e.next, c.Now.Add(c.MaxCooldown))
}

// capIsPlausible reports whether a cap may be blamed. A new one is not, far below the calls in flight that were served well.
func (e *estimator) capIsPlausible() bool {
	return e.cap.state != noCap || e.latest().level > e.recovery.goodLevel/2
}
