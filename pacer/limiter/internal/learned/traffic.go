package learned

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// traffic is what a Learner has sent. Its counts of calls are in terms of the whole quota.
type traffic struct {
	// served counts every call that has not been refused yet.
	sent, served float64
	trace        trace
	// peak is the most calls in flight since the last refusal, and atPeak how many were sent at that level.
	peak, atPeak int32
	// usualLevel is the recent mean of calls in flight.
	usualLevel float32
	// quickest is the seconds that the quickest served call took, or zero.
	quickest float32
}

// add records a call that is sent now, given the calls in flight with it. The trace may keep this many corners.
func (t *traffic) add(now unit.Instant, share unit.Share, inFlight int32, corners int) Call {
	if inFlight > t.peak {
		t.peak, t.atPeak = inFlight, 0
	} else if inFlight == t.peak {
		t.atPeak++
	}
	t.usualLevel += (float32(inFlight) - t.usualLevel) / (t.usualLevel + tuning.UsualLevelCalls)
	if len(t.trace) >= corners {
		t.trace.dropFlattestCorner()
	}
	if len(t.trace) == 0 || now > t.trace[len(t.trace)-1].at {
		t.trace = append(t.trace, moment{now, t.served})
	}
	call := Call{sentAt: now, before: t.sent, level: share.ToWhole(float64(inFlight))}
	t.sent += share.ToWhole(1)
	t.served += share.ToWhole(1)
	return call
}

// lastSent returns when the last call was sent.
func (t *traffic) lastSent() unit.Instant {
	if len(t.trace) == 0 {
		return unit.LongAgo
	}
	return t.trace[len(t.trace)-1].at
}

// noteServed records how long a served call took.
func (t *traffic) noteServed(took unit.Seconds) {
	if t.quickest == 0 || float32(took) < t.quickest {
		t.quickest = float32(took)
	}
}

// noteRefused takes a call out of the served ones.
func (t *traffic) noteRefused(sentAt unit.Instant, weight float64) {
	t.served -= weight
	for i := len(t.trace) - 1; i >= 0 && t.trace[i].at > sentAt; i-- {
		t.trace[i].served -= weight
	}
}

// nearPeak reports whether this many calls in flight are about the most since the last refusal.
func (t *traffic) nearPeak(inFlight int32) bool {
	return inFlight >= t.peak-(t.peak+tuning.NearPeakCalls)/tuning.AlikeLevelParts
}

// seldomReached reports whether few calls were sent with this many in flight.
func (t *traffic) seldomReached(inFlight int32) bool {
	newPeak := inFlight >= t.peak && t.atPeak < tuning.SeldomAtPeak
	return newPeak || float32(inFlight) > tuning.UnusualLevel*t.usualLevel+1
}
