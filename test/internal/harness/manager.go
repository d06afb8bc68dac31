package harness

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Manager is one replica of the operator. It has only the rights of the generated RBAC.
type Manager struct {
	*Process
	// StreamAddress reaches this replica directly, and not through the Service.
	StreamAddress string
	// MetricsAddress serves /metrics.
	MetricsAddress string

	webhookAddress string
}

// StartManager adds a replica and waits until it is ready. One that exits by itself, as after
// losing its lease, is replaced.
func (f *Fleet) StartManager(ctx context.Context) (*Manager, error) {
	dir, err := f.workspace.NewDir("manager")
	if err != nil {
		return nil, err
	}
	stream, health := FreeAddress(), FreeAddress()
	m := &Manager{StreamAddress: byName(stream), webhookAddress: FreeAddress(), MetricsAddress: FreeAddress()}
	args := append(slices.Clone(f.Launcher), f.workspace.Program("manager"),
		"--kubeconfig", f.file("kubeconfig"), "--name", f.Name, "--namespace", f.system(),
		"--image", Image, "--extra-dns-names", "localhost", "--cert-dir", dir,
		"--webhook-address", m.webhookAddress, "--stream-address", stream,
		"--metrics-address", m.MetricsAddress, "--health-address", health)
	args = append(args, f.ManagerArgs...)
	if !f.AllNamespaces {
		args = append(args, "--watch-namespaces", strings.Join(f.namespaces(), ","))
	}
	if f.ClusterPolicies {
		args = append(args, "--cluster-policies")
	}
	if m.Process, err = f.workspace.Start(Command{Dir: dir, Args: args}); err != nil {
		return nil, err
	}
	f.mu.Lock()
	f.managers = append(f.managers, m)
	f.mu.Unlock()
	go func() {
		<-m.exited
		if !m.ended.Load() && Sleep(f.lifetime, 2*time.Second) == nil {
			_, _ = f.StartManager(f.lifetime) // If it exits too, it is replaced in turn.
		}
	}()
	return m, m.awaitReadyz(ctx, health)
}

// RunningManagers are the replicas that have not exited, oldest first.
func (f *Fleet) RunningManagers() []*Manager {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.managers), func(m *Manager) bool { return !m.Running() })
}

// Leader waits until a replica says that it leads, and returns it.
func (f *Fleet) Leader(ctx context.Context) (leader *Manager, err error) {
	err = Await(ctx, "a leader", func() error {
		for _, leader = range f.RunningManagers() {
			if leads, _ := leader.Metric(ctx, "leader_election_master_status"); leads == 1 {
				return nil
			}
		}
		return errors.New("no manager leads:\n" + f.Logs())
	})
	return leader, err
}

// AwaitSidecars waits until the leader has streams from exactly the given number of sidecars.
func (f *Fleet) AwaitSidecars(ctx context.Context, count int) error {
	return Await(ctx, strconv.Itoa(count)+" connected sidecars", func() error {
		for _, manager := range f.RunningManagers() {
			if connected, _ := manager.Metric(ctx, "egress_pacer_sidecars_connected"); int(connected) == count {
				return nil
			}
		}
		return errors.New("no manager has that many:\n" + f.Logs())
	})
}

// Metric sums the series that begin with prefix, which is a metric's name and maybe its first labels.
func (m *Manager) Metric(ctx context.Context, prefix string) (float64, error) {
	page, err := fetch(ctx, m.MetricsAddress, "/metrics")
	var sum float64
	for line := range strings.Lines(page) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			value, parseErr := strconv.ParseFloat(fields[len(fields)-1], 64)
			sum, err = sum+value, errors.Join(err, parseErr)
		}
	}
	return sum, err
}

// endpoints lists one port of each running replica.
func (f *Fleet) endpoints(port func(*Manager) string) func() []string {
	return func() (addresses []string) {
		for _, manager := range f.RunningManagers() {
			addresses = append(addresses, port(manager))
		}
		return addresses
	}
}
