package learned

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Clusters that each learned a shared limit for themselves would take up what the others leave, and
// so spoil each other's evidence. Instead one teaches its pace, and the others follow it. The API
// then sees what it would see of a single cluster.

// following is a cluster's record of the lessons that it gets from another.
type following struct {
	// taughtAt is when the last lesson came. It holds until ends.
	taughtAt, ends unit.Instant
	amongStrays    bool
	// untold is the latest refusal, until the teacher is told of it.
	untold *refusedCall
}

func (f *following) active(now unit.Instant) bool { return now < f.ends }

// renew records a new lesson, which holds for a few times the gap between lessons, which grows with the store's load.
func (f *following) renew(now unit.Instant, amongStrays bool) {
	lasts := unit.Clamp(tuning.LessonsMissed*now.Sub(f.taughtAt), tuning.ShortestLesson, tuning.LongestLesson)
	f.taughtAt, f.ends, f.amongStrays = now, now.Add(lasts), amongStrays
}

// Lesson returns what this cluster can teach others, or the zero value. It teaches a limit only while
// that holds calls back, and a belief in strays only while it sends calls. Older knowledge may be stale.
func (l *Learner) Lesson(c Conditions) permit.Lesson {
	var lesson permit.Lesson
	e := l.estimator
	if e == nil || c.Share == 0 || e.following.active(c.Now) || e.origin.standsIn() {
		return lesson
	}
	lesson.AmongStrays = e.strays.established() && c.Now.Sub(l.traffic.lastSent()) < tuning.TeachesFor
	if !e.holdsCalls(c) {
		return lesson
	}
	if e.plan.phase != unpaced {
		lesson.Rate, lesson.RateIsSettled = float64(e.plan.rate), e.plan.settled()
	}
	if e.cap.state != noCap {
		lesson.Concurrent, lesson.CapIsConfirmed = e.taughtCap(c.Share), e.cap.state == capConfirmed
	}
	return lesson
}

// holdsCalls reports whether a limit or a pause has lately held a call back.
func (e *estimator) holdsCalls(c Conditions) bool {
	held := max(e.heldAt, e.latest().resume)
	if e.plan.phase != unpaced {
		held = held.Add(e.spacing(c.Share))
	}
	return c.Now.Sub(held) < tuning.TeachesFor
}

// followedAt returns when the followers will have heard of the cut for an overshoot.
func (o *overshoot) followedAt() unit.Instant { return o.resume.Add(tuning.FollowersSlowDownIn) }

// awaitsFollowers reports whether a teacher was refused while its followers may still have run at the
// pace before its cut. A second cut for the same cause would leave quota unused.
func (e *estimator) awaitsFollowers(r refusedCall) bool {
	o := e.latest()
	wasCut := o.cause == tooFast && e.plan.rate < tuning.LargeCut*o.plan.rate
	tooSoon := r.sentAt < o.followedAt()
	return e.teaches && wasCut && tooSoon && r.Wait == 0 && e.strays.belief == noStrays
}

// Follow replaces the limits with a teacher's. If no further lesson comes, the Learner goes on from there.
func (l *Learner) Follow(c Conditions, lesson permit.Lesson) {
	if l.estimator == nil {
		l.estimator = newEstimator()
	}
	e := l.estimator
	e.following.renew(c.Now, lesson.AmongStrays)
	e.teaches = false
	e.origin, e.heldAt = origin{source: restored}, c.Now
	e.cuts, e.recovery, e.stale = cutRecord{}, recovery{}, false
	e.strays.drop()

	lesson.Rate = unit.Clamp(lesson.Rate, 0, unit.Largest)
	lesson.Concurrent = unit.Clamp(lesson.Concurrent, 0, tuning.MostCallsBeyondQueue)
	rate := max(unit.Rate(lesson.Rate), tuning.LeastLearnedRate)
	switch {
	case lesson.Rate == 0:
		e.plan = plan{}
	case lesson.RateIsSettled:
		e.plan = restoredPlan(rate / tuning.Cruise)
	default:
		e.plan = searchFrom(rate)
	}
	if e.plan.settled() && !lesson.AmongStrays {
		// If the lessons stop, a trial of its own would only take what the other clusters leave.
		e.cuts.trial.noteLimit(c.Now)
	}

	e.cap = concurrencyLearner{}
	switch {
	case lesson.Concurrent == 0:
	case lesson.CapIsConfirmed:
		e.cap.accept(lesson.Concurrent, tuning.CapPeriod)
	default:
		e.cap.startPeriod(capOnTrial, lesson.Concurrent, trialCalls(lesson.Concurrent))
	}
}

// TakeSetback returns a follower's latest refusal, once. It reports false if there is none to tell.
func (l *Learner) TakeSetback(now unit.Instant) (permit.Setback, bool) {
	e := l.estimator
	if e == nil || e.following.untold == nil {
		return permit.Setback{}, false
	}
	r := e.following.untold
	e.following.untold = nil
	return permit.Setback{Ago: now.Sub(r.sentAt).Duration(), Wait: r.Wait.Duration(), Concurrency: r.Concurrency}, true
}

// HearSetback treats a follower's refusal as if the teacher's own last call had been refused, since both
// keep the same pace. It ignores one that is old, or that the teacher has already slowed down for.
func (l *Learner) HearSetback(c Conditions, setback permit.Setback) {
	ago := max(unit.SecondsOf(setback.Ago), 0)
	if l.Lesson(c) == (permit.Lesson{}) || len(l.traffic.trace) == 0 || ago > tuning.LongestLesson {
		return
	}
	sentAt := c.Now.Add(-ago)
	o := l.estimator.latest()
	if o.known() && (sentAt < o.followedAt() || l.traffic.sent <= o.sentBefore) {
		return
	}
	call := Call{
		sentAt: min(l.traffic.lastSent(), sentAt),
		before: l.traffic.sent - c.Share.ToWhole(1),
		level:  l.estimator.level(c.Share, max(l.slots.Own(), 1)),
	}
	l.Refused(c, call, Refusal{Wait: unit.SecondsOf(setback.Wait), Concurrency: setback.Concurrency, Backlog: true})
}
