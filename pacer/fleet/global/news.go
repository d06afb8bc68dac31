package global

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// news passes the waits of one quota between clusters.
//
// A wait grows a little on its way. So a cluster sends its waits only when the API orders one, and
// applies each list once, or two clusters would keep each other waiting for ever.
type news struct {
	own   Waits
	ownAt time.Time
	// applied has the latest list of each other cluster that the limiter was given.
	applied map[string]Mark
}

// Announce takes the running waits of each quota on which the API has just ordered one. It returns
// the alert to send, and later posts repeat it for clusters that miss it.
func (c *Cluster) Announce(now time.Time, waits map[string][]permit.Wait) Alert {
	alert := Alert{From: c.name, Waits: map[string]Waits{}}
	for name, list := range waits {
		alert.Waits[name] = Waits{Mark: Mark{c.run, now.Sub(c.began)}, List: list}
		if q := c.quotas[name]; q != nil {
			q.news.own, q.news.ownAt = alert.Waits[name], now
		}
	}
	return alert
}

// Alerted returns the waits in an alert that are new to this cluster, by quota.
func (c *Cluster) Alerted(alert Alert) map[string][]permit.Wait {
	fresh := map[string][]permit.Wait{}
	for name, waits := range alert.Waits {
		if q := c.quotas[name]; q != nil && alert.From != c.name {
			fresh[name] = q.news.unapplied(alert.From, waits)
		}
	}
	return fresh
}

func (n *news) unapplied(from string, waits Waits) []permit.Wait {
	if !waits.Mark.After(n.applied[from]) {
		return nil
	}
	if n.applied == nil {
		n.applied = map[string]Mark{}
	}
	n.applied[from] = waits.Mark
	return waits.List
}

// ownWaits returns what is left of the waits that were last announced.
func (n *news) ownWaits(now time.Time) Waits {
	var running Waits
	for _, wait := range n.own.List {
		wait.Left -= now.Sub(n.ownAt)
		if wait.Left > 0 {
			running = Waits{Mark: n.own.Mark, List: append(running.List, wait)}
		}
	}
	return running
}

// takeWaits returns the new waits in the posts of the clusters in touch; any other post may be very old.
func (n *news) takeWaits(ring circle) []permit.Wait {
	var waits []permit.Wait
	for _, other := range ring.others {
		if other.contact == inTouch {
			waits = append(waits, n.unapplied(other.name, other.Waits)...)
		}
	}
	return waits
}
