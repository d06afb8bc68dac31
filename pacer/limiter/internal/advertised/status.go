package advertised

import (
	"math"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

var unitNames = [unit.Kinds]permit.BudgetUnit{
	unit.Requests:     permit.UnitRequests,
	unit.Tokens:       permit.UnitTokens,
	unit.InputTokens:  permit.UnitInputTokens,
	unit.OutputTokens: permit.UnitOutputTokens,
}

// Status returns what is left of each budget, and when it is whole again.
func (s *Budgets) Status(now unit.Instant) []permit.BudgetLeft {
	var all []permit.BudgetLeft
	for kind, b := range s.byKind {
		if b == nil {
			continue
		}
		remaining, reset := b.leftAt(now)
		left := permit.BudgetLeft{LimitName: permit.LimitName{Unit: unitNames[kind]}, Remaining: math.Floor(remaining), Reset: reset.Duration()}
		if b.limitStated {
			left.Limit = b.limit
		}
		all = append(all, left)
	}
	return all
}

// StatedRate is Rate for status. The two differ for a window that is longer than maxCooldown, which
// is paced as if it were only that long.
func (s *Budgets) StatedRate(kind unit.Kind) unit.Rate {
	b := s.byKind[kind]
	if b == nil || b.shape == shapeBucket || b.window.statedLength > 0 || b.longestStatedReset == 0 {
		return s.Rate(kind)
	}
	return unit.Per(b.limit, b.longestStatedReset)
}

// HasAmpleCredit reports whether a budget would let more go at once than its rate gives in a span,
// and is not nearly spent.
func (s *Budgets) HasAmpleCredit(now unit.Instant, kind unit.Kind, span unit.Seconds) bool {
	b := s.byKind[kind]
	if b == nil || b.spreads(now) {
		return false
	}
	remaining, _ := b.leftAt(now)
	return remaining > max(s.StatedRate(kind).Over(span), b.size()*permit.NearlySpent)
}

// leftAt returns the credit that is expected at an instant, and the time from then to the reset.
func (b *budget) leftAt(now unit.Instant) (remaining float64, reset unit.Seconds) {
	if b.shape == shapeBucket {
		remaining = unit.Clamp(b.level+b.refill.Over(now.Sub(b.at)), 0, b.size())
		return remaining, b.rate().TimeFor(b.size() - remaining)
	}
	if b.statedResetAt == unit.LongAgo {
		return max(b.level, 0), 0
	}
	if now >= b.statedResetAt {
		return max(b.limit-b.window.own.Since(b.statedResetAt), 0), 0
	}
	return max(b.level, 0), b.statedResetAt.Sub(now)
}

// OthersSpending reports whether a budget has lately fallen by more than these calls explain. Under
// a share, that includes the calls of the other pods.
func (s *Budgets) OthersSpending(now unit.Instant) bool {
	for _, b := range s.byKind {
		if b != nil && b.binds() && now < b.othersSeenAt.Add(tuning.StaleAfter) {
			return true
		}
	}
	return false
}

func (b *budget) noteOthers(at unit.Instant, seen bool) {
	if seen {
		b.othersSeenAt = at
	}
}
