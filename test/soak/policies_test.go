//go:build e2e

package soak

import (
	"fmt"
	"time"

	"github.com/egress-pacer/egress-pacer/test/internal/cluster"
	"github.com/egress-pacer/egress-pacer/test/soak/traffic"
)

// The limits of the shared API, which the cluster policy declares. Rates are calls a second.
const (
	slowRate, fastRate = 30, 60
	burst              = 20
	slots              = 8

	searchRate, searchBurst   = 4, 4
	searchSlots               = 1
	channelRate, channelBurst = 1, 2
	bulkCost                  = 2
)

// The limit of the API that one namespace has to itself.
const ownRate, ownBurst = 2, 2

// leaderBackIn is the longest that a pod may be without a leader while a manager runs.
const leaderBackIn = 20 * time.Second

// hosts are the outside APIs, as policies name them.
type hosts struct {
	// bare and http1 are the two hosts of the shared API. The first is on port 443.
	bare, http1 string
	// own is paced through proxy variables.
	own string
	// toggled is in the cluster policy only some of the time, and unlisted is in no policy.
	toggled, unlisted string
}

// An era is a time from which one rate was declared.
type era struct {
	// editing is when the edit began, and edited when it was stored and every pod had a leader to tell it.
	editing, edited time.Time
	rate            int
}

const clusterPolicy = `apiVersion: egress-pacer.io/v1alpha1
kind: ClusterRateLimitPolicy
metadata: {name: %[1]s}
spec:
  namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [%[1]s, %[2]s]}]}
  podSelector: {}
  priorities:
  - {priority: High, podSelector: {matchLabels: {app: chat}}}
  - {priority: Low, podSelector: {matchExpressions: [{key: app, operator: In, values: [steady, churn]}]}}
  destinations:
`

const sharedDestination = `  - name: api
    hosts: [%q, %q]
    rates: [{requests: %d, per: 1s, burst: %d}]
    maxConcurrent: %d
    maxWait: %s
    retry: {attempts: 3, base: 100ms, max: 1s}
`

const sharedRoutes = `    routes:
    - {name: search, paths: [/search], rates: [{requests: %d, per: 1s, burst: %d}], maxConcurrent: %d}
    - {name: messages, paths: ["/channels/{id}/messages"], each: id, rates: [{requests: %d, per: 1s, burst: %d}]}
    - {name: bulk, paths: [/bulk], cost: %d, priority: Low}
`

const toggledDestination = `  - {name: toggled, hosts: [%q], maxWait: %s}
`

const ownPolicy = `apiVersion: egress-pacer.io/v1alpha1
kind: RateLimitPolicy
metadata: {name: own}
spec:
  podSelector: {matchLabels: {app: proxied}}
  destinations:
  - {name: api, hosts: [%q], capture: ProxyEnv, rates: [{requests: %d, per: 1s, burst: %d}], maxWait: %s}
`

func (s *soak) applyOwnPolicy() {
	s.batch.Apply(s.t, fmt.Sprintf(ownPolicy, s.hosts.own, ownRate, ownBurst, traffic.MaxWait))
}

func (s *soak) applyClusterPolicy(rate int) {
	manifest := fmt.Sprintf(clusterPolicy, s.web.Name, s.batch.Name)
	manifest += fmt.Sprintf(sharedDestination, s.hosts.bare, s.hosts.http1, rate, burst, slots, traffic.MaxWait)
	manifest += fmt.Sprintf(sharedRoutes, searchRate, searchBurst, searchSlots, channelRate, channelBurst, bulkCost)
	if s.toggledOn {
		manifest += fmt.Sprintf(toggledDestination, s.hosts.toggled, traffic.MaxWait)
	}
	s.web.Apply(s.t, manifest)
}

func (s *soak) editRate() {
	next := era{editing: time.Now(), rate: []int{fastRate, slowRate}[len(s.eras)%2]}
	s.note("declaring %d calls a second", next.rate)
	s.applyClusterPolicy(next.rate)
	cluster.Eventually(s.t, func() error {
		return s.release.CheckSidecars(s.t, len(s.web.Pods(s.t))+len(s.batch.Pods(s.t)))
	})
	next.edited = time.Now()
	if took := next.edited.Sub(next.editing); took > leaderBackIn {
		s.t.Errorf("some pod had no leader for %v", took)
	}
	s.cluster.AwaitClusterPolicy(s.t, s.web.Name, cluster.InForce)
	s.eras = append(s.eras, next)
}

// toggleHost adds a host to the cluster policy or takes it out, which rewrites every pod's hosts files.
func (s *soak) toggleHost() {
	s.toggledOn = !s.toggledOn
	s.note("naming %s: %t", s.hosts.toggled, s.toggledOn)
	s.applyClusterPolicy(s.eras[len(s.eras)-1].rate)
}
