package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/pacer/fleet/leader"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// hostsShown is how many hosts the HOSTS column names.
const hostsShown = 2

// describeTraffic brings the part of a status that concerns calls up to date.
func describeTraffic(now time.Time, status *v1alpha1.RateLimitPolicyStatus, observations []observation) {
	before, resumed := status.Destinations, status.Resumed
	status.Destinations = nil
	status.State = v1alpha1.Idle
	status.Queued = 0
	status.RetryAt = nil
	var hosts []string
	rate := 0.0
	for i := range observations {
		seen := &observations[i]
		d := v1alpha1.DestinationStatus{Name: seen.Target.Name}
		if at := slices.IndexFunc(before, func(old v1alpha1.DestinationStatus) bool { return old.Name == d.Name }); at >= 0 {
			d = before[at]
		}
		if !seen.Target.Policy.ResumedSince(resumed) {
			recallRefusal(&d, seen)
		}
		describeDestination(now, &d, seen)
		status.Destinations = append(status.Destinations, d)

		status.Throttled += seen.growth.Answers[permit.Throttled]
		status.Queued += d.Queued
		status.Resumed = seen.Target.Policy.Resumed
		if slices.Index(states, d.State) > slices.Index(states, status.State) {
			status.State = d.State
		}
		if until := shutUntil(now, &d, seen); until != nil && (status.RetryAt == nil || status.RetryAt.Before(until)) {
			status.RetryAt = until
		}
		rate += seen.CallsPerSecond
		hosts = append(hosts, seen.Target.Hosts...)
	}
	status.Hosts = summarizeHosts(hosts)
	status.Rate = formatRate(rate)
}

// shutUntil returns the end of a wait or a spent budget that holds a destination's calls, or nil.
func shutUntil(now time.Time, d *v1alpha1.DestinationStatus, seen *observation) *metav1.Time {
	if coolingDown(seen) {
		return d.RetryAt
	}
	if spent := spentBudget(seen); spent.SpentFor > permit.BackSoon {
		return new(metav1.NewTime(now.Add(spent.SpentFor).Round(time.Second)))
	}
	return nil
}

// coolingDown reports whether a wait holds more than some of the routes.
func coolingDown(seen *observation) bool {
	return seen.Summary.Cooldown > 0 && !seen.Summary.CooldownIsPartial
}

// coverage gives a coverage in the words of status.
func coverage(covers permit.Coverage) v1alpha1.Coverage {
	if covers == permit.CoversBucket {
		return v1alpha1.CoversBudget
	}
	return v1alpha1.Coverage(covers)
}

// refusalVerdicts are the verdicts that are states of their own.
var refusalVerdicts = map[v1alpha1.State]permit.Verdict{v1alpha1.Blocked: permit.Blocked, v1alpha1.Exhausted: permit.Exhausted}

// recallRefusal keeps a destination blocked or exhausted under a leader that has not seen why.
func recallRefusal(d *v1alpha1.DestinationStatus, seen *observation) {
	if v := refusalVerdicts[d.State]; d.LastRefusal != nil && seen.Latest[v].At.IsZero() {
		seen.Latest[v] = leader.LastAnswer{At: d.LastRefusal.Time.Time, Reason: d.LastRefusal.Reason}
	}
}

func describeAnswer(answer leader.LastAnswer) *v1alpha1.Answer {
	return &v1alpha1.Answer{Time: metav1.NewTime(answer.At.Truncate(time.Second)), Reason: answer.Reason}
}

func describeDestination(now time.Time, d *v1alpha1.DestinationStatus, seen *observation) {
	d.Calls += seen.growth.Calls()
	d.Throttled += seen.growth.Answers[permit.Throttled]
	d.Retries += seen.growth.Retries
	d.Shed += seen.growth.TotalShed()
	d.Unmatched += seen.growth.Unmatched
	d.Queued = int64(seen.Summary.Queued)
	d.InFlight = int64(seen.Summary.InFlight)
	d.Partitions = int64(seen.Summary.Partitions)
	d.Rate = measuredRate(seen.CallsPerSecond)
	d.CallsPerSecond = decimal(seen.CallsPerSecond)
	stateBefore := d.State
	d.State, d.Message = stateOf(now, seen)
	describeBudgets(now, d, seen, d.State != stateBefore)
	// Between two calls nothing may wait, so the last name stands for as long as calls queue.
	if heldBy := seen.Summary.HeldBy.String(); heldBy != "" || d.State != v1alpha1.Pacing {
		d.HeldBy = heldBy
	}
	if spent := spentBudget(seen); spent.SpentFor > 0 && !coolingDown(seen) {
		d.HeldBy = spent.String()
	}
	d.OthersSpending = seen.Summary.OthersSpending && hasTraffic(now, seen)
	d.Waits = storedWaits(now, seen.State.Waits)
	d.Global = describeGlobal(seen.Global)
	d.Limit = describeLimit(seen.Summary.Limit)
	d.RetryAt, d.WaitCovers = nil, ""
	if seen.Summary.Cooldown > 0 {
		d.WaitCovers = coverage(seen.Summary.CooldownCovers)
		d.RetryAt = new(notBefore(now.Add(seen.Summary.Cooldown)))
	}
	if throttle, happened := seen.Latest[permit.Throttled]; happened {
		d.LastThrottle = describeAnswer(throttle)
	}
	d.LastRefusal = nil
	if verdict, refused := refusalVerdicts[d.State]; refused && stands(now, seen, verdict) {
		d.LastRefusal = describeAnswer(seen.Latest[verdict])
	}
	// A stored spend ages by itself, so an idle destination needs no write.
	if d.State != v1alpha1.Idle && now.Sub(lastCall(seen)) < stateLingers || seen.Summary.InFlight > 0 {
		d.Spend = storedSpend(now, seen.State.Spend)
	}
}

func lastCall(seen *observation) (last time.Time) {
	for _, answer := range seen.Latest {
		if answer.At.After(last) {
			last = answer.At
		}
	}
	return last
}

func summarizeHosts(hosts []string) string {
	seen := map[string]bool{}
	hosts = slices.DeleteFunc(hosts, func(host string) bool {
		repeated := seen[host]
		seen[host] = true
		return repeated
	})
	if len(hosts) <= hostsShown {
		return strings.Join(hosts, ",")
	}
	return fmt.Sprintf("%s,+%d", strings.Join(hosts[:hostsShown], ","), len(hosts)-hostsShown)
}
