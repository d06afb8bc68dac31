package dialect

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/advert"
	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/value"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// wait is how long the calls that an answer covers should pause. isReset is set if nothing orders
// that wait, and it is only the reset of a budget.
func (e *evidence) wait(m meaning) (wait time.Duration, isReset bool) {
	if wait, ok := e.statedWait(m.verdict); ok {
		return wait, false
	}
	reset, spent := e.longestReset((*Quota).Spent)
	// An outage page's "try again in 30 seconds" is a courtesy, and says nothing of a limit.
	if m.verdict == permit.Throttled || m.verdict == permit.Exhausted {
		// Prose is often rounded up, and a reset may be when a bucket is full again.
		if wait, ok := e.failure.WaitInProse(); ok && (!spent || wait < reset) {
			return wait, false
		}
	}
	if m.userRule > 0 && m.wait > 0 {
		return m.wait, false
	}
	if spent {
		return reset, reset > 0
	}
	if m.verdict != permit.Throttled || m.local || m.concurrency {
		return 0, false
	}
	if m.wait > 0 {
		return m.wait, false
	}
	reset = e.resetOfRefusal(m)
	return reset, reset > 0
}

// statedWait gives the wait in a header or a field that is meant for it.
func (e *evidence) statedWait(verdict permit.Verdict) (time.Duration, bool) {
	// On a success or a plain error, Retry-After is advice to that one caller.
	if verdict == permit.OK || verdict == permit.Permanent {
		wait, _ := e.figures.DeclaredWait(e.now)
		return wait, wait > 0
	}
	if wait, ok := e.figures.Wait(e.now, e.Header); ok {
		return wait, true
	}
	if e.failure.HasWait || verdict != permit.Throttled {
		return e.failure.Wait, e.failure.HasWait
	}
	minutes := gjson.Get(e.header("X-Business-Use-Case-Usage"), "*.0.estimated_time_to_regain_access").Float()
	return value.Scale(max(minutes, 0), time.Minute), minutes > 0
}

func (e *evidence) statesWait() bool {
	_, stated := e.statedWait(permit.Throttled)
	return stated
}

// resetOfRefusal finds the wait of a throttle that shows no spent budget. A reset is the wait only
// if the answer points at that quota, or does not say what is left of it.
func (e *evidence) resetOfRefusal(m meaning) time.Duration {
	reset, found := e.longestReset(func(q *Quota) bool {
		return m.untilReset || q.HasRemaining && q.Remaining < q.Cost || slices.Contains(e.failure.Codes, string(q.Unit))
	})
	if found {
		return reset
	}
	// Any one of these may have refused, so the first to reset is worth a try.
	for i := range e.quotas {
		q := &e.quotas[i]
		if !q.HasRemaining && q.Reset > 0 && (reset == 0 || q.Reset < reset) {
			reset = q.Reset
		}
	}
	return reset
}

func (e *evidence) longestReset(counts func(*Quota) bool) (longest time.Duration, found bool) {
	for i := range e.quotas {
		q := &e.quotas[i]
		if q.HasReset && !q.Leaky && q.Unit != advert.Concurrent && counts(q) {
			longest, found = max(longest, q.Reset), true
		}
	}
	return longest, found
}
