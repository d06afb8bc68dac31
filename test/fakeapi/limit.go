package fakeapi

import (
	"math"
	"time"
)

// Limit is one rate that an API enforces. Bucket, FixedWindow and SlidingWindow make one.
type Limit struct {
	kind   kind
	count  float64
	per    time.Duration
	size   float64
	counts measure
}

// A measure is what a limit counts.
type measure int

const (
	calls measure = iota
	usedTokens
	reservedTokens
	inputTokens
	outputTokens
)

type kind int

const (
	bucket kind = iota
	fixedWindow
	slidingWindow
)

// Bucket is a token bucket that holds burst calls and refills at count in each per.
func Bucket(count int, per time.Duration, burst int) Limit {
	return Limit{kind: bucket, count: float64(count), per: per, size: float64(burst)}
}

// FixedWindow allows count calls in each of a row of windows.
func FixedWindow(count int, per time.Duration) Limit {
	return Limit{kind: fixedWindow, count: float64(count), per: per, size: float64(count)}
}

// SlidingWindow allows count calls in any span of per.
func SlidingWindow(count int, per time.Duration) Limit {
	return Limit{kind: slidingWindow, count: float64(count), per: per, size: float64(count)}
}

// OfTokens returns the same limit, counting the input and output of LLM calls in place of calls.
func (l Limit) OfTokens() Limit { return l.of(usedTokens) }

// OfReservedTokens counts as OpenAI does: the larger of a call's input and its max_tokens.
func (l Limit) OfReservedTokens() Limit { return l.of(reservedTokens) }

// OfInputTokens counts as Anthropic does: the input that is not read from the cache.
func (l Limit) OfInputTokens() Limit { return l.of(inputTokens) }

// OfOutputTokens counts as Anthropic does: what is written, once it is. A call needs only that the
// limit is not spent.
func (l Limit) OfOutputTokens() Limit { return l.of(outputTokens) }

func (l Limit) of(counts measure) Limit {
	l.counts = counts
	return l
}

func (l Limit) perSecond() float64 { return l.count / l.per.Seconds() }

func (l Limit) timeToRefill(amount float64) time.Duration {
	return time.Duration(math.Ceil(amount / l.count * float64(l.per)))
}

func (l Limit) cost(call Call) float64 {
	switch l.counts {
	case usedTokens:
		return float64(call.Input + call.Output)
	case reservedTokens:
		return float64(max(call.Input, call.MaxTokens))
	case inputTokens:
		return float64(call.Input)
	case outputTokens:
		return float64(call.Output)
	default:
		return 1
	}
}

// A meter is one quota's use of one limit. Its other methods expect advance to have been called.
type meter struct {
	Limit
	used float64
	// since is when a bucket was last drained, or when a fixed window opened.
	since time.Time
	// charges are what a sliding window holds, oldest first.
	charges []charge
}

type charge struct {
	expires time.Time
	cost    float64
}

func (m *meter) advance(now time.Time) {
	elapsed := now.Sub(m.since)
	switch m.kind {
	case bucket:
		m.used, m.since = max(0, m.used-elapsed.Seconds()*m.perSecond()), now
	case fixedWindow:
		if elapsed >= m.per {
			m.used, m.since = 0, m.since.Add(elapsed.Truncate(m.per))
		}
	case slidingWindow:
		for len(m.charges) > 0 && !m.charges[0].expires.After(now) {
			m.used, m.charges = m.used-m.charges[0].cost, m.charges[1:]
		}
	}
}

func (m *meter) spend(now time.Time, call Call) {
	m.used += m.cost(call)
	if m.kind == slidingWindow {
		m.charges = append(m.charges, charge{now.Add(m.per), m.cost(call)})
	}
}

// wait is the time until the call fits.
func (m *meter) wait(now time.Time, call Call) time.Duration {
	if m.counts == outputTokens {
		return m.timeToFree(now, m.used+1-m.size)
	}
	return m.timeToFree(now, m.used+m.cost(call)-m.size)
}

// reset is the time until the whole budget is back.
func (m *meter) reset(now time.Time) time.Duration { return m.timeToFree(now, m.used) }

func (m *meter) remaining() int { return int(max(0, m.size-m.used)) }

func (m *meter) timeToFree(now time.Time, amount float64) time.Duration {
	switch {
	case amount <= 0:
		return 0
	case m.kind == bucket:
		return m.timeToRefill(amount)
	case m.kind == fixedWindow:
		return m.since.Add(m.per).Sub(now)
	}
	for _, c := range m.charges {
		amount -= c.cost
		if amount <= 0 {
			return c.expires.Sub(now)
		}
	}
	return m.per
}
