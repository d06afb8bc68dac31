package config

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// The usual ports, which a host with no port stands for.
const (
	HTTPPort  = 80
	HTTPSPort = 443
)

// IsUsualPort reports whether a port is HTTPPort or HTTPSPort.
func IsUsualPort(port int) bool { return port == HTTPPort || port == HTTPSPort }

// Host is a parsed entry of a destination's hosts.
type Host struct {
	// Name is a canonical name or address, "*.suffix" or "*".
	Name string
	// Port is zero for ports 80 and 443, or for every port of a wildcard.
	Port int
}

// ParseHost reads an entry of a destination's hosts.
func ParseHost(entry string) (Host, error) {
	name := strings.Trim(entry, "[]")
	var port uint64
	if bare, digits, err := net.SplitHostPort(entry); err == nil {
		name = bare
		port, err = strconv.ParseUint(digits, 10, 16)
		if err != nil || port == 0 {
			return Host{}, fmt.Errorf("hosts: %q has no valid port", entry)
		}
	}
	if name == "" || strings.ContainsAny(name, "/ @") {
		return Host{}, fmt.Errorf("hosts: %q is not a host", entry)
	}
	return Host{Name: CanonicalHost(name), Port: int(port)}, nil
}

// Wildcard reports whether h stands for many hosts.
func (h Host) Wildcard() bool { return strings.HasPrefix(h.Name, "*") }

// CanonicalHost gives the one spelling of a host name or address, which has no port or brackets.
func CanonicalHost(name string) string {
	if strings.Contains(name, ":") {
		if address, err := netip.ParseAddr(name); err == nil {
			return address.Unmap().String()
		}
	}
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

// carrierRange is private in all but name; some clusters take pod addresses from it.
var carrierRange = netip.MustParsePrefix("100.64.0.0/10")

// MaxShortLabels is the number of labels in pod.service.namespace, a cluster's longest short name.
const MaxShortLabels = 3

// Internal reports whether a canonical host looks like part of the cluster or its cloud, which
// only an exact entry may match. It goes by the spelling alone; a sidecar also asks the cluster's DNS.
func Internal(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsPrivate() || address.IsLinkLocalUnicast() || carrierRange.Contains(address)
	}
	labels := strings.Count(host, ".") + 1
	switch {
	case labels == 1, host == "metadata.google.internal":
		return true
	case strings.HasSuffix(host, ".cluster.local"), strings.HasSuffix(host, ".svc"):
		return true
	case labels <= MaxShortLabels, strings.Contains(host, ".svc."):
		return !public(host)
	}
	return false
}

// public reports whether host ends in a top-level domain, delegated or reserved.
func public(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	switch last {
	case "test", "example", "invalid", "localhost", "internal", "local", "corp", "lan":
		return true
	}
	_, icann := publicsuffix.PublicSuffix("any." + last)
	return icann || last == "za" // The list has no rule for .za itself, only for names under it.
}

// ExactNames returns the names and addresses among d's hosts, without wildcards and ports.
func (d *Destination) ExactNames() []string {
	var names []string
	for _, entry := range d.Hosts {
		if host, err := ParseHost(entry); err == nil && !host.Wildcard() {
			names = append(names, host.Name)
		}
	}
	return names
}

// Names reports whether d has a canonical host among its own, and not just by a wildcard.
func (d *Destination) Names(host string) bool { return slices.Contains(d.ExactNames(), host) }
