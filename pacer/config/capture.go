package config

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
)

// sshPort is relayed for each captured name, for git over SSH.
const sshPort = 22

// MaxCapturedNames is the most host names that one pod captures in its life.
const MaxCapturedNames = 400

// Capturable reports whether a hosts file can lead h to the sidecar. Addresses are never looked up,
// and localhost is how a pod's containers reach each other.
func (h Host) Capturable() bool {
	if _, err := netip.ParseAddr(h.Name); err == nil {
		return false
	}
	return !h.Wildcard() && h.Name != "localhost" && !strings.HasSuffix(h.Name, ".localhost")
}

// MainPort is the port without which h is not captured.
func (h Host) MainPort() int { return cmp.Or(h.Port, HTTPSPort) }

// ExtraPorts are captured beside the main port, unless the pod uses them. Many apps serve on
// port 80 without declaring it, but those of a Job seldom do.
func (h Host) ExtraPorts(inJob bool) []int {
	if inJob && h.Port == 0 {
		return []int{sshPort, HTTPPort}
	}
	return []int{sshPort}
}

// metadataNetworks are where clouds serve a machine's or pod's credentials outside the link-local ranges.
var metadataNetworks = []netip.Prefix{
	netip.MustParsePrefix("fd00:ec2::/64"),      // AWS
	netip.MustParsePrefix("fd20:ce::254/128"),   // Google Cloud
	netip.MustParsePrefix("168.63.129.16/32"),   // Azure
	netip.MustParsePrefix("100.100.100.200/32"), // Alibaba Cloud
}

// IsMetadata reports whether an address is link-local, or else that of a cloud's metadata service.
func IsMetadata(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return address.IsLinkLocalUnicast() ||
		slices.ContainsFunc(metadataNetworks, func(network netip.Prefix) bool { return network.Contains(address) })
}
