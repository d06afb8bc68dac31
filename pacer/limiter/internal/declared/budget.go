package declared

import (
	"math"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// budget is the meter of a rate with every. All that is left of a window may go at once, unless the
// window before was used up: then calls are spread over it.
//
// Unlike a pace, it counts real amounts. A window may last a month, so what a short fallback is
// assumed to spend has to give way to the true counts afterwards; see sharing.go.
type budget struct {
	window window
	spread bool
	// own is what this limiter has permitted in the window, or has been told of by a pod that fell back.
	own float64
	// atEdge is the part of own that was sent so near the window's end that the API may count it in the next.
	// grantedAtEdge is that part of granted.
	atEdge, grantedAtEdge float64
	// costliest is the largest call in the window.
	costliest float64
	sharing
	ceiling ceiling
}

// used returns all that is known to be spent of the window.
func (b *budget) used() float64 { return b.handed + b.granted + b.own }

// free returns what this limiter may still spend of the window.
func (b *budget) free(r *Rule) float64 { return b.unspent(r) - b.keptForOthers() }

// unspent returns what no cluster is known to have spent of the window.
func (b *budget) unspent(r *Rule) float64 { return r.Amount - b.used() - b.ceiling.Elsewhere }

// update brings the meter up to date. A window is left only CalendarMargin after its end, in case
// the API's clock is behind.
func (b *budget) update(r *Rule, now unit.Instant, share unit.Share) {
	// Rounding must not leave a call that has waited for the next window in this one.
	const rounding = time.Millisecond
	share = r.withinCluster(share)
	at := r.calendar.wall.TimeAt(now.Add(-tuning.CalendarMargin)).Add(rounding)
	switch {
	case b.window.holds(at):
	case at.Unix() < b.window.starts:
		// The clock was set back, which must not forgive any spend.
		b.window = r.calendar.windowAt(at)
	default:
		b.open(r, r.calendar.windowAt(at), share)
	}
	b.followShare(r, now, share)
}

// open starts a window.
func (b *budget) open(r *Rule, next window, share unit.Share) {
	last := *b
	*b = budget{window: next, sharing: newSharing(r, share)}
	if last.window.ends >= next.starts {
		b.spread = last.usedUp(r)
		b.own, b.granted = last.atEdge, last.grantedAtEdge
	}
}

// usedUp reports whether the next window is to be spread. A window that was spread itself need
// only have been nearly used up, or every second one would go at once.
func (b *budget) usedUp(r *Rule) bool {
	if b.spread {
		return b.unspent(r) < r.Amount && b.free(r) < b.share.Of(r.spreadBurst())
	}
	return b.unspent(r) < max(b.costliest, 1)
}

// spreadBurst is what may go at once at the start of a window that is spread.
func (r *Rule) spreadBurst() float64 { return max(math.Floor(r.Amount/tuning.BurstDivisor), 1) }

func (b *budget) readyAt(r *Rule, now unit.Instant, share unit.Share, ahead, cost float64) unit.Instant {
	b.update(r, now, share)
	share = b.share
	free := b.free(r)
	needed := ahead + cost
	if share < unit.Whole && cost <= b.unspent(r) {
		// A share may be smaller than one call, so the last call may overdraw it.
		needed = ahead + min(cost, max(free, tuning.LeastOverdrawn))
	}
	starts, ends := r.calendar.instantOf(b.window.starts), r.calendar.instantOf(b.window.ends)
	if needed > free+unit.Epsilon {
		return ends.Add(tuning.CalendarMargin)
	}
	if b.awaitsCeiling(r) {
		return now.Add(tuning.CeilingWait)
	}
	heldAtStart := share.Of(r.Amount - r.spreadBurst())
	if !b.spread || free-needed >= heldAtStart-unit.Epsilon {
		return now
	}
	partToWait := 1 - (free-needed)/heldAtStart
	return max(now, starts.Add(ends.Sub(starts)*tuning.SpreadOver*unit.Seconds(partToWait)))
}

func (b *budget) spend(r *Rule, now unit.Instant, share unit.Share, cost float64) {
	b.update(r, now, share)
	b.own += cost
	b.costliest = max(b.costliest, cost)
	if b.isAtEdge(r, now) {
		b.atEdge += cost
	}
}

func (b *budget) noteGranted(r *Rule, now unit.Instant, share unit.Share, cost float64) {
	b.update(r, now, share)
	b.granted += cost
	if b.isAtEdge(r, now) {
		b.grantedAtEdge += cost
	}
}

func (b *budget) isAtEdge(r *Rule, now unit.Instant) bool {
	return now >= r.calendar.instantOf(b.window.ends).Add(-tuning.CalendarMargin)
}

// correct ignores a call from an earlier window.
func (b *budget) correct(r *Rule, _, upTo unit.Instant, excess float64) {
	if upTo >= r.calendar.instantOf(b.window.starts).Add(tuning.CalendarMargin) {
		b.own = unit.Clamp(b.own+excess, 0, unit.Largest)
		b.atEdge = min(b.atEdge, b.own)
	}
}

func (b *budget) clearAt(r *Rule) unit.Instant {
	if b.unspent(r) == r.Amount {
		return unit.LongAgo
	}
	return r.calendar.instantOf(b.window.ends).Add(tuning.CalendarMargin)
}

func (b *budget) left(r *Rule, now unit.Instant, share unit.Share) credit {
	b.update(r, now, share)
	ends := r.calendar.instantOf(b.window.ends)
	return credit{size: r.Amount, amount: max(b.unspent(r), 0), wholeAt: ends.Add(tuning.CalendarMargin)}
}

func (b *budget) hint(r *Rule, cost float64) permit.Hint {
	if cost > b.free(r) {
		return permit.BudgetSpent
	}
	return permit.BudgetSpread
}

// edited keeps the count, since the API does too. Only a shorter window starts afresh.
func (b *budget) edited(r, old *Rule, now unit.Instant, share unit.Share) meter {
	if r.Per() < old.Per() {
		return r.newMeter()
	}
	b.update(old, now, share)
	next := *b
	next.window = r.calendar.windowAt(r.calendar.wall.TimeAt(now.Add(-tuning.CalendarMargin)))
	next.spread = b.spread && r.Amount <= old.Amount
	next.resize(r.Amount - old.Amount)
	return &next
}
