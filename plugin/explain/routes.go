package explain

import (
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/trust"
)

// checkRoutes finds the containers whose calls have no way to the sidecar.
func (q *inquiry) checkRoutes(targets []*config.Target) {
	if q.checkPort() || q.isTemplate() {
		return
	}
	byName := slices.ContainsFunc(targets, func(target *config.Target) bool { return target.Capture == config.HostAliases })
	byProxy := slices.ContainsFunc(targets, capturedByProxy)
	// In a pod of the first release, host aliases cover every container.
	podAliases := !podinfo.ReadRecord(q.pod).HostsFiles && len(q.pod.Spec.HostAliases) > 0
	routed := false
	for _, route := range podinfo.Routes(q.pod) {
		capturedByName := byName && (route.HostsFile || podAliases)
		routed = routed || capturedByName || route.Proxied
		switch {
		case route.Proxied:
			q.checkBypass(route)
		case !capturedByName:
			q.note("container %s has no way to the sidecar, so its calls are not paced", route.Container)
		case byProxy:
			q.note("container %s does not have the sidecar as its proxy, so it is paced only for hosts with capture: HostAliases", route.Container)
		}
	}
	if !routed {
		q.problem("", reasonNotRouted, "no container has the sidecar in its hosts file or as its proxy; remove the annotations "+
			"egress-pacer.io/skip-env and "+podinfo.ExcludeAnnotation+", and any mount at /etc/hosts, then restart the pod")
	}
}

// checkBypass finds an entry of NO_PROXY that leads the call past the sidecar. A name in the hosts
// file still leads there.
func (q *inquiry) checkBypass(route podinfo.Route) {
	if q.call == nil || route.HostsFile && len(q.namedEntries()) > 0 {
		return
	}
	for _, entry := range route.Bypass {
		if trust.Covers(entry, q.call.host) {
			q.problem("", reasonBypassed, fmt.Sprintf("the pod's NO_PROXY has %s, which leads past the sidecar; "+
				"name the host exactly in the policy, then restart the pod", entry))
		}
	}
}

// namedEntry is an entry of a destination's hosts that puts a name in the pod's hosts files.
type namedEntry struct {
	target *config.Target
	host   config.Host
}

// namedEntries returns the entries that put the call's host there.
func (q *inquiry) namedEntries() []namedEntry {
	var entries []namedEntry
	for _, target := range q.table.Targets {
		for _, text := range target.Hosts {
			host, err := config.ParseHost(text)
			if err == nil && host.Name == q.call.host && host.Capturable() && target.Capture == config.HostAliases {
				entries = append(entries, namedEntry{target, host})
			}
		}
	}
	return entries
}

// resolvesToSidecar reports whether some container finds the sidecar by name, and not as its proxy.
func (q *inquiry) resolvesToSidecar() bool {
	if q.isTemplate() {
		return !slices.ContainsFunc(q.table.Targets, capturedByProxy)
	}
	byNameOnly := func(route podinfo.Route) bool { return route.HostsFile && !route.Proxied }
	return podinfo.Injected(q.pod) && slices.ContainsFunc(podinfo.Routes(q.pod), byNameOnly)
}

func capturedByProxy(target *config.Target) bool { return target.Capture == config.ProxyEnv }

// checkPort reports whether the call is refused, as its host leads to the sidecar on every port, and
// the sidecar listens only on some.
func (q *inquiry) checkPort() (refused bool) {
	if q.call == nil {
		return false
	}
	entries := q.namedEntries()
	if len(entries) == 0 || !q.resolvesToSidecar() {
		return false
	}
	for _, entry := range entries {
		if q.call.port == entry.host.MainPort() || slices.Contains(entry.host.ExtraPorts(podinfo.InJob(q.pod)), q.call.port) {
			return false
		}
	}
	policy := entries[0].target.Policy.Name
	address := net.JoinHostPort(q.call.host, strconv.Itoa(q.call.port))
	q.problem(policy, reasonPortRefused, fmt.Sprintf(
		"%s leads to the sidecar, which does not listen on port %d, so the connection is refused; add %s to hosts: %s",
		q.call.host, q.call.port, address, q.edit(policy)))
	return true
}
