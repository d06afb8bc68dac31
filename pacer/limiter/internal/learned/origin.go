package learned

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// source says where a Learner's limits came from. That decides whether they are handed on to another
// limiter, or give way to that one's.
type source int

const (
	// measured limits were found here, on most of the quota.
	measured source = iota
	// measuredInPart limits were found under a small share. They are a poor guess at the whole.
	measuredInPart
	// restored limits were handed on by another limiter.
	restored
)

// origin is the source of the limits in force, and what another limiter handed on.
type origin struct {
	source source
	// inherited is kept until this limiter has measured better.
	inherited permit.Learned
}

// noteRefusal records that the limits are now measured here.
func (o *origin) noteRefusal(c Conditions) {
	if c.seesLittle() {
		o.source = measuredInPart
		return
	}
	*o = origin{source: measured}
}

// standsIn reports whether the rate only stands for a budget that another limiter was told of.
func (o *origin) standsIn() bool { return o.source == restored && o.inherited.Advertised }

// Known returns the limits for status. It leaves out a cap on trial and a guess that has lapsed.
func (l *Learner) Known(now unit.Instant) permit.Learned {
	var known permit.Learned
	e := l.estimator
	if e == nil {
		return known
	}
	if e.cap.state == capConfirmed {
		known.Concurrent = int(min(e.cap.slots, tuning.MostCallsBeyondQueue))
	}
	switch {
	case e.lapsed(now):
	case e.plan.settled():
		known.Rate, known.Advertised = float64(e.plan.estimate), e.origin.standsIn()
	case known.Concurrent == 0:
		known.Rate, known.Advertised = float64(e.plan.rate), e.origin.standsIn()
	}
	return known
}

// ToHandOn returns the limits that another limiter may restore. It means something only while Limiting.
func (l *Learner) ToHandOn(now unit.Instant) permit.Learned {
	if l.Limiting() && l.estimator.origin.source == measuredInPart {
		return l.estimator.origin.inherited
	}
	return l.Known(now)
}

// Restore takes on another limiter's limits, unless this one has measured its own or follows a teacher.
func (l *Learner) Restore(c Conditions, limits permit.Learned) {
	limits.Quota, limits.Rate = "", unit.Clamp(limits.Rate, 0, unit.Largest)
	if l.Limiting() && (l.estimator.origin.source == measured || l.Known(c.Now) == limits) {
		return
	}
	if l.estimator != nil && l.estimator.following.active(c.Now) {
		return
	}
	e := newEstimator()
	e.origin = origin{source: restored, inherited: limits}
	e.next = c.Now
	if limits.Rate > 0 {
		e.plan = restoredPlan(max(unit.Rate(limits.Rate), tuning.LeastLearnedRate))
	}
	if limits.Concurrent > 0 {
		e.cap.accept(float64(limits.Concurrent), tuning.CapPeriod)
	}
	if e.limiting() {
		l.estimator = e
	}
}

// restoredPlan cruises at another limiter's estimate.
func restoredPlan(estimate unit.Rate) plan {
	period := max(estimate.Over(tuning.RestoredPeriod), tuning.RestoredPeriodCalls)
	return cruiseAt(shape{}, estimate, period, max(tuning.RestoredRamp, estimate.TimeFor(tuning.RestoredRampCalls)))
}

// DropStandIn drops a restored rate that only stood for a budget, once the API states the budget again.
func (l *Learner) DropStandIn() {
	if l.estimator != nil && l.estimator.origin.standsIn() {
		l.unlearn()
	}
}
