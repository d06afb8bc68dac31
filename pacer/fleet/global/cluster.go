// Package global divides quotas among clusters. docs/global.md states the promises.
//
// Clusters talk through a store that only keeps the latest post of each. Every cluster reads all
// posts, works out its own share, and posts again. No cluster is in charge, and the store decides
// nothing, so it may lose or roll back its data at any moment. stake.go has the rule that keeps the
// shares within the quota.
package global

import (
	"maps"
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	// Lease is how long a cluster may use more than an even split after a post that the others have echoed.
	Lease = 10 * time.Second
	// SilentAfter is the silence after which a cluster is known to be within its even split. It is
	// a lease and as much again, for clocks that run at different speeds and for slow exchanges.
	SilentAfter = 2 * Lease
	// ForgetAfter is the silence after which a cluster's even split goes to the others.
	ForgetAfter = 24 * time.Hour
)

// Cluster is one leader's view of all clusters. It is a state machine with no I/O, clock or lock.
//
// In each round its owner calls Read if the store answered, puts the result of Allot in force, and
// only then measures the usage for Post.
type Cluster struct {
	name  string
	began time.Time
	run   int64
	// stamp is that of the latest post, or zero.
	stamp time.Duration
	// storedStamp is that of the latest post that was read back. A store that takes no writes would show every cluster as alone.
	storedStamp time.Duration

	// firstReadAt and readAt are zero until the store has answered.
	firstReadAt, readAt time.Time
	// settledAt is when this cluster can be sure that it knows all others.
	settledAt time.Time
	// predecessor is the last post of an earlier leader of this cluster, or an empty one.
	predecessor *Post
	// overtakenAt holds the last two times at which another leader turned out to use this cluster's name.
	overtakenAt [2]time.Time

	peers  map[string]*peer
	quotas map[string]*quota
}

// peer is another cluster.
type peer struct {
	name string
	post *Post
	// heardAt is when that post was first read.
	heardAt time.Time
	// echo is the latest stamp of this run that the peer has echoed, or zero.
	echo    time.Duration
	contact contact
}

// contact says what can be assumed of a peer.
type contact int

const (
	// inTouch has echoed a post of the last lease, so it keeps to its claim.
	inTouch contact = iota
	// doubtful may be using its claim or its even split.
	doubtful
	// silent uses at most its even split.
	silent
)

// New returns a cluster that has not reached the store.
func New(name string, now time.Time) *Cluster {
	return &Cluster{
		name: name, began: now, run: now.UnixNano(), predecessor: &Post{},
		peers: map[string]*peer{}, quotas: map[string]*quota{},
	}
}

// Read takes in the posts that the store holds, by cluster. A nil post says that its cluster has
// left. Read returns the clusters whose posts are no longer needed.
func (c *Cluster) Read(now time.Time, posts map[string]*Post) (forgotten []string) {
	if c.readAt.IsZero() {
		c.begin(now, posts)
	}
	c.readAt = now
	for name, post := range posts {
		switch {
		case post == nil:
			delete(c.peers, name)
		case name == c.name && post.Mark.Run == c.run:
			c.storedStamp = max(c.storedStamp, post.Mark.Stamp)
		case name == c.name:
			c.overtake(now, post.Mark.Run)
		case expired(now, post):
			forgotten = append(forgotten, name)
		default:
			c.overtake(now, post.Echoes[c.name].Mark.Run)
			c.hear(now, name, post)
		}
	}
	maps.DeleteFunc(c.peers, func(_ string, p *peer) bool { return expired(now, p.post) })
	return forgotten
}

func expired(now time.Time, post *Post) bool { return now.Sub(post.At) >= ForgetAfter }

// begin handles the first read. A store with no settled post may just have lost its data, and the
// other clusters get a lease to post again.
func (c *Cluster) begin(now time.Time, posts map[string]*Post) {
	c.firstReadAt, c.settledAt = now, now.Add(Lease)
	for _, post := range posts {
		if post != nil && post.Settled {
			c.settledAt = now
		}
	}
	if own := posts[c.name]; own != nil {
		c.predecessor = own
	}
	for name, q := range c.quotas {
		q.inherit(c.predecessor.Quotas[name])
	}
}

// overtake keeps this leader's run above any other under its name, or peers would ignore its posts.
func (c *Cluster) overtake(now time.Time, run int64) {
	if run > c.run {
		c.run = run + 1
		c.overtakenAt = [2]time.Time{c.overtakenAt[1], now}
	}
}

// NameTaken reports whether another leader keeps posting under this cluster's name.
func (c *Cluster) NameTaken(now time.Time) bool { return now.Sub(c.overtakenAt[0]) < Lease }

// ReadAt returns when the store last answered, or the zero time.
func (c *Cluster) ReadAt() time.Time { return c.readAt }

// Peers returns the names of the other clusters. If the store has lost the post of one, the owner puts it back.
func (c *Cluster) Peers() []string { return slices.Sorted(maps.Keys(c.peers)) }

func (c *Cluster) hear(now time.Time, name string, post *Post) {
	p := c.peers[name]
	if p != nil && !post.Mark.After(p.post.Mark) {
		return
	}
	p = &peer{name: name, post: post, heardAt: now}
	if echo := post.Echoes[c.name].Mark; echo.Run == c.run {
		p.echo = echo.Stamp
	}
	c.peers[name] = p
}

// judgePeers sets the contact of each peer, and returns the peers by name.
func (c *Cluster) judgePeers(now time.Time) []*peer {
	var peers, witnesses []*peer
	for _, name := range c.Peers() {
		p := c.peers[name]
		peers = append(peers, p)
		p.contact = doubtful
		if p.echo > 0 && now.Sub(c.began)-p.echo < Lease {
			p.contact = inTouch
		}
		if !p.quiet(now) {
			witnesses = append(witnesses, p)
		}
	}
	for _, p := range peers {
		// A peer that still hears another may have lent it a part of its own split.
		stillHears := func(witness *peer) bool {
			echo, known := witness.post.Echoes[p.name]
			return known && !echo.Silent
		}
		if p.quiet(now) && !slices.ContainsFunc(witnesses, stillHears) {
			p.contact = silent
		}
	}
	return peers
}

func (p *peer) quiet(now time.Time) bool { return now.Sub(p.heardAt) >= SilentAfter }

// Allot returns what this cluster may use of each quota that the last Post was given.
func (c *Cluster) Allot(now time.Time) map[string]Grant {
	peers := c.judgePeers(now)
	grants := make(map[string]Grant, len(c.quotas))
	for name, q := range c.quotas {
		grants[name] = q.allot(now, c.circleOf(now, name, q, peers))
	}
	return grants
}

// Post takes in this cluster's usage of every quota, and returns the post to store. It returns nil
// until the store has been read, so that no leader overwrites its predecessor's post unseen.
func (c *Cluster) Post(now time.Time, usages map[string]Usage) *Post {
	c.follow(usages)
	if c.readAt.IsZero() {
		return nil
	}
	c.stamp = max(now.Sub(c.began), c.stamp+1)
	post := &Post{
		Mark: Mark{c.run, c.stamp}, At: now, Settled: !now.Before(c.settledAt),
		Echoes: make(map[string]Echo, len(c.peers)), Quotas: make(map[string]*Entry, len(c.quotas)),
	}
	for name, p := range c.peers {
		post.Echoes[name] = Echo{Mark: p.post.Mark, Silent: p.quiet(now)}
	}
	if now.Sub(c.firstReadAt) < Lease {
		// A new leader may not have loaded every policy yet.
		for name, entry := range c.predecessor.Quotas {
			// Under this post's mark, the old lessons would pass for new ones.
			kept := *entry
			kept.Teaching = permit.Teaching{}
			post.Quotas[name] = &kept
		}
	} else {
		c.predecessor = &Post{}
	}
	for name, q := range c.quotas {
		post.Quotas[name] = q.post(now, c.stamp)
	}
	return post
}

// follow adds and removes quotas to match the usages.
func (c *Cluster) follow(usages map[string]Usage) {
	for name := range c.quotas {
		if _, kept := usages[name]; !kept {
			delete(c.quotas, name)
		}
	}
	for name, usage := range usages {
		q := c.quotas[name]
		if q == nil {
			q = newQuota()
			q.inherit(c.predecessor.Quotas[name])
			c.quotas[name] = q
		}
		q.usage = usage
	}
}
