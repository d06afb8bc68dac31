package limiter_test

import (
	"strconv"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/fleet/global"
	"github.com/egress-pacer/egress-pacer/pacer/limiter"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	storeRound = 250 * time.Millisecond
	storeQuota = "shop/api"
)

// simStore links the limiters of several clusters, as their leaders and a store do.
type simStore struct {
	clusters []*simCluster
	posts    map[string]*global.Post
}

type simCluster struct {
	*global.Cluster
	name    string
	limiter *limiter.Limiter
	// need is the part of the quota that the cluster asks for.
	need float64
	// cutOff is set while the cluster cannot reach the store.
	cutOff bool
}

// newSimStore returns clusters that have just agreed on their shares. Each asks for all of the quota.
func newSimStore(now time.Time, limiters []*limiter.Limiter) *simStore {
	s := &simStore{posts: map[string]*global.Post{}}
	began := now.Add(-2 * global.Lease)
	for i, l := range limiters {
		name := strconv.Itoa(i)
		s.clusters = append(s.clusters, &simCluster{Cluster: global.New(name, began), name: name, limiter: l, need: 1})
	}
	for at := began; at.Before(now); at = at.Add(storeRound) {
		for _, c := range s.clusters {
			c.Read(at, s.posts)
			c.Allot(at)
			s.post(at, c, permit.Teaching{})
		}
	}
	for i := range s.clusters {
		s.exchange(now, i)
	}
	return s
}

// exchange is one cluster's round.
func (s *simStore) exchange(now time.Time, cluster int) {
	c := s.clusters[cluster]
	if !c.cutOff {
		c.Read(now, s.posts)
	}
	grant := c.Allot(now)[storeQuota]
	c.limiter.SetAllotment(now, limiter.Allotment{Share: grant.Share, Even: grant.Even, InTouch: grant.InTouch})
	c.limiter.Hear(now, grant.Teaching)
	s.post(now, c, c.limiter.TakeTeaching(now, fleet.StateEntries))
}

func (s *simStore) post(now time.Time, c *simCluster, teaching permit.Teaching) {
	post := c.Post(now, map[string]global.Usage{storeQuota: {Need: global.Need{1: c.need}, Teaching: teaching}})
	if !c.cutOff {
		s.posts[c.name] = post
	}
}

// alert gives one cluster's waits to the others.
func (s *simStore) alert(now time.Time, cluster int) {
	waits := s.clusters[cluster].limiter.Snapshot(now, fleet.StateEntries).Waits
	for i, c := range s.clusters {
		if i != cluster {
			c.limiter.Restore(now, permit.State{Waits: waits})
		}
	}
}
