package config

import (
	"cmp"
	"slices"
)

// EveryPolicy is the filter for a table whose policies all apply to one pod.
func EveryPolicy(*Policy) bool { return true }

// tunnelIn returns the destination that takes every path of a host entry, if it has tls: Tunnel.
// A tunnel is there for a client that cannot be inspected, so it holds whatever the order, even
// though it hides other destinations' paths.
func (t *Table) tunnelIn(onHost targetSet, meets func(*Policy) bool) *Target {
	var first *Target
	for target := range t.inBoth(onHost, t.byPath.value) {
		if !meets(target.Policy) {
			continue
		}
		first = cmp.Or(first, target)
		if target.TLS == Tunnel && (target == first || independent(first.Policy, target.Policy)) {
			return target
		}
	}
	return nil
}

// PacesTunnel returns the destination whose quota a tunnel spends, given the one from MatchHost.
// That one makes it a tunnel, but an independent policy that takes every path keeps the calls.
func (t *Table) PacesTunnel(hostTarget *Target, host string, port int) *Target {
	target := t.Match(host, port, "/")
	if target != nil && independent(target.Policy, hostTarget.Policy) {
		return target
	}
	return hostTarget
}

// TakesEveryPath reports whether the destination is not narrowed by paths.
func (d *Destination) TakesEveryPath() bool {
	return slices.ContainsFunc(orEveryPath(d.Paths), func(prefix string) bool { return len(segments(prefix)) == 0 })
}

// TunnelledBy returns a destination whose tunnel hides target's paths or answers on one of its hosts,
// or nil. It considers only policies that meet target's in some pod.
func (t *Table) TunnelledBy(target *Target, meets func(*Policy) bool) *Target {
	if target.TLS == Tunnel {
		return nil
	}
	for _, entry := range target.Hosts {
		host := hostKey(entry)
		// An entry that spells out the port is the more specific.
		for _, key := range [...]Host{{host.Name, host.MainPort()}, host} {
			tunnel := t.tunnelIn(t.byHost[key], meets)
			if tunnel != nil && (!target.TakesEveryPath() || independent(tunnel.Policy, target.Policy)) {
				return tunnel
			}
		}
	}
	return nil
}
