//go:build e2e

// Package soak runs mixed traffic on a real cluster while everything around it fails, and then
// checks the product's promises against what the API and the apps saw.
package soak

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/test/internal/cluster"
	"github.com/egress-pacer/egress-pacer/test/soak/traffic"
)

var duration = flag.Duration("duration", 30*time.Minute, "how long the faults go on; at least 3m")

const (
	mostChurnPods = 3
	// mostPods adds one pod each of chat, steady and proxied.
	mostPods = mostChurnPods + 3

	// Light pods ask for a small part of the quota, and one heavy pod asks for all of it.
	lightWorkers, heavyWorkers = 2, 24
)

// A soak has four apps, which share one quota through a cluster policy. In the namespace web, chat is
// light and High, and steady is heavy and Low. They are never disturbed, so that steady's sidecar has
// the whole run in which to leak. In batch, churn is heavy and Low, and proxied is light and Normal.
// Only proxied has proxy variables, because its namespace's own policy asks for them.
type soak struct {
	t          *testing.T
	cluster    *cluster.Cluster
	release    *cluster.Release
	web, batch *cluster.Namespace
	hosts      hosts
	// shared and own are the APIs whose limits the policies declare.
	shared, own *faultyAPI
	reports     *cluster.Reports

	eras      []era
	kills     []kill
	toggledOn bool
}

type span struct{ from, to time.Time }

func TestSoak(t *testing.T) {
	s := newSoak(t)
	s.editRate()
	s.applyOwnPolicy()
	s.startApps()

	start := time.Now()
	podFaults := []func(){s.killSidecar, s.editRate, s.toggleHost, s.scale}
	allFaults := slices.Concat(podFaults, []func(){s.killLeader, s.stopLeader, s.stopManagers})
	s.disturb(allFaults, start.Add(*duration/3))
	// One leader lives through the middle third, so that it has time to leak.
	stopSampling := s.sampleLeader()
	oneLeader := span{from: time.Now()}
	s.disturb(podFaults, start.Add(*duration*2/3))
	oneLeader.to = time.Now()
	leader := stopSampling()
	s.disturb(allFaults, start.Add(*duration))
	end := time.Now()
	s.stopApps()

	reports := readReports(t, s.reports.Lines())
	checkFlat(t, "the leader", leader)
	checkFlat(t, "the steady sidecar", footprints(reports))
	checkOutcomes(t, reports, s.kills)
	checkCapture(t, reports, s.hosts)
	checkNeverWorse(t, reports, s.hosts.toggled)
	checkPriorities(t, reports, s.hosts)
	checkLimits(t, s.shared.calls(), s.eras, start, end)
	checkRoutes(t, s.shared.calls(), oneLeader)
	checkRate(t, "the namespace's own API", s.own.calls(), ownRate, ownBurst)
	for _, fault := range traffic.Faults {
		if s.shared.caused(fault) == 0 {
			t.Errorf("the API never had the fault %s; run for longer", fault)
		}
	}
}

func newSoak(t *testing.T) *soak {
	c := cluster.Connect(t)
	s := &soak{
		t: t, cluster: c, release: c.Install(t),
		web: c.Namespace(t, "web"), batch: c.Namespace(t, "batch"),
		shared: newFaultyAPI(t), own: newFaultyAPI(t), reports: cluster.CollectReports(t),
	}
	t.Cleanup(func() {
		s.release.Managers().DescribeIfFailed(t)
		cluster.Run(t, "kubectl", "delete", "clusterpacing", s.web.Name, "--ignore-not-found")
	})
	c.ServeWellKnown(t, s.shared)
	s.hosts = hosts{
		bare:     cluster.Hostname("api"),
		http1:    c.ServeHTTP1(t, "old", s.shared),
		own:      c.Serve(t, "own", s.own),
		toggled:  c.Serve(t, "toggled", newFaultyAPI(t)),
		unlisted: c.Serve(t, "other", newFaultyAPI(t)),
	}
	return s
}

func (s *soak) startApps() {
	image := s.cluster.LoadPrograms(s.t, "mixer", "./test/soak/mixer")
	app := func(name string, workers int, hosts ...string) *appsv1.Deployment {
		command := []string{
			"/mixer", "-app", name, "-report", s.reports.URL,
			fmt.Sprint("-workers=", workers), fmt.Sprint("-metrics=", name == "steady"),
			s.hosts.bare, s.hosts.http1, s.hosts.toggled, s.hosts.unlisted,
		}
		return cluster.Deployment(name, 1, cluster.PodSpec(image, append(command, hosts...)...))
	}
	s.web.Apply(s.t, "", app("chat", lightWorkers), app("steady", heavyWorkers))
	s.batch.Apply(s.t, "", app("churn", heavyWorkers), app("proxied", 2*lightWorkers, s.hosts.own))
	s.web.AwaitPods(s.t, 2)
	s.batch.AwaitPods(s.t, 2)
}

// stopApps ends the apps, which then send their last reports, and checks that they left no slot taken.
func (s *soak) stopApps() {
	restarts := s.web.Kubectl(s.t, "get", "pods", "--output=jsonpath={..restartCount}")
	if strings.Trim(restarts, "0 ") != "" {
		s.t.Errorf("the undisturbed pods' containers have restart counts %s", restarts)
	}
	for _, namespace := range []*cluster.Namespace{s.web, s.batch} {
		namespace.DescribeIfFailed(s.t)
		namespace.Kubectl(s.t, "delete", "deployments", "--all")
	}
	s.web.AwaitPods(s.t, 0)
	s.batch.AwaitPods(s.t, 0)
	idle := func(policy *v1alpha1.RateLimitPolicy) bool {
		return policy.Status.Queued == 0 && policy.Status.Destinations[0].InFlight == 0
	}
	s.cluster.AwaitClusterPolicy(s.t, s.web.Name, idle)
	s.batch.AwaitPolicy(s.t, "own", idle)
}
