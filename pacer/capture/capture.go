// Package capture leads the host names that policies give to the sidecar, and nothing else.
//
// Each app container has a hosts file that the sidecar owns, and in it a loopback address of its own
// for each name. So the address that a connection arrives at tells who calls and which host is
// meant, whatever the protocol.
//
// A name keeps its addresses and their open ports for the pod's life, also after it has left the
// hosts files, because some clients never look a name up again.
package capture

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
)

// Options describe a pod.
type Options struct {
	// Containers are the app containers. Their order decides their addresses.
	Containers []Container
	// HostsDir receives a hosts file for each container, under the container's name.
	HostsDir string
	// PodHostsFile is the hosts file that the containers would have had.
	PodHostsFile string
	// StateFile keeps the addresses over a restart of the sidecar.
	StateFile string

	// FirstHosts are the hosts that the policies gave when the pod was created. They are captured
	// from the start, since the mounted config may be older than the pod.
	FirstHosts []string
	// AppPorts are the ports that the pod's own containers declare.
	AppPorts []int
	InJob    bool
	// IPv6 is set if the pod has such an address.
	IPv6 bool

	// Report is given the whole list of what cannot be captured, whenever that changes.
	Report func([]fleet.CaptureFailure)
}

// Container is one app container.
type Container struct {
	Name string
	// OwnHostsFile is set if the container mounts a hosts file of its own.
	OwnHostsFile bool
	// Serve takes over a listener at which this container's connections to host arrive. It must not block.
	Serve func(listener net.Listener, host string)
	// OwnProxy returns the container's choice of a proxy that leads past the sidecar, or nil while
	// that is not known. It is nil itself if the container's proxy is the sidecar.
	OwnProxy func() ProxyChoice
}

// ProxyChoice gives the proxy for a URL, or nil for none.
type ProxyChoice func(*url.URL) (*url.URL, error)

// Capture keeps a pod's hosts files and loopback ports in step with its policies.
// It is not safe for concurrent use.
type Capture struct {
	options    Options
	containers []*container
	ports      *ports

	table *config.Table
	// captured are the requests whose ports are open, and refused says why the others are not.
	captured []request
	refused  []fleet.CaptureFailure
	reported []fleet.CaptureFailure
}

// container is a Container with what has been found out about it.
type container struct {
	Container
	file     *hostsFile
	ownProxy ProxyChoice
}

// request is one entry of a destination's hosts. The destination is empty if no config has told it.
type request struct {
	destination string
	config.Host
}

// Open writes every container's hosts file, and opens the ports that they lead to.
func Open(options Options, table *config.Table) (*Capture, error) {
	podHosts, err := readPodHosts(options.PodHostsFile, options.HostsDir)
	if err != nil {
		return nil, fmt.Errorf("read the pod's hosts file: %w", err)
	}
	c := &Capture{options: options}
	for _, app := range options.Containers {
		file, err := openHostsFile(filepath.Join(options.HostsDir, app.Name), podHosts, options.IPv6)
		if err != nil {
			return nil, fmt.Errorf("write the hosts file of %s: %w", app.Name, err)
		}
		c.containers = append(c.containers, &container{Container: app, file: file})
	}
	c.ports, err = openPorts(options)
	if err != nil {
		return nil, fmt.Errorf("read the captured addresses: %w", err)
	}
	// The first table may be out of date, so it takes nothing away.
	c.table = table
	return c, c.apply(slices.Concat(requestsOf(table), requestsFor("", c.ports.saved.Hosts)))
}

// Update follows a new table, and whatever the containers have changed. It is cheap if nothing has.
func (c *Capture) Update(table *config.Table) {
	var err error
	if table != c.table {
		c.table = table
		err = c.apply(requestsOf(table))
	} else if c.containersChanged() {
		err = c.publish()
	}
	if err != nil {
		slog.Error("Could not bring the hosts files up to date", "error", err)
	}
}

func requestsOf(table *config.Table) []request {
	var requests []request
	for _, target := range table.Targets {
		if target.Capture == config.HostAliases {
			requests = append(requests, requestsFor(target.ID, target.Hosts)...)
		}
	}
	return requests
}

func requestsFor(destination string, entries []string) []request {
	var requests []request
	for _, entry := range entries {
		if host, err := config.ParseHost(entry); err == nil {
			requests = append(requests, request{destination, host})
		}
	}
	return requests
}

// apply opens the ports that the requests need, and then publishes their names.
func (c *Capture) apply(requests []request) error {
	// A name leads every port to the sidecar, so it is captured whole or not at all.
	obstacles := map[string]fleet.CaptureFailure{}
	for _, wanted := range requests {
		if cause := c.ports.open(wanted.Host); cause != "" {
			obstacles[wanted.Name] = fleet.CaptureFailure{Host: wanted.Name, Port: wanted.MainPort(), Cause: cause}
		}
	}
	c.captured, c.refused = nil, nil
	var hosts []config.Host
	for _, wanted := range requests {
		if failure, blocked := obstacles[wanted.Name]; blocked {
			failure.Destination = wanted.destination
			c.refused = addFailure(c.refused, failure)
		} else {
			c.captured = append(c.captured, wanted)
			hosts = append(hosts, wanted.Host)
		}
	}
	return errors.Join(c.ports.save(hosts), c.publish())
}

// containersChanged reports whether a container has written to its hosts file, or its proxy has become known.
func (c *Capture) containersChanged() bool {
	changed := false
	for _, app := range c.containers {
		if app.OwnProxy != nil && app.ownProxy == nil {
			app.ownProxy = app.OwnProxy()
			changed = changed || app.ownProxy != nil
		}
		changed = changed || app.file.changed()
	}
	return changed
}

// publish writes the captured names to the hosts files, and reports what leads past the sidecar.
func (c *Capture) publish() error {
	var errs []error
	failures := slices.Clone(c.refused)
	for position, app := range c.containers {
		addresses := map[string]netip.Addr{}
		for _, wanted := range c.captured {
			addresses[wanted.Name] = c.ports.address(position, wanted.Name)
		}
		appsOwn, err := app.file.set(addresses)
		errs = append(errs, err)
		for _, wanted := range c.captured {
			failure := fleet.CaptureFailure{Destination: wanted.destination, Container: app.Name, Host: wanted.Name, Port: wanted.MainPort()}
			switch {
			case app.OwnHostsFile || appsOwn[wanted.Name]:
				failure.Cause = fleet.OwnHosts
			case app.callsByOwnProxy(wanted.Host):
				failure.Cause = fleet.OwnProxy
			default:
				continue
			}
			failures = addFailure(failures, failure)
		}
	}
	if !slices.Equal(failures, c.reported) {
		c.reported = failures
		c.options.Report(failures)
	}
	return errors.Join(errs...)
}

func (app *container) callsByOwnProxy(host config.Host) bool {
	if app.ownProxy == nil {
		return false
	}
	target := &url.URL{Scheme: "https", Host: fmt.Sprintf("%s:%d", host.Name, host.MainPort())}
	if host.Port == config.HTTPPort {
		target.Scheme = "http"
	}
	proxy, _ := app.ownProxy(target) // A proxy that cannot be parsed is not used.
	return proxy != nil
}

// addFailure keeps one example of each cause for a destination and container, which bounds the list.
func addFailure(failures []fleet.CaptureFailure, failure fleet.CaptureFailure) []fleet.CaptureFailure {
	alike := func(other fleet.CaptureFailure) bool {
		return other.Destination == failure.Destination && other.Container == failure.Container && other.Cause == failure.Cause
	}
	if failure.Destination == "" || slices.ContainsFunc(failures, alike) {
		return failures
	}
	return append(failures, failure)
}
