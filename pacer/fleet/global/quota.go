package global

import (
	"slices"
	"strings"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// SmallestShare is what a cluster takes of a quota until it knows who else shares it. It is what
// each of three clusters keeps when idle.
const SmallestShare = fleet.EvenPart / 3

// quota is this cluster's record of one quota.
type quota struct {
	usage Usage
	// firstStamp is that of the first post with the quota, or zero.
	firstStamp time.Duration
	// inherited is the entry of an earlier leader, or an empty one.
	inherited *Entry

	share, even stake
	budgets     map[permit.BudgetID]*budget
	news        news
	lessons     lessons
}

func newQuota() *quota { return &quota{budgets: map[permit.BudgetID]*budget{}} }

// inherit starts from what an earlier leader used, if there was one.
func (q *quota) inherit(entry *Entry) {
	if entry == nil {
		entry = &Entry{}
	}
	q.inherited = entry
	q.share = inheritedStake(min(entry.Share.InUse, entry.Even.InUse))
	q.even = inheritedStake(entry.Even.InUse)
	for id, part := range entry.Budgets {
		q.budgets[id] = inheritedBudget(part)
	}
}

func (q *quota) allot(now time.Time, ring circle) Grant {
	q.moveEven(ring)
	q.moveShare(ring)
	q.moveBudgets(now, ring)
	grant := Grant{Share: q.share.inUse, Even: q.even.inUse, Ceilings: q.ceilings(ring), InTouch: len(ring.others) > 0}
	grant.Waits, grant.Teaching = q.news.takeWaits(ring), q.lessons.take(ring, grant.Share)
	if grant.Share == 0 {
		grant.Share = min(SmallestShare, fleet.EvenPart/float64(len(ring.others)+1))
	}
	if !ring.informed && len(ring.others) == 0 {
		grant.Even = max(grant.Even, SmallestShare)
	}

	grant.Clusters = append(make([]Sharer, 0, len(ring.others)+1), Sharer{Name: ring.self, Share: grant.Share, Local: true})
	for _, other := range ring.others {
		grant.Others = grant.Others.Lowered(other.Limits)
		differ := !other.Limits.Equal(q.usage.Limits)
		shown := Sharer{Name: other.name, Share: other.Share.InUse, LimitsDiffer: differ}
		if other.contact != inTouch {
			shown.Share, shown.OutOfTouch = other.Even.Claim, true
			grant.InTouch = false
		}
		grant.Clusters = append(grant.Clusters, shown)
	}
	slices.SortFunc(grant.Clusters, func(a, b Sharer) int { return strings.Compare(a.Name, b.Name) })
	return grant
}

// moveEven works towards an even split of what the silent clusters leave.
func (q *quota) moveEven(ring circle) {
	amount, count := fleet.WholeQuota, 1.0
	for _, other := range ring.others {
		if other.contact == silent {
			amount -= other.Even.Claim
		} else {
			count++
		}
	}
	goal := max(amount, 0) / count
	if ring.lastingEcho() < ring.echo {
		// More could not be confirmed, and claiming it would only keep it from others.
		goal = min(goal, q.even.claim())
	}
	room := fleet.WholeQuota - ring.sum(func(s sharer) float64 { return s.Even.Claim })
	q.even.move(goal, ring.lastingEcho(), ring.roomIfInformed(room))
}

// moveShare works towards this cluster's part of what the clusters in touch may use together.
func (q *quota) moveShare(ring circle) {
	amount := max(fleet.WholeQuota-ring.sum(sharer.setAside), 0)
	needs := []Need{q.usage.Need}
	for _, other := range ring.others {
		if other.contact == inTouch {
			needs = append(needs, other.Need)
		}
	}
	goal := goals(amount, needs)[0]
	room := fleet.WholeQuota - ring.sum(sharer.greatestShare)
	cutOff := len(needs) == 1 && len(ring.others) > 0
	if cutOff {
		goal = min(goal, q.even.inUse)
	}
	q.share.move(goal, ring.echo, ring.roomIfInformed(room))
	if len(needs) <= len(ring.others) {
		// Those out of touch will take their even splits without asking, whatever the rest agree on.
		q.share.inUse = min(q.share.inUse, max(room, q.even.inUse))
	}
}

func (c circle) roomIfInformed(room float64) float64 {
	if !c.informed {
		return 0
	}
	return room
}

func (q *quota) post(now time.Time, stamp time.Duration) *Entry {
	held := q.usage.Held
	if q.usage.Unheard {
		// Pods that this leader has not heard keep to their cluster's even split.
		held = max(held, q.inherited.Even.Claim)
	}
	// The others leave this cluster no more than it has claimed, so there is no more to hold on to.
	mostEven := q.even.claim()
	if q.firstStamp == 0 {
		q.firstStamp, mostEven = stamp, q.inherited.Even.Claim
	}
	return &Entry{
		Need:     q.usage.Need,
		Share:    q.share.post(stamp, min(held, max(q.share.claim(), mostEven))),
		Even:     q.even.post(stamp, min(held, mostEven)),
		Budgets:  q.postBudgets(stamp),
		Limits:   q.usage.Limits,
		Waits:    q.news.ownWaits(now),
		Teaching: q.usage.Teaching,
	}
}
