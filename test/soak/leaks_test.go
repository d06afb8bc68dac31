//go:build e2e

package soak

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/test/internal/cluster"
	"github.com/egress-pacer/egress-pacer/test/soak/traffic"
)

// footprints returns those of the sidecars whose apps sent their metrics.
func footprints(reports []traffic.Report) []cluster.Footprint {
	var samples []cluster.Footprint
	for _, report := range reports {
		if report.Metrics != "" {
			samples = append(samples, cluster.ReadFootprint(report.Metrics))
		}
	}
	return samples
}

// sampleLeader reads the leader's footprint every second until it is stopped.
func (s *soak) sampleLeader() (stop func() []cluster.Footprint) {
	leader := s.release.Leader(s.t).Name
	ctx, cancel := context.WithCancel(s.t.Context())
	var footprints []cluster.Footprint
	var group sync.WaitGroup
	group.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			metrics, err := s.release.ManagerMetrics(ctx, leader)
			if err == nil {
				footprints = append(footprints, cluster.ReadFootprint(metrics))
			} else if ctx.Err() == nil {
				s.t.Errorf("reading the leader's metrics: %v", err)
			}
		}
	})
	return func() []cluster.Footprint {
		cancel()
		group.Wait()
		return footprints
	}
}

// checkFlat compares the medians of the second and last quarters of the samples; the first is
// warm-up. Growth by a tenth, plus a few, is within the noise of the load.
func checkFlat(t *testing.T, process string, samples []cluster.Footprint) {
	quarter := len(samples) / 4
	if quarter == 0 {
		t.Fatalf("%s has only %d samples", process, len(samples))
	}
	for _, gauge := range []struct {
		name string
		few  float64
		read func(cluster.Footprint) float64
	}{
		{"MiB resident", 3, func(f cluster.Footprint) float64 { return f.ResidentMiB }},
		{"goroutines", 15, func(f cluster.Footprint) float64 { return f.Goroutines }},
		{"file descriptors", 8, func(f cluster.Footprint) float64 { return f.Descriptors }},
	} {
		early, late := median(samples[quarter:2*quarter], gauge.read), median(samples[3*quarter:], gauge.read)
		t.Logf("%s: %.0f, then %.0f %s", process, early, late, gauge.name)
		if early == 0 || late > 1.1*early+gauge.few {
			t.Errorf("%s: the %s are missing or not flat", process, gauge.name)
		}
	}
}

func median(samples []cluster.Footprint, read func(cluster.Footprint) float64) float64 {
	values := make([]float64, len(samples))
	for i, sample := range samples {
		values[i] = read(sample)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
