package dialect

import (
	"net/http"
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/advert"
	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/body"
	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/value"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// rollingWait is the longest wait with which a daily limit that is named only in prose still counts
// as a throttle. Some refill all day long, and have room again within minutes.
const rollingWait = time.Hour

var success = meaning{verdict: permit.OK, reason: "a success or a redirect"}

// meaningOf gives the verdict of the first rule that matches, or else of the status.
func (r *Reader) meaningOf(e *evidence) meaning {
	if m, found := firstMatch(r.userRules, e); found {
		return m
	}
	rules := builtInRules
	if !isError(e.Status) && e.words == "" && e.failure.Text == "" {
		rules = plainSuccessRules
	}
	m, found := firstMatch(rules, e)
	if !found {
		m = e.byStatus()
	}
	if m.verdict != permit.Throttled || m.local || m.concurrency {
		return m
	}
	return e.kindOfThrottle(m)
}

// plainSuccessRules are the few built-in rules that can match a success that reports no error.
var plainSuccessRules = slices.DeleteFunc(slices.Clone(builtInRules), func(r rule) bool {
	return !r.anyStatus || r.codes != nil || r.text != nil || r.says != nil
})

func firstMatch(rules []rule, e *evidence) (meaning, bool) {
	for i := range rules {
		if rules[i].matches(e) {
			return rules[i].meaning, true
		}
	}
	return meaning{}, false
}

func (e *evidence) byStatus() meaning {
	switch {
	case !isError(e.Status) && e.isGRPC() && e.header(grpcStatus) != body.GRPCOK:
		return permanent("a gRPC error that waiting does not cure")
	case !isError(e.Status):
		return success
	case e.Status == http.StatusTooManyRequests:
		return throttled("status 429")
	case e.refusesWithWait() && slices.Contains(conflictStatuses, e.Status):
		return local("a conflict with Retry-After")
	case e.refusesWithWait():
		return throttled("a refusal with Retry-After")
	case e.anySpent() && slices.Contains(refusalStatuses, e.Status):
		return throttled("a refusal with no budget left")
	case e.Status >= http.StatusInternalServerError && e.Status != http.StatusNotImplemented && e.Status != http.StatusHTTPVersionNotSupported:
		return meaning{verdict: permit.Unavailable, reason: "a server error"}
	default:
		return permanent("an error that waiting does not cure")
	}
}

var (
	// refusalStatuses are those that APIs use in place of 429.
	refusalStatuses = []int{
		http.StatusPaymentRequired, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusTeapot, http.StatusServiceUnavailable,
	}
	// conflictStatuses concern one call or one object.
	conflictStatuses = []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly}
)

// refusesWithWait reports whether a client error asks for a wait because of the caller's pace.
func (e *evidence) refusesWithWait() bool {
	wait, asked := e.figures.Wait(e.now, e.Header)
	if !asked || e.Status >= http.StatusInternalServerError || e.Status == http.StatusNotFound || e.Status == http.StatusGone {
		return false
	}
	if slices.Contains(refusalStatuses, e.Status) {
		return true
	}
	// Some APIs put Retry-After on every answer, beside a budget that has room.
	hasRoom := slices.ContainsFunc(e.quotas, func(q Quota) bool { return q.HasRemaining }) && !e.anySpent()
	return wait > 0 && !hasRoom
}

// kindOfThrottle tells a limit on the rate from one on calls in flight, a spent plan and a ban.
func (e *evidence) kindOfThrottle(m meaning) meaning {
	if e.Status == http.StatusTeapot {
		m.reason, m.covers = "a ban for too many calls", permit.CoversHost
		return m
	}
	for i := range e.quotas {
		q := &e.quotas[i]
		switch {
		case q.Spent() && q.Unit == advert.Concurrent:
			m.concurrency = true
		case q.Spent() && q.Window >= value.Day:
			return exhausted("a daily or monthly quota is spent")
		case q.Limit > 0 && q.Cost > q.Limit:
			return tooLarge
		}
	}
	if e.namesOnlyLongPeriod() {
		wait, _ := e.wait(m)
		if wait == 0 || wait > rollingWait {
			return exhausted("a refusal that names a daily or monthly limit")
		}
	}
	return m
}

func (e *evidence) namesOnlyLongPeriod() bool {
	return value.ContainsAny(e.words, longPeriods...) && !value.ContainsAny(e.words, shortPeriods...) && !value.ContainsAny(e.words, sales...)
}

func throttled(reason string) meaning { return meaning{verdict: permit.Throttled, reason: reason} }
func exhausted(reason string) meaning { return meaning{verdict: permit.Exhausted, reason: reason} }
func blocked(reason string) meaning   { return meaning{verdict: permit.Blocked, reason: reason} }
func permanent(reason string) meaning { return meaning{verdict: permit.Permanent, reason: reason} }

func local(reason string) meaning {
	return meaning{verdict: permit.Throttled, reason: reason, local: true}
}

func concurrent(reason string) meaning {
	return meaning{verdict: permit.Throttled, reason: reason, concurrency: true}
}
