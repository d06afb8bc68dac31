package learned

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// passedRefusals holds the latest refusals that were let pass as strays, newest first. If a limit was
// their cause after all, they show how much it serves, and so keep the first cut from going too deep.
type passedRefusals [tuning.PassedKept]moment

// notePassed records a stray. It leaves out those that follow an undoing, as the API may then be
// serving what it saved during the cuts. It also leaves out one with a wait, during which a window may open.
func (e *estimator) notePassed(t trace, r refusedCall) {
	if e.strays.belief == proven || r.Wait > 0 {
		return
	}
	passed := &e.cuts.passed
	copy(passed[1:], passed[:])
	passed[0] = moment{r.sentAt, t.servedBefore(r.sentAt)}
}

// rateUpTo returns the rate that the API served from the recent ones up to a later refusal, or zero
// if none is recent. A limit that refused them all was used up throughout, so it allows at least that rate.
func (p *passedRefusals) rateUpTo(refusal moment) (rate unit.Rate) {
	for _, passed := range p {
		served := refusal.served - passed.served
		if passed == (moment{}) || served >= tuning.RecentlyPassed {
			break
		}
		rate = unit.Per(max(served-1, 0), max(refusal.at.Sub(passed.at), tuning.ShortestPause))
	}
	return rate
}
