package limiter

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/rank"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
)

// watchList keeps track of what a summary or a snapshot could name, so that neither has to read every account.
type watchList struct {
	accounts rank.Candidates[*account]
	busiest  *route
	refused  refusedBy
	// novelty is the part of recent calls whose credential was new.
	novelty float64
}

// note follows a change to an account.
func (w *watchList) note(a *account) {
	w.accounts.Note(a, a.limiter.rankAccounts)
	a.limiter.watchPartition(a.partition)
}

// watchPartition follows a change to a partition's spend.
func (l *Limiter) watchPartition(p *partition) {
	p.limits.watched.Note(p, func() []rank.Top[*partition] { return l.rankPartitions(p.limits) })
}

func (w *watchList) noteArrival(a *account) {
	w.novelty -= w.novelty / tuning.NoveltyCalls
	if len(a.routes) == 0 && a.name != "" && a.partition.name == "" {
		w.novelty += 1.0 / tuning.NoveltyCalls
	}
}

func (w *watchList) noteSent(r *route) {
	b := w.busiest
	if b == nil || r.usedAt.Sub(b.usedAt) > tuning.BusyFor || r.learner.CallsSent() > b.learner.CallsSent() {
		w.busiest = r
	}
	w.note(r.account)
}

// forget follows the end of an account, and of its partition if it was the last there.
func (w *watchList) forget(a *account) {
	w.accounts.Remove(a)
	if a.partition.accounts == 1 && a.partition.name != "" {
		a.partition.limits.watched.Remove(a.partition)
	}
	if w.busiest != nil && w.busiest.account == a {
		w.busiest = nil
	}
}

// rankAccounts ranks the candidates by their stated waits, by any pause, and by calls under a known limit.
func (l *Limiter) rankAccounts() []rank.Top[*account] {
	ordered := rank.Top[*account]{Size: tuning.CandidatesKept}
	paused, busiest := ordered, ordered
	for a := range l.watched.accounts.All() {
		until, _ := a.longestWait()
		ordered.Offer(float64(until.Sub(l.now)), a)
		paused.Offer(float64(a.pausedUntil().Sub(l.now)), a)
		for calls := range a.knownLimits {
			busiest.Offer(1+calls, a)
		}
	}
	return []rank.Top[*account]{ordered, paused, busiest}
}

// rankPartitions has two rankings for each declared rate: by what is used of it, and by debt.
func (l *Limiter) rankPartitions(set *limitSet) []rank.Top[*partition] {
	var rankings []rank.Top[*partition]
	for rule := range set.Rules {
		fullest := rank.Top[*partition]{Size: tuning.CandidatesKept}
		deepest := fullest
		for p := range set.watched.All() {
			spend := set.Describe(&p.usage, rule, l.now, l.share)
			deepest.Offer(spend.Debt.Seconds(), p)
			fullest.Offer(spend.Used+spend.Window.Granted+spend.Window.Alone, p)
		}
		rankings = append(rankings, fullest, deepest)
	}
	return rankings
}
