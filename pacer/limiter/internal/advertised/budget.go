package advertised

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// shape is how a budget gets its credit back.
type shape int

const (
	// shapeUnknown is spent as a window until answers show more.
	shapeUnknown shape = iota
	// shapeWindow has stayed flat where a bucket would have refilled.
	shapeWindow
	// shapeBucket refills as it goes.
	shapeBucket
)

// budget follows one quota that the API advertises.
type budget struct {
	kind  unit.Kind
	shape shape
	// share is the limiter's, as of the newest answer.
	share unit.Share
	limit float64
	// limitStated is set if limit is the API's own figure.
	limitStated bool
	// level is the credit at the instant at: what the newest answer left, less what was sent since.
	level float64
	at    unit.Instant
	// newestCall is the number of the latest call whose answer was believed, which came at heardAt.
	newestCall float64
	heardAt    unit.Instant
	// roundTrip is how long that answer took.
	roundTrip unit.Seconds
	// The last call went at spentAt, and was expected to cost lastCost.
	spentAt  unit.Instant
	lastCost float64
	// scale turns weights into what the API charges. scaleStated is set if answers state that.
	scale       float64
	scaleStated bool
	// surprise is the most by which recent calls found less than was expected.
	surprise float64
	// othersSeenAt is when the budget last fell by more than our calls explain.
	othersSeenAt unit.Instant
	count        countCheck

	// These concern a window.
	window windowLog
	// statedResetAt is the reset that the newest answer gave. resetAt is no later than maxCooldown allows.
	statedResetAt, resetAt unit.Instant
	// longestStatedReset is the longest reset that was beyond maxCooldown, or zero. It serves only status.
	longestStatedReset unit.Seconds
	// retryAt is when a call may next go without credit, to see what the reset brought.
	retryAt unit.Instant
	// empty is set if the newest answer left nothing.
	empty bool
	// maySlide is set if the reset is a whole window away, as a sliding window's may always be.
	maySlide bool
	// Calls keep to pace until spreadUntil. aheadOfPace is what they have spent sooner than it allows.
	spreadUntil unit.Instant
	pace        unit.Rate
	aheadOfPace float64

	// These concern a bucket. refill is zero for any other shape.
	meter  refillMeter
	refill unit.Rate
	// refilled is the part of level that no answer has shown yet.
	refilled float64
	// unreturned is the part of our own spend that cannot have come back yet.
	unreturned float64
}

// unseenSpend is what our calls cost that an answer may not show.
type unseenSpend struct {
	// since was sent after the answer's call.
	since float64
	// overtaken was sent before it, but may have arrived later.
	overtaken float64
	// unwritten is output that earlier calls may still be charged for.
	unwritten float64
}

// costVaries reports whether a call's cost is an estimate, and not simply one request.
func (b *budget) costVaries() bool { return b.kind != unit.Requests || b.scaleStated }

// advance brings the level and the pace up to date.
func (b *budget) advance(now unit.Instant) {
	passed := now.Sub(b.at)
	level := min(b.level+b.refill.Over(passed), b.size())
	b.refilled += max(level-b.level, 0)
	b.level = level
	b.unreturned = max(b.unreturned-b.refill.Over(passed)*tuning.RefillDoubt, 0)
	b.aheadOfPace = max(b.aheadOfPace-b.pace.Over(passed), 0)
	b.at = now
}

// believe sets the credit from an answer.
func (b *budget) believe(seen sample, now unit.Instant, unseen unseenSpend) {
	shown := seen.remaining - b.share.ToWhole(unseen.since) - unseen.unwritten
	// Refill that overflowed before our latest calls left cannot pay for them.
	level := min(shown+b.refill.Over(now.Sub(seen.at)), max(shown, b.size()-b.unreturned))
	b.refilled = max(level-shown, 0)
	// A call that overtook others finds too much left.
	b.level = max(min(level, b.level), level-unseen.overtaken)
	b.heardAt = now
	b.roundTrip = now.Sub(seen.at)
	b.empty = seen.remaining < 1
	b.believeWindow(seen, now, unseen.since)
}

func (b *budget) noteSurprise(shortfall float64) {
	b.surprise = max(b.surprise*tuning.SurpriseMemory, shortfall)
}

// margin returns how much to leave alone beside a call, for wrong estimates and for what others
// spend unseen. It is what recent calls have needed, but no more than our own calls in flight, so
// that a light user does not yield to a heavy one.
func (b *budget) margin(weight, inFlight float64) float64 {
	margin := b.surprise
	if b.costVaries() {
		margin = margin*tuning.SurpriseHeadroom + b.cost(weight)*tuning.EstimateError
	}
	ours := b.cost(inFlight)
	if !b.mostlyOthers() {
		// This call may cost its whole weight, as when its prompt is not in the cache.
		ours += max(weight, b.cost(weight))
	}
	return unit.Clamp(margin, 0, ours)
}

// siblings returns what the other pods may spend on the same credit as one call, under a share.
func (b *budget) siblings(cost float64) float64 { return b.share.ToWhole(cost) - cost }

// readyAt returns when a call of this weight may go, with calls of another weight in flight.
func (b *budget) readyAt(now unit.Instant, weight, inFlight float64, terms Terms) unit.Instant {
	b.advance(now)
	cost := min(b.cost(weight), b.size())
	if b.shape == shapeBucket {
		return b.bucketReadyAt(now, cost, b.margin(weight, inFlight)+b.siblings(cost))
	}
	return max(b.windowReadyAt(now, cost, b.margin(weight, inFlight)), b.pacedAt(now, cost, terms))
}

func (b *budget) spend(now unit.Instant, share unit.Share, weight float64) {
	b.advance(now)
	cost := min(b.cost(weight), b.limit)
	need := min(share.ToWhole(cost), b.limit)
	if b.level < cost && now >= b.retryAt-unit.Epsilon {
		b.retryAt = now.Add(tuning.ResetRounding)
		b.empty = false
	}
	b.level = max(b.level-need, -b.limit)
	if b.shape == shapeBucket {
		b.unreturned = min(b.unreturned+cost, b.size())
	}
	if b.spreads(now) {
		b.aheadOfPace += need
	}
	b.window.add(now, cost)
	b.spentAt = now
	b.lastCost = cost
}

// earliest returns an instant before which a call is known not to go, with other calls ahead of it.
func (b *budget) earliest(now unit.Instant, share unit.Share, ahead, weight float64) unit.Instant {
	b.advance(now)
	need := share.ToWhole(b.cost(ahead)) + min(b.cost(weight), b.size())
	if b.costVaries() {
		need /= tuning.ForecastDoubt
	}
	if b.shape == shapeBucket && b.meter.resetIsTimeToFull() {
		return now.Add(b.refill.TimeFor(need-b.level) / tuning.ForecastDoubt)
	}
	return b.windowEarliest(now, need)
}

// rate returns the quota a second, or zero if that is not known.
func (b *budget) rate() unit.Rate {
	if length := b.window.length(); b.shape != shapeBucket && length > 0 {
		return unit.Per(b.limit, length)
	}
	return max(b.refill, b.meter.statedRefill)
}
