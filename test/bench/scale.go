package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/egress-pacer/egress-pacer/pacer/gate"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

const (
	sidecarCount = 2000
	// dialGap spreads the clients' handshakes, which here all share a core.
	dialGap = 4 * time.Millisecond
	// offeredPermits is a little over the target, which a leader that keeps up then clears.
	offeredPermits, targetPermits = 10_500, 10_000
)

// scale measures one manager with a large fleet, and in a large cluster.
func (b *bench) scale(ctx context.Context) (err error) {
	if b.scenarios.MatchString("leader") {
		err = b.leaderScale(ctx)
	}
	for _, l := range layouts {
		if b.scenarios.MatchString(l.name) {
			options := harness.FleetOptions{AllNamespaces: true, ClusterPolicies: true}
			err = errors.Join(err, b.withFleet(ctx, options, func(f *harness.Fleet) error { return b.clusterScale(ctx, f, l) }))
		}
	}
	return err
}

func (b *bench) leaderScale(ctx context.Context) error {
	defer slog.SetLogLoggerLevel(slog.SetLogLoggerLevel(slog.LevelError)) // Thousands of gates would each warn.
	return b.withFleet(ctx, harness.FleetOptions{Launcher: onOwnCore}, func(fleet *harness.Fleet) error {
		if err := fleet.Apply(ctx, harness.Policy("api", "api.test", roomyRate)); err != nil {
			return err
		}
		links, err := b.admitPods(ctx, fleet)
		if err != nil {
			return err
		}
		restore, err := leaveFirstCore()
		if err != nil {
			return err
		}
		defer restore()

		streams, hangUp := context.WithCancel(ctx)
		var following sync.WaitGroup
		defer following.Wait()
		defer hangUp()
		gates, start := make([]*gate.Gate, len(links)), time.Now()
		for i, link := range links {
			time.Sleep(dialGap)
			gates[i] = gate.New(true)
			following.Go(func() {
				defer gates[i].Close()
				gates[i].Follow(streams, link)
			})
		}
		if err := fleet.AwaitSidecars(ctx, len(gates)); err != nil {
			return err
		}
		return b.measureLeader(ctx, fleet.RunningManagers()[0], gates, time.Since(start))
	})
}

// admitPods makes a Pod object and a token for each sidecar.
func (b *bench) admitPods(ctx context.Context, fleet *harness.Fleet) ([]gate.Link, error) {
	log.Printf("creating %d pods", sidecarCount)
	dir, err := b.workspace.NewDir("tokens")
	if err != nil {
		return nil, err
	}
	links := make([]gate.Link, sidecarCount)
	return links, inParallel(ctx, len(links), func(ctx context.Context, i int) error {
		pod, err := fleet.Admit(ctx, harness.NewPod(fleet.Name, nil))
		if err != nil {
			return err
		}
		token, err := fleet.PodToken(ctx, pod)
		links[i] = gate.Link{Address: fleet.RunningManagers()[0].StreamAddress, CA: harness.ManagerCA(pod), TokenFile: filepath.Join(dir, pod.Name)}
		return errors.Join(err, os.WriteFile(links[i].TokenFile, []byte(token), 0o600))
	})
}

func (b *bench) measureLeader(ctx context.Context, leader *harness.Manager, gates []*gate.Gate, connecting time.Duration) error {
	oneCall := func(ctx context.Context, i int) error { return usePermit(ctx, gates[i%len(gates)], "api.test") }
	offer(ctx, len(gates), 2*time.Second, 5*time.Second, oneCall)
	uncontended := offer(ctx, 500, 2*time.Second, 5*time.Second, oneCall)

	// Real sidecars do not share a garbage collector, whose pauses would here count against the leader.
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var busy harness.Outcomes
	start := time.Now()
	usages, err := usageDuring(func() error {
		busy = offer(ctx, int(offeredPermits*b.duration.Seconds()), b.duration, 20*time.Second, oneCall)
		return ctx.Err()
	}, leader.Process)
	took := time.Since(start)
	connected, errConnected := leader.Metric(ctx, "egress_pacer_sidecars_connected")
	if err := errors.Join(err, errConnected); err != nil {
		return err
	}
	permitted := len(busy) - len(busy.Failures())

	b.section("Scale: one leader", "A manager on one core. %d sidecars' gates run in this process on the other cores, each with a pod, a token "+
		"and a stream of its own. They ask for %d permits a second on one quota, for %v.", len(gates), offeredPermits, b.duration)
	b.table("leader", "Figure")
	b.row("All connected after", seconds.of(connecting.Seconds()))
	b.row("Still connected at the end", b.atLeast(count, connected, sidecarCount))
	b.row("Permits", b.atLeast(perSecond, float64(permitted)/took.Seconds(), targetPermits))
	b.row("Permits refused", b.atMost(count, float64(len(busy)-permitted), 0))
	b.row("Leader's CPU a permit", microseconds.of(usages[0].each(permitted)))
	b.row("Leader's peak memory", b.atMost(mebibytes, usages[0].peak, 256))
	b.row("An uncontended permit, median", b.atMost(milliseconds, inMilliseconds(uncontended.Percentile(50)), 1))
	b.row("A permit under that load, median", b.atMost(milliseconds, inMilliseconds(busy.Percentile(50)), 1))
	// After a second of silence a sidecar grants its own permits, which would say nothing of the leader.
	b.row("A permit under that load, p99", b.atMost(milliseconds, inMilliseconds(busy.Percentile(99)), 1000))
	return nil
}

func usePermit(ctx context.Context, g *gate.Gate, host string) error {
	target, now := g.Table(ctx).MatchHost(host, 443), time.Now()
	if target == nil {
		return errors.New("the sidecar has no policy")
	}
	granted, err := g.Acquire(ctx, permit.Request{Call: permit.Call{Destination: target.ID}, Arrived: now, Deadline: now.Add(time.Duration(target.MaxWait))}, nil)
	if err != nil {
		return fmt.Errorf("ask for a permit: %w", err)
	}
	granted.Report(permit.Reading{Verdict: permit.OK})
	granted.Release()
	return nil
}

func inParallel(ctx context.Context, jobs int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range jobs {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
