package advertised

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Outcome is what an answer's budgets mean for the other limits.
type Outcome struct {
	// Explained is set if a budget that was too small for the call accounts for the answer.
	Explained bool
	// WaitIsMoot is set if the answer's wait is only the time until a bucket is full. Credit returns
	// long before that, so the wait holds nothing.
	WaitIsMoot bool
	// Blind is set if the request budget says too little to pace by: no reset, window or refill.
	Blind bool
	// First is set if the answer showed a budget that was not known.
	First bool
	// Excess is how much more than Cost said the API charged for the calls up to this one.
	// Declared rates correct their spend by it. It may be negative.
	Excess unit.Amounts
}

// answer is one budget in the answer to a call.
type answer struct {
	call   *Receipt
	stated *permit.Budget
	// refused is set if the call was refused for want of a budget.
	refused bool
	// ordered is the wait that the API ordered, or zero.
	ordered unit.Seconds
}

// Observe takes in the answer to a call.
func (s *Budgets) Observe(now unit.Instant, call *Receipt, reading permit.Reading, terms Terms) Outcome {
	outcome := Outcome{Explained: s.explains(reading, call.weight)}
	throttled := reading.Verdict == permit.Throttled
	if !throttled && reading.Verdict != permit.OK && reading.Verdict != permit.Permanent {
		return outcome
	}
	if reading.Verdict == permit.OK {
		s.served++
		s.writing += call.weight[unit.OutputTokens]
		call.writing = true
	}
	refused := throttled && outcome.Explained
	var ordered unit.Seconds
	if refused && !reading.WaitIsReset {
		ordered = unit.SecondsOf(reading.Wait)
	}
	outcome.WaitIsMoot = reading.WaitIsReset && outcome.Explained
	for i, stated := range budgetsIn(reading) {
		kind := unit.Kind(i)
		if stated == nil {
			s.dropIfStale(now, kind)
			continue
		}
		if !s.Has(kind) {
			s.open(now, kind, call, stated)
			outcome.First = true
		}
		b := s.byKind[kind]
		if kind == unit.Requests && !throttled && reading.Cost > 0 {
			b.takeStatedCost(call.sentAt, min(reading.Cost, unit.Largest))
		}
		excess := s.update(now, b, answer{call, stated, refused, ordered}, terms)
		if s.usage == nil {
			outcome.Excess[unit.Tokens] += excess
		}
		if !b.refillsBeforeReset() && b.tooLow(stated.Remaining, call.weight[kind]) {
			outcome.WaitIsMoot = false
		}
		if refused && reading.Wait > 0 {
			// The stated wait says when to try again, which may be well before the reset.
			b.retryAt = now
		}
	}
	outcome.Blind = s.Has(unit.Requests) && s.Rate(unit.Requests) == 0
	return outcome
}

func (s *Budgets) dropIfStale(now unit.Instant, kind unit.Kind) {
	if b := s.byKind[kind]; b != nil && now > max(b.resetAt, b.heardAt.Add(tuning.StaleAfter)) {
		s.byKind[kind] = nil
	}
}

// Explains reports whether a budget that was too small for a call accounts for an answer.
func (s *Budgets) Explains(reading permit.Reading, estimate unit.Amounts) bool {
	return s.explains(reading, weigh(estimate))
}

func (s *Budgets) explains(reading permit.Reading, weight unit.Amounts) bool {
	for kind, stated := range budgetsIn(reading) {
		if stated == nil {
			continue
		}
		b := s.byKind[kind]
		if b == nil {
			b = &budget{kind: unit.Kind(kind), limit: stated.Limit, scale: 1}
		}
		// A success needs no explaining, unless it has left nothing.
		short := stated.Remaining < 1 || reading.Verdict == permit.Throttled && b.tooLow(stated.Remaining, weight[kind])
		if short {
			return !reading.Concurrency
		}
	}
	return false
}

// tooLow reports whether a call of this weight may have cost more than what remains.
func (b *budget) tooLow(remaining, weight float64) bool {
	if !b.costVaries() {
		return remaining < 1
	}
	nearlyWhole := b.limit > 0 && remaining > b.limit*tuning.NearlyWhole
	return remaining < 1 || remaining < max(weight, b.cost(weight))*tuning.MostScale+b.surprise && !nearlyWhole
}

// budgetsIn returns an answer's budgets by kind, leaving out any that make no sense or add nothing.
func budgetsIn(reading permit.Reading) [unit.Kinds]*permit.Budget {
	budgets := [unit.Kinds]*permit.Budget{
		unit.Requests:     reading.Requests,
		unit.Tokens:       reading.Tokens,
		unit.InputTokens:  reading.InputTokens,
		unit.OutputTokens: reading.OutputTokens,
	}
	for kind, b := range budgets {
		if b != nil && !(b.Remaining >= 0 && b.Remaining <= unit.Largest) {
			budgets[kind] = nil
		}
	}
	// Anthropic's total repeats the scarcer of the other two, or sums them, unless a workspace has
	// a limit of its own.
	total, input, output := budgets[unit.Tokens], budgets[unit.InputTokens], budgets[unit.OutputTokens]
	if total != nil && input != nil && output != nil {
		if total.Limit == input.Limit || total.Limit == output.Limit || total.Limit >= input.Limit+output.Limit {
			budgets[unit.Tokens] = nil
		}
	}
	return budgets
}

// open starts to follow a budget at the first answer that states it.
func (s *Budgets) open(now unit.Instant, kind unit.Kind, call *Receipt, stated *permit.Budget) {
	b := &budget{kind: kind, scale: 1, lastCost: call.weight[kind], newestCall: -1, at: now, othersSeenAt: unit.LongAgo}
	size := max(stated.Remaining, unit.Clamp(stated.Limit, 0, unit.Largest))
	b.window.open(call.sentAt, now, min(call.mark[kind], size), s.sent[kind]-call.mark[kind])
	s.byKind[kind] = b
}

// update takes in one budget from an answer, unless a later call has been answered already.
// It returns how much more than expected the API charged for recent calls.
func (s *Budgets) update(now unit.Instant, b *budget, a answer, terms Terms) (excess float64) {
	call := a.call
	// What remains is rounded down.
	b.noteSurprise(call.expectedLeft[b.kind] - a.stated.Remaining - 1)
	if call.mark[unit.Requests] <= b.newestCall {
		return 0
	}
	b.newestCall = call.mark[unit.Requests]
	seen := sample{at: call.sentAt, remaining: a.stated.Remaining, mark: call.mark[b.kind], reset: noReset, refused: a.refused, ordered: a.ordered}
	seen.disorder = max(b.window.ownAround(call.sentAt)-b.cost(call.weight[b.kind]), 0)
	if a.stated.HasReset {
		seen.reset = unit.Clamp(unit.SecondsOf(a.stated.Reset), 0, unit.Longest)
	}
	b.setLimit(a.stated, seen, call.weight[b.kind])
	if b.window.statedLength == 0 {
		b.window.statedLength = b.declaredLength(terms.Declared, max(b.window.longestReset, seen.reset))
	}
	sentSince := s.sent[b.kind] - call.mark[b.kind]
	unansweredBefore := b.cost(max(s.unanswered[b.kind]-sentSince, 0))
	if b.limitStated && !b.costVaries() {
		b.count.check(now, seen, b.limit, s.served, unansweredBefore)
	}
	b.share = max(terms.Share, unit.LeastShare)
	b.advance(now)
	excess = b.measure(seen, call.weight[b.kind], a.stated.Refills)

	sentJustBefore := b.window.own.Since(call.sentAt.Add(-tuning.LongestWay)) - b.cost(sentSince+call.weight[b.kind])
	// The log holds what calls were expected to cost, which at first may be far too much.
	sentJustBefore = min(sentJustBefore, b.cost(call.mark[b.kind]-call.weight[b.kind]))
	unseen := unseenSpend{
		since:     b.cost(sentSince),
		overtaken: max(min(unansweredBefore, b.limit/tuning.OvertakenParts), sentJustBefore, 0),
	}
	if b.kind == unit.OutputTokens {
		unseen.unwritten = min(b.share.ToWhole(b.cost(call.unwrittenBefore)), b.limit/2)
	}
	b.statedResetAt = unit.LongAgo
	if seen.reset != noReset {
		b.statedResetAt = now.Add(seen.reset)
	}
	if seen.reset > terms.MaxCooldown {
		b.longestStatedReset = max(b.longestStatedReset, seen.reset)
	}
	seen.reset = min(seen.reset, terms.MaxCooldown)
	b.believe(seen, now, unseen)
	return excess
}

// setLimit takes the API's limit or, without one, the most that the budget has been seen to hold.
func (b *budget) setLimit(stated *permit.Budget, seen sample, weight float64) {
	limit := stated.Limit
	b.limitStated = limit >= max(seen.remaining, 1) && limit <= unit.Largest
	switch {
	case !b.limitStated:
		limit = max(b.limit, seen.remaining+max(weight, 1))
	case limit != b.limit:
		// This may be another of the API's limits, now the tightest.
		b.meter.restart()
		b.window.forgetLength(seen.at)
		b.count = countCheck{}
		b.longestStatedReset = 0
		b.spreadUntil = 0
		b.surprise = 0
	}
	b.limit = limit
	b.window.statedLength = unit.Clamp(unit.SecondsOf(stated.Window), 0, unit.Longest)
}
