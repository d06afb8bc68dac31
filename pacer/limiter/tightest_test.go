package limiter_test

import (
	"math"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const wholeDay = 24 * time.Hour

// daily answers as an API does that allows 50000 calls in the day from the start.
func (r *rig) daily(remaining float64) *rig {
	r.answer = func(*try) permit.Reading {
		remaining--
		return permit.Reading{Verdict: permit.OK, Requests: budget(50_000, remaining, wholeDay-r.elapsed.Truncate(time.Second))}
	}
	return r
}

func (r *rig) wantLimit(got permit.Limit, source permit.Source, perSecond float64) {
	r.t.Helper()
	if got.Source != source || math.Abs(got.RequestsPerSecond-perSecond) > 0.03*perSecond {
		r.t.Errorf("at %v the limit is %+v, want %.3f a second from %q", r.elapsed, got, perSecond, source)
	}
}

func TestASummaryGivesTheLimitThatSetsThePace(t *testing.T) {
	byMinute, byDay := perSpan(60, time.Minute), perSpan(50_000, wholeDay)
	dailyRate := 50_000 / wholeDay.Seconds()
	everyMinute := destination()
	everyMinute.CalendarRates = []config.Rate{{Requests: 10, Every: config.Minute}}
	shortCooldown := destination(byMinute)
	shortCooldown.MaxCooldown = config.Duration(time.Minute)
	for name, c := range map[string]struct {
		rig       *rig
		heldBy    string
		source    permit.Source
		perSecond float64
	}{
		"a declared day is barely spent":      {newRig(t, destination(byDay, byMinute)).serving(), "declared requests/1m", permit.SourceDeclared, 1},
		"an advertised day is barely spent":   {newRig(t, destination(byMinute)).daily(50_000), "declared requests/1m", permit.SourceDeclared, 1},
		"the day far outlasts maxCooldown":    {newRig(t, shortCooldown).daily(50_000), "declared requests/1m", permit.SourceDeclared, 1},
		"a calendar minute is spent":          {newRig(t, everyMinute).daily(50_000), "declared requests/Minute", "", 0},
		"an advertised day is nearly spent":   {newRig(t, destination(byMinute)).daily(1000), "declared requests/1m", permit.SourceAdvertised, dailyRate},
		"an advertised day is the only limit": {newRig(t, destination()).daily(50_000), "", permit.SourceAdvertised, dailyRate},
		"a declared day has spent its burst":  {newRig(t, destination(config.Rate{Requests: 50_000, Per: byDay.Per, Burst: 2}, byMinute)).serving(), "declared requests/24h", permit.SourceDeclared, dailyRate},
		"a declared day is the only limit":    {newRig(t, destination(byDay)).serving(), "", permit.SourceDeclared, dailyRate},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.rig
			r.t = t
			r.askMany(20, plain)
			r.pass(2 * time.Second)
			summary := r.Summary(r.now())
			if got := summary.HeldBy.String(); got != c.heldBy {
				t.Errorf("calls are held by %q, want %q", got, c.heldBy)
			}
			r.wantLimit(summary.Limit, c.source, c.perSecond)
		})
	}
}

func TestALongRateBecomesTheLimitAsItsBurstRunsOut(t *testing.T) {
	r := newRig(t, destination(perSpan(1000, time.Hour), perSpan(60, time.Minute))).serving()
	r.wantLimit(r.Summary(r.now()).Limit, permit.SourceDeclared, 1)
	r.wantLimit(r.SustainedLimit(r.now()), permit.SourceDeclared, 1000/time.Hour.Seconds())
	for range 200 {
		r.ask(plain)
		r.pass(time.Second)
	}
	r.wantLimit(r.Summary(r.now()).Limit, permit.SourceDeclared, 1000/time.Hour.Seconds())
}
