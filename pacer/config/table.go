package config

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// ID names a destination within a namespace.
func ID(policy, destination string) string { return policy + "/" + destination }

// Target is a destination together with its policy.
type Target struct {
	*Destination
	ID     string
	Policy *Policy

	routePaths   pathTree[[]routePath]
	routesByName map[string]*Route
}

// Table finds a call's destination in time that does not grow with the number of hosts.
// It is never changed once built, so it is safe for concurrent use.
type Table struct {
	// Config is what the table was built from.
	Config *Config
	// Targets are all destinations, in the order of their policies.
	Targets []*Target

	// Hosts and paths are indexed apart, so the table grows with their sum and not their product.
	// byHost is keyed by exact name, by ".suffix" for a wildcard, and by "" for "*".
	byHost map[Host]targetSet
	byPath pathTree[targetSet]
}

// targetSet lists positions in Table.Targets in rising order, which is the order of precedence.
type targetSet []int32

// with adds a position that is no lower than any in the set.
func (s targetSet) with(position int32) targetSet {
	if len(s) > 0 && s[len(s)-1] == position {
		return s
	}
	return append(s, position)
}

// NewTable indexes a config that has passed Check.
func NewTable(config *Config) *Table {
	table := &Table{Config: config, byHost: map[Host]targetSet{}}
	for i := range config.Policies {
		policy := &config.Policies[i]
		for j := range policy.Destinations {
			destination := &policy.Destinations[j]
			table.add(&Target{Destination: destination, ID: ID(policy.Name, destination.Name), Policy: policy})
		}
	}
	return table
}

func (t *Table) add(target *Target) {
	position := int32(len(t.Targets))
	t.Targets = append(t.Targets, target)
	for _, entry := range target.Hosts {
		host := hostKey(entry)
		t.byHost[host] = t.byHost[host].with(position)
	}
	for _, prefix := range orEveryPath(target.Paths) {
		onPath := t.byPath.add(prefix)
		*onPath = onPath.with(position)
	}
	target.indexRoutes()
}

// hostKey returns the key in Table.byHost for an entry of a destination's hosts.
func hostKey(entry string) Host {
	host, _ := ParseHost(entry)
	host.Name = strings.TrimPrefix(host.Name, "*")
	return host
}

// orEveryPath returns the prefixes that a list of paths stands for.
func orEveryPath(paths []string) []string {
	if len(paths) == 0 {
		return []string{"/"}
	}
	return paths
}

// inBoth yields the destinations that are in two sets, in order.
func (t *Table) inBoth(a, b targetSet) iter.Seq[*Target] {
	return func(yield func(*Target) bool) {
		shorter, longer := a, b
		if len(b) < len(a) {
			shorter, longer = b, a
		}
		for _, position := range shorter {
			_, found := slices.BinarySearch(longer, position)
			if found && !yield(t.Targets[position]) {
				return
			}
		}
	}
}

// Match returns the destination of a call, or nil: the most specific host, then the path with the
// most segments, then the one that spells out a segment where another has a wildcard, then the
// first policy. host must be canonical, and path is as sent, without the query.
func (t *Table) Match(host string, port int, path string) *Target {
	target := t.matchAmong(EveryPolicy, host, port, path)
	if target == nil || !target.Policy.Observe {
		return target
	}
	return cmp.Or(t.matchAmong(target.Policy.yieldsTo, host, port, path), target)
}

func (t *Table) matchAmong(counts func(*Policy) bool, host string, port int, path string) *Target {
	for onHost := range t.entriesCovering(host, port) {
		if target := t.matchPath(counts, onHost, path); target != nil {
			return target
		}
	}
	return nil
}

func (t *Table) matchPath(counts func(*Policy) bool, onHost targetSet, path string) *Target {
	var best *Target
	longest := -1
	t.byPath.walk(path, 0, func(onPath targetSet, depth int) {
		if depth <= longest {
			return
		}
		for target := range t.inBoth(onHost, onPath) {
			if counts(target.Policy) {
				best, longest = target, depth
				break
			}
		}
	})
	return best
}

// MatchHost returns the destination that decides how a connection is treated before any path is
// known, or nil if no policy names the host. host must be canonical.
func (t *Table) MatchHost(host string, port int) *Target {
	for onHost := range t.entriesCovering(host, port) {
		if tunnel := t.tunnelIn(onHost, EveryPolicy); tunnel != nil {
			return tunnel
		}
		return t.Targets[onHost[0]]
	}
	return nil
}

// ShadowedBy returns an earlier destination that takes calls which target asks for, or nil.
// It considers only policies that meet target's in some pod.
func (t *Table) ShadowedBy(target *Target, meets func(*Policy) bool) *Target {
	prefixes := orEveryPath(target.Paths)
	for _, entry := range target.Hosts {
		onHost := t.byHost[hostKey(entry)]
		for _, prefix := range prefixes {
			for rival := range t.inBoth(onHost, t.byPath.get(prefix)) {
				if rival == target {
					break
				}
				if meets(rival.Policy) {
					return rival
				}
			}
		}
	}
	return nil
}

// entriesCovering yields the destinations of each host entry that covers an address, most specific first.
func (t *Table) entriesCovering(host string, port int) iter.Seq[targetSet] {
	return func(yield func(targetSet) bool) {
		if set, found := t.byHost[Host{host, port}]; found && !yield(set) {
			return
		}
		if set, found := t.byHost[Host{host, 0}]; found && IsUsualPort(port) && !yield(set) {
			return
		}
		for suffix := host; suffix != ""; {
			suffix = parentSuffix(suffix)
			for _, key := range [...]Host{{suffix, port}, {suffix, 0}} {
				if set, found := t.byHost[key]; found && (Internal(host) || !yield(set)) {
					return
				}
			}
		}
	}
}

// parentSuffix takes the first label off a name or suffix: "a.b.c" gives ".b.c", then ".c", then "".
func parentSuffix(name string) string {
	dot := strings.IndexByte(name[1:], '.')
	if dot < 0 {
		return ""
	}
	return name[dot+1:]
}
