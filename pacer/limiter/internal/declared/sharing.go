package declared

import (
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// sharing is the part of a budget that concerns other limiters. A pod that falls back may spend
// its share of what was left when the leader last told it. The leader keeps that much back until
// the pod returns with its count.
type sharing struct {
	// handed is the count that a pod has from its leader, or that a leader has from the one before.
	handed float64
	// tallies says which leaders handed comes from, and began names this limiter's own tally; see tallies.go.
	tallies permit.Tallies
	began   int64
	// coverage says which of the permits that pods report are in handed already.
	coverage coverage
	// granted is what the leader has permitted to this pod since that count.
	granted float64
	// keptBefore is what the limiter that gave the count kept for others.
	keptBefore float64
	// recent is what the leader had granted just before it gave the count, at countedAt.
	recent    float64
	countedAt unit.Instant

	// kept is what this limiter leaves to others under its share. divided is what was left when
	// a share of it was last given up.
	kept, divided float64
	share         unit.Share
	// fellBackAt is the last of the rule's fallbacks that the meter has followed.
	fellBackAt unit.Instant

	// ownAtMark is the limiter's own count at markedAt, and ownKnown that at the mark before, which
	// every pod has heard of.
	ownKnown, ownAtMark float64
	markedAt            unit.Instant
}

func newSharing(r *Rule, share unit.Share) sharing {
	return sharing{
		kept:       r.opening() - share.Of(r.opening()),
		divided:    r.opening(),
		share:      share,
		fellBackAt: r.fellBackAt,
		markedAt:   unit.LongAgo,
	}
}

func (s *sharing) keptForOthers() float64 {
	if s.share == unit.Whole {
		return 0
	}
	return max(s.kept, s.keptBefore)
}

// resize follows a change in what there is to divide.
func (s *sharing) resize(change float64) {
	s.divided = max(s.divided+change, 0)
	s.kept = max(s.kept+change-s.share.Of(change), 0)
}

// followShare works out what is kept for others, after a fallback or a change of share.
func (b *budget) followShare(r *Rule, now unit.Instant, share unit.Share) {
	b.mark(now)
	switch {
	case b.fellBackAt != r.fellBackAt:
		b.guessUnheard(r)
		b.divided = max(r.Amount-b.ceiling.beyond-b.handed-b.keptBefore-b.recent, 0)
		b.kept = max(r.Amount-b.handed, 0) - share.Of(b.divided)
	case share < b.share:
		b.divided = max(b.most(r)-b.handed-b.ownKnown, 0)
		b.kept += (b.share - share).Of(b.divided)
	case share > b.share && share == unit.Whole:
		b.kept, b.keptBefore = 0, 0
	case share > b.share:
		// The share that comes back may have been given up earlier, when more was left. This is the least that it held.
		b.kept = max(b.kept-(share-b.share).Of(b.divided), 0)
	}
	b.share, b.fellBackAt = share, r.fellBackAt
}

// guessUnheard leaves recent as the guess of what the leader granted between its last count and the
// next fallback. A count that had stood for long was still true, or the leader would have sent another.
func (b *budget) guessUnheard(r *Rule) {
	isFirstSinceCount := b.fellBackAt < b.countedAt
	if isFirstSinceCount && r.fellBackAt.Sub(b.countedAt) > 2*tuning.CountKnownAfter {
		b.recent = 0
	}
}

// noteRecent takes the pace that comes with a count. The first count after a fallback cannot lower
// it: the leader granted little while pods were away, and their calls are about to come back.
func (b *budget) noteRecent(r *Rule, now unit.Instant, recent float64) {
	if r.fellBackAt > b.countedAt {
		recent = max(recent, b.recent)
	}
	b.recent, b.countedAt = recent, now
}

func (b *budget) mark(now unit.Instant) {
	age := now.Sub(b.markedAt)
	if age < tuning.CountKnownAfter {
		return
	}
	b.ownKnown = b.ownAtMark
	if age >= 2*tuning.CountKnownAfter {
		b.ownKnown = b.own
	}
	b.ownAtMark, b.markedAt = b.own, now
}

// followsLeader reports whether the meter is a pod's, whose own counts the leader has yet to hear.
func (b *budget) followsLeader(r *Rule) bool { return r.fellBackAt > unit.LongAgo || b.granted > 0 }

// fullness ranks a budget above any pace, since a count that is lost stays lost for the whole window.
func (b *budget) fullness(r *Rule, now unit.Instant, share unit.Share) float64 {
	b.update(r, now, share)
	if b.unspent(r) == r.Amount && !b.spread {
		return 0
	}
	const aboveAnyPace = 2
	return aboveAnyPace + b.used()/r.Amount
}

func (b *budget) describe(r *Rule, now unit.Instant, share unit.Share) permit.Spend {
	b.update(r, now, share)
	spend := permit.Spend{
		Tokens: r.Kind == unit.Tokens,
		Used:   b.used(),
		Window: permit.Window{Every: string(r.Written.Every), Ends: b.window.ends, Spread: b.spread, Counted: b.coverage.counted},
	}
	if b.followsLeader(r) {
		spend.Used, spend.Window.Kept = b.handed, b.keptBefore
		spend.Window.Granted, spend.Window.Alone = b.granted, b.own
		spend.Window.Tallies = b.tallies
	} else {
		spend.Window.Kept, spend.Window.Recent = b.keptForOthers(), max(b.own-b.ownKnown, 0)
		spend.Window.Beyond = r.Amount - b.most(r)
		spend.Window.Tallies = b.talliesWithOwn(r, now)
	}
	return spend
}

func (b *budget) restore(r *Rule, now unit.Instant, share unit.Share, spend permit.Spend) {
	b.update(r, now, share)
	believed := func(amount float64) float64 { return unit.Clamp(amount, 0, r.Amount) }
	used, kept := believed(spend.Used), believed(spend.Window.Kept)
	granted, alone := believed(spend.Window.Granted), believed(spend.Window.Alone)
	if spend.Window.Ends == b.window.starts {
		before := budget{spread: spend.Window.Spread, own: used + granted + alone, sharing: newSharing(r, unit.Whole)}
		b.spread = b.spread || before.usedUp(r)
	}
	if spend.Window.Ends != b.window.ends {
		return
	}

	b.ceiling.beyond = believed(spend.Window.Beyond)
	b.noteRecent(r, now, believed(spend.Window.Recent))
	switch {
	case b.followsLeader(r):
		// The leader's count covers every permit so far.
		b.handed = max(b.handed, used, b.takeTallies(r, spend.Window.Tallies))
		b.own, b.granted, b.keptBefore = 0, 0, kept
		b.coverage.counted = spend.Window.Counted
		b.spread = spend.Window.Spread
	case takenAt(spend, now) < r.since || b.own == 0:
		// The count is an earlier leader's, which many pods pass on.
		if used >= b.handed {
			b.keptBefore = kept
		}
		handed := max(b.handed, used, b.takeTallies(r, spend.Window.Tallies))
		b.resize(b.handed - handed)
		b.handed = handed
		b.takeBack(b.coverage.noteCount(spend.Window.Counted))
		b.own += b.coverage.noteGranted(granted, spend.Window.GrantedUpTo) + alone
		b.spread = b.spread || spend.Window.Spread
	default:
		// The count is this leader's own, so only what the pod spent alone is news.
		b.own += alone
	}
}
