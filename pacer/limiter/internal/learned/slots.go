package learned

import (
	"math"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// Cap returns this share of the learned cap on calls in flight, or zero if there is none, and the calls that count against it.
func (l *Learner) Cap(share unit.Share) (limit float64, inFlight int32) {
	if l.estimator == nil || l.estimator.cap.state == noCap {
		return 0, 0
	}
	return l.estimator.ownSlots(share), l.slots.Own()
}

// capSplit divides a teacher's cap. Each cluster's share of it would be rounded down, which would leave
// slots unused. So the teacher teaches a cap that divides evenly, and itself takes the remainder and the
// slots of its probes.
type capSplit struct {
	// taught is the cap that followers keep to, and followersSlots what they hold under it together.
	taught, followersSlots float64
}

// splitCap divides the cap. It reports false if the limiter teaches no cap, or if its share is less than one slot.
func (e *estimator) splitCap(share unit.Share) (capSplit, bool) {
	if !e.teaches || e.cap.state == noCap {
		return capSplit{}, false
	}
	own := math.Floor(share.Of(e.cap.slots) + unit.Epsilon)
	if own == 0 {
		return capSplit{}, false
	}
	taught := math.Ceil(share.ToWhole(own) - unit.Epsilon)
	return capSplit{taught: taught, followersSlots: taught - own}, true
}

// taughtCap returns the cap for a lesson.
func (e *estimator) taughtCap(share unit.Share) float64 {
	if split, has := e.splitCap(share); has {
		return split.taught
	}
	return e.cap.allowed()
}

// ownSlots returns how many calls this limiter may have in flight.
func (e *estimator) ownSlots(share unit.Share) float64 {
	if split, has := e.splitCap(share); has {
		return e.cap.allowed() - split.followersSlots
	}
	return share.Of(e.cap.allowed())
}

// level returns the calls in flight under the whole quota, given this limiter's own.
func (e *estimator) level(share unit.Share, own int32) float64 {
	level := share.ToWhole(float64(own))
	if split, has := e.splitCap(share); has {
		return min(level, float64(own)+split.followersSlots)
	}
	return level
}
