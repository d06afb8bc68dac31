package policy

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
)

const (
	// recentSpan is the time in which a call's weight in the recent figures falls to 1/e.
	recentSpan = 15 * time.Second
	// faintCalls is the weight of calls below which a spender no longer counts as recent.
	faintCalls = 0.05
	// maxMeanWait keeps a figure from a pod within what a duration can hold.
	maxMeanWait = 24 * time.Hour
	// maxTracked is the most spenders of a destination that are remembered. The smallest go first.
	maxTracked = 5000
	// maxLabelled is the most spenders of a destination with metrics of their own.
	maxLabelled = 20
	// otherWorkloads is the workload label of all the rest.
	otherWorkloads = "other"
)

// ledger follows who spends one destination's quota.
type ledger struct {
	// byWorkload has an account for each spender, and byPriority one with no workload for each priority.
	byWorkload, byPriority accounts
	// series are the counters of the metrics. They are replaced, never changed.
	series map[fleet.Spender]fleet.Spending
	// span is the time that the recent figures cover, faded as they are, as of at.
	span time.Duration
	at   time.Time
}

type accounts map[fleet.Spender]*account

type account struct {
	total  fleet.Spending
	recent recentSpending
}

// recentSpending is a spending in which each call fades with its age.
type recentSpending struct{ calls, tokens, waitedSeconds float64 }

// ledgers are keyed by the destination's name.
type ledgers map[string]*ledger

// storedLedgers returns the totals that an earlier leader left in status.
func storedLedgers(status *v1alpha1.RateLimitPolicyStatus) ledgers {
	stored := ledgers{}
	for _, d := range status.Destinations {
		stored[d.Name] = &ledger{byWorkload: storedAccounts(d.Spenders), byPriority: storedAccounts(d.ByPriority)}
	}
	return stored
}

func storedAccounts(spenders []v1alpha1.Spender) accounts {
	stored := accounts{}
	for _, s := range spenders {
		spender := fleet.Spender{Workload: s.Workload, Priority: compile.Priority(s.Priority)}
		stored[spender] = &account{total: fleet.Spending{Calls: s.Calls, Tokens: s.Tokens, Throttled: s.Throttled}}
	}
	return stored
}

// describe lists each destination's spenders in a status that describeTraffic has brought up to date.
// It returns their metrics, and forgets the destinations that are gone.
func (all ledgers) describe(now time.Time, status *v1alpha1.RateLimitPolicyStatus, observations []observation) map[string]map[fleet.Spender]fleet.Spending {
	earlier := maps.Clone(all)
	clear(all)
	series := map[string]map[fleet.Spender]fleet.Spending{}
	for i := range status.Destinations {
		d := &status.Destinations[i]
		all[d.Name] = cmp.Or(earlier[d.Name], &ledger{byWorkload: accounts{}, byPriority: accounts{}})
		all[d.Name].describe(now, d, observations[i].spent)
		series[d.Name] = all[d.Name].series
	}
	return series
}

func (l *ledger) describe(now time.Time, d *v1alpha1.DestinationStatus, spent map[fleet.Spender]fleet.Spending) {
	l.fade(now, d.State == v1alpha1.Idle)
	for spender, spending := range spent {
		l.byWorkload.add(spender, spending)
		l.byPriority.add(fleet.Spender{Priority: spender.Priority}, spending)
	}
	m := measure{span: l.span, inTokens: d.Limit != nil && d.Limit.TokensPerSecond != ""}
	for _, a := range l.byPriority {
		m.all.calls += a.recent.calls
		m.all.tokens += a.recent.tokens
	}
	ranked := m.largestFirst(l.byWorkload)
	for _, spender := range ranked[min(len(ranked), maxTracked):] {
		delete(l.byWorkload, spender)
	}
	l.count(firstOf(ranked, maxLabelled), spent)

	d.Spenders = m.describe(l.byWorkload, firstOf(ranked, v1alpha1.MaxSpenders))
	d.ByPriority = m.describe(l.byPriority, slices.SortedFunc(maps.Keys(l.byPriority), mostUrgentFirst))
}

// fade ages the recent figures. They end when the destination is idle, so that its status stands still.
func (l *ledger) fade(now time.Time, idle bool) {
	kept := math.Exp(-now.Sub(l.at).Seconds() / recentSpan.Seconds())
	l.span = recentSpan - time.Duration(float64(recentSpan-l.span)*kept)
	if idle || l.at.IsZero() {
		kept = 0
		// The first report after a pause covers the time since a ping.
		l.span = fleet.PingEvery
	}
	l.at = now
	if idle {
		l.at = time.Time{}
	}
	l.byWorkload.fade(kept)
	l.byPriority.fade(kept)
}

func (all accounts) fade(kept float64) {
	for _, a := range all {
		a.recent = recentSpending{a.recent.calls * kept, a.recent.tokens * kept, a.recent.waitedSeconds * kept}
	}
}

func (all accounts) add(spender fleet.Spender, spending fleet.Spending) {
	if all[spender] == nil {
		all[spender] = &account{}
	}
	a := all[spender]
	a.total = a.total.Plus(spending)
	a.recent.calls += float64(spending.Calls)
	a.recent.tokens += float64(spending.Tokens)
	a.recent.waitedSeconds += spending.WaitedSeconds
}

// count adds to the metrics' counters. A spender that is no longer among the labelled loses its series.
func (l *ledger) count(labelled []fleet.Spender, spent map[fleet.Spender]fleet.Spending) {
	series := map[fleet.Spender]fleet.Spending{}
	for spender, spending := range l.series {
		if spender.Workload == otherWorkloads || slices.Contains(labelled, spender) {
			series[spender] = spending
		}
	}
	for spender, spending := range spent {
		if !slices.Contains(labelled, spender) {
			spender.Workload = otherWorkloads
		}
		series[spender] = series[spender].Plus(spending)
	}
	l.series = series
}

// measure sets an account against its whole destination.
type measure struct {
	all  recentSpending
	span time.Duration
	// inTokens is set if the limit in force counts tokens.
	inTokens bool
}

// share returns an account's part of what was spent recently.
func (m measure) share(a *account) float64 {
	switch {
	case a.recent.calls < faintCalls:
		return 0
	case m.inTokens && m.all.tokens > 0:
		return a.recent.tokens / m.all.tokens
	}
	return a.recent.calls / m.all.calls
}

func (m measure) largestFirst(all accounts) []fleet.Spender {
	return slices.SortedFunc(maps.Keys(all), func(a, b fleet.Spender) int {
		return cmp.Or(
			cmp.Compare(m.share(all[b]), m.share(all[a])),
			cmp.Compare(all[b].total.Calls, all[a].total.Calls),
			cmp.Compare(a.Workload, b.Workload),
			mostUrgentFirst(a, b),
		)
	})
}

func mostUrgentFirst(a, b fleet.Spender) int { return cmp.Compare(b.Priority, a.Priority) }

func (m measure) describe(all accounts, spenders []fleet.Spender) (described []v1alpha1.Spender) {
	for _, spender := range spenders {
		a := all[spender]
		entry := v1alpha1.Spender{
			Workload:  spender.Workload,
			Priority:  v1alpha1.Priority(spender.Priority.String()),
			Calls:     a.total.Calls,
			Tokens:    a.total.Tokens,
			Throttled: a.total.Throttled,
		}
		if a.recent.calls >= faintCalls {
			meanWait := min(a.recent.waitedSeconds/a.recent.calls, maxMeanWait.Seconds())
			perSecond := a.recent.calls / m.span.Seconds()
			entry.Rate = measuredRate(perSecond)
			entry.CallsPerSecond = decimal(perSecond)
			entry.MeanWait = &metav1.Duration{Duration: time.Duration(meanWait * float64(time.Second)).Round(time.Millisecond)}
			entry.SharePercent = new(int32(math.Round(m.share(a) * 100)))
		}
		described = append(described, entry)
	}
	return described
}
