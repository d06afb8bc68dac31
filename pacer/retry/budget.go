package retry

import (
	"sync"
	"time"
)

const (
	// budgetSeconds is how long calls and retries count as recent.
	budgetSeconds = 10
	budgetFloor   = 10
	callsPerRetry = 5
)

// Budget keeps one destination's retries to ten, plus a fifth of its recent calls, so that an
// outage is not multiplied. The zero value is ready, and safe for concurrent use.
type Budget struct {
	mu      sync.Mutex
	seconds [budgetSeconds]second
}

type second struct {
	unix           int64
	calls, retries int
}

// Earn counts a call's first try.
func (b *Budget) Earn(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.secondLocked(now).calls++
}

// Open reports whether a retry would fit.
func (b *Budget) Open(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.openLocked(now)
}

// Spend counts a retry if it fits, and reports whether it did.
func (b *Budget) Spend(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.openLocked(now) {
		return false
	}
	b.secondLocked(now).retries++
	return true
}

func (b *Budget) openLocked(now time.Time) bool {
	var calls, retries int
	for _, s := range b.seconds {
		age := now.Unix() - s.unix
		if age > -budgetSeconds && age < budgetSeconds {
			calls += s.calls
			retries += s.retries
		}
	}
	return retries < budgetFloor+calls/callsPerRetry
}

func (b *Budget) secondLocked(now time.Time) *second {
	s := &b.seconds[now.Unix()%budgetSeconds]
	if s.unix != now.Unix() {
		*s = second{unix: now.Unix()}
	}
	return s
}
