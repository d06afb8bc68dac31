package declared

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/spendlog"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// pace is the meter of a rate with per. It counts in terms of the whole quota, so a call under half
// a share counts twice.
type pace struct {
	// wholeAt is when the burst is whole again. The time until then is the meter's debt.
	wholeAt unit.Instant
	// share is the limiter's share at the last spend.
	share unit.Share
	// refillFrom is when refill starts after a rest, unless an answer comes first.
	refillFrom unit.Instant
	// handedUpTo is the latest instant up to which the log holds what another limiter spent.
	handedUpTo unit.Instant
	log        spendlog.Log
}

func newPace() *pace {
	return &pace{wholeAt: unit.LongAgo, refillFrom: unit.LongAgo, handedUpTo: unit.LongAgo, share: unit.Whole}
}

// debt brings the meter up to date and returns the time until its burst is whole.
func (m *pace) debt(r *Rule, now unit.Instant, share unit.Share) unit.Seconds {
	m.wholeAt = max(m.wholeAt, r.drainedUntil)
	if m.refillFrom <= now {
		m.log.Expire(now.Add(-r.Window))
	}
	from := max(now, m.refillFrom)
	// One call overdraws a small share by far more than a large one, so a share that grows is forgiven that.
	overdrawn := m.wholeAt.Sub(from) - r.refillTime()
	if overdrawn > 0 && share > m.share {
		m.wholeAt = m.wholeAt.Add(-overdrawn * unit.Seconds(1-m.share/share))
		m.share = share
	}
	return max(m.wholeAt.Sub(from), 0)
}

// owed returns the debt without what a small share overdrew.
func (m *pace) owed(r *Rule, now unit.Instant, share unit.Share) unit.Seconds {
	debt := m.debt(r, now, share)
	if !r.slides() {
		return min(debt, r.refillTime())
	}
	return min(debt, r.refillTime()+max(m.roomAt(r, 1).Sub(now), 0))
}

// roomAt returns when the sliding window has room for an amount.
func (m *pace) roomAt(r *Rule, amount float64) unit.Instant {
	return m.log.LastToExpire(r.Amount - amount).Add(r.Window)
}

// readyAt lets the call pay afterwards what a share adds to its own cost.
func (m *pace) readyAt(r *Rule, now unit.Instant, share unit.Share, ahead, cost float64) unit.Instant {
	at := now
	wait := m.debt(r, now, share) + r.Refill.TimeFor(share.ToWhole(ahead)+min(cost, r.Burst)-r.Burst)
	if wait > unit.Epsilon {
		at = max(now, m.refillFrom).Add(wait)
	}
	if r.slides() {
		at = max(at, m.roomAt(r, share.ToWhole(ahead)+cost))
	}
	return at
}

func (m *pace) spend(r *Rule, now unit.Instant, share unit.Share, cost float64) {
	debt := m.debt(r, now, share)
	if m.wholeAt < now.Add(-tuning.ColdAfter) {
		m.refillFrom = now.Add(tuning.ColdLag)
	}
	from := max(now, m.refillFrom)
	m.wholeAt = from.Add(debt).Add(r.Refill.TimeFor(share.ToWhole(cost)))
	m.share = share
	if !r.slides() {
		return
	}
	m.log.Add(from, min(share.ToWhole(cost), max(cost, r.Burst)), r.Window)
	m.skipRefillInPause(r, from, share, cost)
}

// skipRefillInPause keeps the burst from refilling while a full window pauses. Otherwise the burst would
// come back in every span, and a small delay on its way would put all of it over the API's limit.
func (m *pace) skipRefillInPause(r *Rule, from unit.Instant, share unit.Share, cost float64) {
	nextCost := cost
	if r.Kind == unit.Tokens {
		// Token costs vary and are corrected later, so only a window with no room at all is sure to pause.
		nextCost = 1
	}
	pause := m.roomAt(r, nextCost).Sub(from)
	gap := r.Refill.TimeFor(share.ToWhole(cost))
	if pause > max(r.margin(), gap*tuning.LongPauseCalls) {
		m.wholeAt = m.wholeAt.Add(max(min(pause, r.refillTime())-gap, 0))
	}
}

func (m *pace) correct(r *Rule, now, upTo unit.Instant, excess float64) {
	excess = unit.Clamp(excess, -r.MostCostly(), r.Burst)
	m.wholeAt = max(m.wholeAt, now).Add(r.Refill.TimeFor(excess))
	if r.slides() {
		m.log.Correct(upTo.Add(r.Window/tuning.LogSlices), excess)
	}
}

// startRefill ends the wait after a rest, since an answer proves that the API has begun to count.
func (m *pace) startRefill(now, sentAt unit.Instant) {
	start := now.Add(tuning.AnswerLag)
	sentAfterRest := m.refillFrom.Add(-tuning.ColdLag).Reached(sentAt)
	if !sentAfterRest || m.refillFrom <= start {
		return
	}
	if m.log.Newest() == m.refillFrom {
		m.log.MoveNewest(start)
	}
	m.wholeAt = m.wholeAt.Add(-m.refillFrom.Sub(start))
	m.refillFrom = start
}

func (m *pace) clearAt(r *Rule) unit.Instant {
	return max(m.wholeAt, m.log.Newest().Add(r.Window))
}
