package limiter

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/advertised"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/declared"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/learned"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/scope"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// Configure applies an edit. Queues, spend, waits and learned limits survive it.
func (l *Limiter) Configure(now time.Time, destination *config.Destination) {
	l.advanceClock(now)
	cooldownBefore := l.maxCooldown
	l.maxCooldown = unit.SecondsOf(time.Duration(destination.MaxCooldown))
	l.maxWait = unit.SecondsOf(time.Duration(destination.MaxWait))
	l.maxQueued = destination.MaxQueued
	l.declared.MaxConcurrent = destination.MaxConcurrent
	if l.maxCooldown < cooldownBefore {
		l.shortenWaits()
	}
	rates := destination.AllRates()
	if !l.declared.HasRates(rates) {
		l.setRates(&l.declared, rates)
		l.describeRates()
	}
	l.setPolicyRoutes(destination.Routes)
	l.priorities.configure(destination)
	l.setPooled(destination.Partition.By == config.ByNone)
	l.queue.RecheckAll()
}

func (l *Limiter) setRates(set *limitSet, rates []config.Rate) {
	set.SetRates(&l.pool.clock.wall, l.now, l.share, rates, func(yield func(*declared.Usage) bool) {
		for _, p := range l.partitions {
			if p.limits == set && !yield(&p.usage) {
				return
			}
		}
	})
	for _, a := range l.accounts {
		if a.partition.limits == set {
			l.pool.reconsider(a)
		}
	}
}

// describeRates puts the destination's rates in the form that budgets read.
func (l *Limiter) describeRates() {
	l.declaredRates = nil
	for _, r := range l.declared.Rules {
		if r.OnCalendar() {
			continue
		}
		l.declaredRates = append(l.declaredRates, advertised.Declared{
			Kind:   r.Kind,
			Amount: r.Amount,
			Per:    unit.SecondsOf(r.Per()),
			Rate:   r.Refill,
			Burst:  r.Burst,
			Window: r.Window > 0,
		})
	}
}

func (l *Limiter) setPooled(pooled bool) {
	if pooled == l.pooled {
		return
	}
	l.pooled = pooled
	for _, a := range l.accounts {
		if a.sharedByRoutes != nil {
			a.sharedByRoutes.group.Kind = l.routeKind()
		}
	}
}

func (l *Limiter) routeKind() scope.Kind {
	if l.pooled {
		return scope.Pooled
	}
	return scope.Routes
}

// shortenWaits follows an edit that lowers maxCooldown.
func (l *Limiter) shortenWaits() {
	latest := l.now.Add(l.maxCooldown)
	for _, h := range l.hosts {
		h.hold.Shorten(l.now, l.maxCooldown)
		h.sharedByCredentials.shorten(l.now, l.maxCooldown)
	}
	for _, a := range l.accounts {
		for hold := range a.holds {
			hold.Shorten(l.now, l.maxCooldown)
		}
		if a.sharedByRoutes != nil {
			a.sharedByRoutes.shorten(l.now, l.maxCooldown)
		}
		for _, r := range a.routes {
			r.learner.ShortenPauses(latest)
		}
		for _, n := range a.lanes {
			n.budgets.ShortenWaits(latest)
		}
		l.pool.reconsider(a)
	}
}

// Forget ends every wait and drops what was advertised and learned. Declared spend stays.
func (l *Limiter) Forget(now time.Time) {
	l.advanceClock(now)
	for _, h := range l.hosts {
		h.hold = scope.Hold{}
		h.sharedByCredentials.forget()
	}
	for _, a := range l.accounts {
		for hold := range a.holds {
			*hold = scope.Hold{}
		}
		if a.sharedByRoutes != nil {
			a.sharedByRoutes.forget()
		}
		for _, r := range a.routes {
			r.learner.Forget()
		}
		for _, n := range a.lanes {
			n.budgets.Forget()
		}
		l.pool.reconsider(a)
	}
	l.queue.RecheckAll()
}

// terms returns what budgets need to know of the limiter.
func (l *Limiter) terms() advertised.Terms {
	return advertised.Terms{Share: l.share, MaxCooldown: l.maxCooldown, Declared: l.declaredRates}
}

// conditions returns what a learner needs to know of the limiter.
func (l *Limiter) conditions() learned.Conditions {
	return learned.Conditions{
		Now:          l.now,
		Share:        l.share,
		MaxCooldown:  l.maxCooldown,
		Leads:        l.allotment.Share > 0,
		InTouch:      l.allotment.InTouch,
		Declared:     l.declared.Any(),
		DeclaredRate: l.declared.LowestRequestRate(),
	}
}
