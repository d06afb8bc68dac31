package global

import (
	"math"
	"time"
)

// everyStamp is later than every stamp. It is the echo when there is no peer to wait for, so every claim is confirmed.
const everyStamp = time.Duration(math.MaxInt64)

// longGoneAfter is the age of its last post at which a cluster that has never echoed this leader is taken for dead.
const longGoneAfter = time.Minute

// circle is the clusters that share one quota, as this one sees them in one round.
type circle struct {
	self string
	// others are by name.
	others []sharer
	// informed is set once this cluster knows who shares the quota.
	informed bool
	// echo is the latest stamp that all peers but the silent have echoed. A peer counts even if it
	// lacks the quota, as it may be adding it now.
	echo time.Duration
}

// sharer is a peer with its entry for the quota.
type sharer struct {
	*peer
	*Entry
}

func (c *Cluster) circleOf(now time.Time, name string, q *quota, peers []*peer) circle {
	readSincePosted := q.firstStamp > 0 && c.storedStamp >= q.firstStamp
	ring := circle{self: c.name, informed: readSincePosted && !c.readAt.Before(c.settledAt), echo: everyStamp}
	for _, p := range peers {
		entry := p.post.Quotas[name]
		if entry != nil {
			ring.others = append(ring.others, sharer{p, entry})
		}
		// A cluster that has been dead for long would keep each new leader waiting.
		longGone := p.echo == 0 && now.Sub(p.post.At) > longGoneAfter
		if p.contact != silent && (entry != nil || !longGone) {
			ring.echo = min(ring.echo, p.echo)
		}
	}
	return ring
}

// present counts this cluster and the others that are in touch.
func (c circle) present() int {
	count := 1
	for _, other := range c.others {
		if other.contact == inTouch {
			count++
		}
	}
	return count
}

// lastingEcho is the echo for even splits and budgets, which a silent cluster keeps for good. Two
// groups that cannot hear each other would both take what is unclaimed, so only a majority may pass over the silent.
func (c circle) lastingEcho() time.Duration {
	echo := c.echo
	if 2*c.present() <= len(c.others)+1 {
		for _, other := range c.others {
			echo = min(echo, other.echo)
		}
	}
	return echo
}

// sum adds up a figure over the other clusters.
func (c circle) sum(figure func(sharer) float64) float64 {
	total := 0.0
	for _, other := range c.others {
		total += figure(other)
	}
	return total
}

// greatestShare is the most of the rates that the cluster may be using.
func (s sharer) greatestShare() float64 {
	switch s.contact {
	case inTouch:
		return s.Share.Claim
	case doubtful:
		return max(s.Share.Claim, s.Even.Claim)
	default:
		return s.Even.Claim
	}
}

// setAside is what the clusters that are in touch leave to one that is not.
func (s sharer) setAside() float64 {
	if s.contact == inTouch {
		return 0
	}
	return s.Even.Claim
}
