package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/egress-pacer/egress-pacer/pacer/fleet/global"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	// Rounds are shortestRound apart, and perEntry more for each quota of each cluster, so that the
	// store and the managers have about the same work to do at any size.
	shortestRound = 250 * time.Millisecond
	perEntry      = 50 * time.Microsecond
	longestRound  = 2 * time.Second
	// alertGap gathers the waits of a storm of refusals into few alerts.
	alertGap = 50 * time.Millisecond
	// troubleAfter is how long exchanges must fail before status says so.
	troubleAfter = 3 * time.Second
)

// Leader is the cluster's own side of a Link. Quotas have the names that they have in posts.
type Leader interface {
	// Allot puts grants in force, and then returns the usage of every Global quota. It reports false
	// if this manager does not lead.
	Allot(grants map[string]global.Grant, store global.StoreState) (map[string]global.Usage, bool)
	// WaitsOrdered receives when TakeOrderedWaits has something new.
	WaitsOrdered() <-chan struct{}
	// TakeOrderedWaits returns the running waits of each quota on which the API has ordered one.
	TakeOrderedWaits() map[string][]permit.Wait
	// RestoreWaits applies the waits of other clusters.
	RestoreWaits(map[string][]permit.Wait)
}

// Link runs one leader's exchanges with the store. No call ever waits for it.
type Link struct {
	leader Leader
	name   string
	server *server

	// Only the goroutine of the rounds uses these.
	state    global.StoreState
	failedAt time.Time
	// failure is the first error with the cause for which exchanges fail now, or nil.
	failure error

	mu      sync.Mutex
	cluster *global.Cluster
}

// NewLink returns a link that has yet to start.
func NewLink(settings *Settings, leader Leader) (*Link, error) {
	sealer, err := newSealer(settings.derive("records"))
	if err != nil {
		return nil, err
	}
	link := &Link{leader: leader, name: settings.cluster}
	link.server = &server{settings: settings, sealer: sealer, alerted: link.applyAlert, records: map[string]record{}}
	return link, nil
}

// Start runs until ctx ends. Only the elected manager may call it.
func (l *Link) Start(ctx context.Context) error {
	l.cluster = global.New(l.name, time.Now())
	defer l.server.disconnect()
	var alerts sync.WaitGroup
	defer alerts.Wait()
	alerts.Go(func() { l.sendAlerts(ctx) })
	for ctx.Err() == nil {
		began := time.Now()
		entries := l.round(ctx)
		pause(ctx, min(shortestRound+time.Duration(entries)*perEntry, longestRound)-time.Since(began))
	}
	return nil
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// round reads the store, brings the leader's shares up to date and posts. It returns how many entries it read.
func (l *Link) round(ctx context.Context) int {
	board, err := l.server.read(ctx)
	var forgotten []string
	var grants map[string]global.Grant
	l.with(func(now time.Time, c *global.Cluster) {
		if err == nil && c.ReadAt().IsZero() && board.allUnreadable(l.name) {
			// Those clusters may be using every quota.
			err = errors.New(unreadableProblem(board.unreadable))
		}
		if err == nil {
			forgotten = c.Read(now, board.posts)
		}
		grants = c.Allot(now)
	})
	usages, leading := l.leader.Allot(grants, l.state)
	if !leading {
		return 0
	}

	var post *global.Post
	var peers []string
	var nameTaken bool
	l.with(func(now time.Time, c *global.Cluster) {
		post, peers, nameTaken = c.Post(now, usages), c.Peers(), c.NameTaken(now)
	})
	if err == nil {
		err = l.server.write(ctx, board, post, peers, forgotten)
	}
	if ctx.Err() == nil {
		l.noteOutcome(ctx, err, board.unreadable, nameTaken)
	}
	entries := 0
	for _, post := range board.posts {
		if post != nil {
			entries += len(post.Quotas)
		}
	}
	return entries
}

func (l *Link) with(use func(now time.Time, c *global.Cluster)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	use(time.Now(), l.cluster)
}

// noteOutcome sets the state that status shows, and logs each change.
func (l *Link) noteOutcome(ctx context.Context, err error, unreadable []string, nameTaken bool) {
	now := time.Now()
	if err == nil {
		l.state.ReachedAt = now
	} else if l.failure == nil {
		l.failedAt = now
	}
	// The text of one cause differs from try to try, and status is not rewritten for that.
	if causeOf(err) != causeOf(l.failure) {
		l.failure = err
	}
	problem := ""
	switch {
	case err != nil && now.Sub(l.failedAt) >= troubleAfter:
		problem = "The store cannot be used: " + l.failure.Error() + "."
	case nameTaken:
		problem = fmt.Sprintf("Another cluster is named %s too, so both take the same share. Give each its own store.clusterName.", l.name)
	case err == nil && len(unreadable) > 0:
		problem = "Quotas are not shared with every cluster: " + unreadableProblem(unreadable) + "."
	}
	if problem != l.state.Problem {
		log.FromContext(ctx).Info("The state of the store has changed", "problem", problem)
	}
	l.state.Problem = problem
}

// causeOf returns a failure without its addresses and the step that it came in, or "" for nil.
func causeOf(err error) string {
	if err == nil {
		return ""
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return "timeout"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

func unreadableProblem(clusters []string) string {
	slices.Sort(clusters)
	return fmt.Sprintf("the records of %.200q were written with another hashKey", strings.Join(clusters, ", "))
}

// sendAlerts passes each wait on at once. An alert that is lost is made up for by the next post.
func (l *Link) sendAlerts(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.leader.WaitsOrdered():
		}
		if waits := l.leader.TakeOrderedWaits(); len(waits) > 0 {
			var alert global.Alert
			l.with(func(now time.Time, c *global.Cluster) { alert = c.Announce(now, waits) })
			if err := l.server.publish(ctx, &alert); err != nil {
				log.FromContext(ctx).V(1).Info("Could not send a wait to the other clusters", "error", err)
			}
			pause(ctx, alertGap)
		}
	}
}

func (l *Link) applyAlert(alert *global.Alert) {
	var waits map[string][]permit.Wait
	l.with(func(_ time.Time, c *global.Cluster) { waits = c.Alerted(*alert) })
	if len(waits) > 0 {
		l.leader.RestoreWaits(waits)
	}
}
