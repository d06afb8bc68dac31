package global

import (
	"cmp"
	"math"
	"slices"

	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// lessons decides who teaches whom the limits of one quota that nobody has declared.
//
// Every cluster puts all clusters in the same order of rank. It follows the lessons of those above it,
// and hears the setbacks of those below it. So two clusters follow each other only for the round
// or two in which they disagree on their shares.
type lessons struct {
	// heard has the latest post of each other cluster that the limiter was given.
	heard map[string]Mark
}

// take returns what is new to a cluster with this share. Of several lessons for the same calls, the highest cluster's counts.
func (l *lessons) take(ring circle, share float64) permit.Teaching {
	others := slices.DeleteFunc(slices.Clone(ring.others), func(s sharer) bool { return s.contact != inTouch })
	greatest := max(share, SmallestShare)
	for _, other := range others {
		greatest = max(greatest, other.Share.InUse)
	}
	// Most quotas have nothing to teach, and this runs for each of them in every round.
	others = slices.DeleteFunc(others, func(s sharer) bool { return s.Teaching.Empty() })
	if len(others) == 0 {
		return permit.Teaching{}
	}
	rankOfOther := func(s sharer) rank { return rankOf(s.name, s.Share.InUse, greatest) }
	slices.SortFunc(others, func(a, b sharer) int { return rankOfOther(a).compare(rankOfOther(b)) })
	own := rankOf(ring.self, share, greatest)

	var teaching permit.Teaching
	taught, heardBefore := map[string]bool{}, l.heard
	l.heard = make(map[string]Mark, len(others))
	for _, other := range others {
		isNew := other.post.Mark.After(heardBefore[other.name])
		l.heard[other.name] = other.post.Mark
		if own.compare(rankOfOther(other)) < 0 {
			if isNew {
				teaching.Setbacks = append(teaching.Setbacks, other.Teaching.Setbacks...)
			}
			continue
		}
		for _, lesson := range other.Teaching.Lessons {
			if isNew && !taught[lesson.Quota] {
				teaching.Lessons = append(teaching.Lessons, lesson)
			}
			taught[lesson.Quota] = true
		}
	}
	return teaching
}

// rank is a cluster's place. A greater share sees more of the API's answers, and so ranks higher. Shares
// that are alike go by name, so that the teacher does not change whenever they move.
type rank struct {
	// halvings is how often the greatest share can be halved before it falls below this cluster's.
	halvings float64
	name     string
}

func rankOf(name string, share, greatest float64) rank {
	return rank{halvings: math.Floor(math.Log2(greatest / max(share, SmallestShare))), name: name}
}

// compare is negative if r is the higher rank.
func (r rank) compare(other rank) int {
	return cmp.Or(cmp.Compare(r.halvings, other.halvings), cmp.Compare(r.name, other.name))
}
