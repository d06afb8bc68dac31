package limiter

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// tightestLimit returns the limits that set the pace of the busiest route now. A limit with ample
// credit, such as a daily one that is barely spent, is given only if there is no other to name.
func (l *Limiter) tightestLimit(heldBy permit.LimitName) permit.Limit {
	limit := l.lowestLimit(tightest{forStatus: true, skipsAmple: true})
	// Calendar budgets and the limits of policy routes hold calls too, but are never given here.
	if limit.Source != "" || heldBy.Source == permit.SourceDeclared {
		return limit
	}
	return l.lowestLimit(tightest{forStatus: true})
}

// SustainedLimit returns the limits that the limiter keeps the busiest route to in the long run, however much credit they have now.
func (l *Limiter) SustainedLimit(now time.Time) permit.Limit {
	l.advanceClock(now)
	return l.lowestLimit(tightest{})
}

// tightest gathers the lowest rate of each kind, and where the last one to be lowered came from.
type tightest struct {
	// forStatus takes advertised budgets at the rate that the API states, and not at that by which they are paced.
	forStatus bool
	// skipsAmple leaves out the limits that have ample credit.
	skipsAmple bool
	limit      permit.Limit
	rates      [unit.Kinds]unit.Rate
}

func (t *tightest) offer(source permit.Source, covers permit.Coverage, kind unit.Kind, rate unit.Rate) {
	threshold := t.rates[kind]
	if source != t.limit.Source {
		threshold *= tuning.ClearlyLower
	}
	if rate > 0 && (t.rates[kind] == 0 || rate < threshold) {
		t.rates[kind] = rate
		t.limit.Source, t.limit.Covers = source, covers
	}
}

// lowestLimit offers t every limit on the busiest route, and returns what it has kept.
func (l *Limiter) lowestLimit(t tightest) permit.Limit {
	l.offerDeclared(&t)
	if r := l.watched.busiest; r != nil {
		l.offerAdvertised(&t, r)
		l.offerLearned(&t, r)
	}
	t.limit.RequestsPerSecond = float64(t.rates[unit.Requests])
	t.limit.TokensPerSecond = float64(t.rates[unit.Tokens])
	return t.limit
}

func (l *Limiter) offerDeclared(t *tightest) {
	if l.declared.MaxConcurrent > 0 {
		t.limit = permit.Limit{Source: permit.SourceDeclared, Concurrent: l.declared.MaxConcurrent}
	}
	for i, rule := range l.declared.Rules {
		if rule.OnCalendar() || t.skipsAmple && l.isAmpleEverywhere(i) {
			continue
		}
		t.offer(permit.SourceDeclared, "", rule.Kind, rule.Rate())
	}
}

// isAmpleEverywhere reports whether one of the destination's rates has ample credit in every partition, even a new one.
func (l *Limiter) isAmpleEverywhere(rule int) bool {
	unused := l.declared.NewUsage()
	if !l.declared.HasAmpleCredit(&unused, rule, l.now, l.share, tuning.AmpleSpan) {
		return false
	}
	for usage := range l.declared.watchedUsages() {
		if !l.declared.HasAmpleCredit(usage, rule, l.now, l.share, tuning.AmpleSpan) {
			return false
		}
	}
	return true
}

func (l *Limiter) offerAdvertised(t *tightest, r *route) {
	n := r.currentLane()
	if n == nil {
		return
	}
	for _, kind := range []unit.Kind{unit.Requests, unit.Tokens} {
		if t.skipsAmple && n.budgets.HasAmpleCredit(l.now, kind, tuning.AmpleSpan) {
			continue
		}
		rate := n.budgets.Rate(kind)
		if t.forStatus {
			rate = n.budgets.StatedRate(kind)
		}
		t.offer(permit.SourceAdvertised, permit.CoversBucket, kind, rate)
	}
}

func (l *Limiter) offerLearned(t *tightest, r *route) {
	learner, covers := &r.learner, permit.CoversRoute
	if m, found := r.widestBound(); found {
		learner, covers = &m.limit.learner, permit.CoversHost
		if m.limit == r.account.sharedByRoutes {
			covers = permit.CoversCredential
		}
	}
	if !learner.Limiting() {
		return
	}
	known, source := learner.Known(l.now), permit.SourceLearned
	if known.Advertised {
		source = permit.SourceAdvertised
	}
	t.offer(source, covers, unit.Requests, unit.Rate(known.Rate))
	if known.Concurrent > 0 && (t.limit.Concurrent == 0 || known.Concurrent < t.limit.Concurrent) {
		t.limit.Concurrent, t.limit.Source, t.limit.Covers = known.Concurrent, permit.SourceLearned, covers
	}
}
