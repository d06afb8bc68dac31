//go:build e2e

package soak

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/test/internal/cluster"
	"github.com/egress-pacer/egress-pacer/test/soak/traffic"
)

const (
	// killBlur is how far the time of a kill may be from that of the calls that it broke.
	killBlur = 2 * time.Second
	// sidecarBackIn covers the kubelet's first back-off, and the last calls of a pod that is replaced instead.
	sidecarBackIn = 30 * time.Second
)

func readReports(t *testing.T, lines []string) []traffic.Report {
	reports := make([]traffic.Report, len(lines))
	for i, line := range lines {
		cluster.Must(t, json.Unmarshal([]byte(line), &reports[i]))
	}
	return reports
}

// checkOutcomes fails on any violation that an app saw, and on failures that no kill explains.
func checkOutcomes(t *testing.T, reports []traffic.Report, kills []kill) {
	afterKill := func(incident traffic.Incident, within time.Duration) bool {
		return slices.ContainsFunc(kills, func(k kill) bool {
			since := incident.At.Sub(k.at)
			return k.pod == incident.Pod && since > -killBlur && since < within
		})
	}
	outcomes, unexplained := map[traffic.Outcome]int{}, 0
	for _, report := range reports {
		for _, violation := range report.Violations {
			t.Error(violation)
		}
		for _, refusal := range report.NoSidecar {
			if !afterKill(refusal, sidecarBackIn) {
				t.Error("a live sidecar refused a connection:", refusal)
			}
		}
		for _, failure := range report.Failures {
			// A killed sidecar takes its calls with it.
			if !afterKill(failure, killBlur) {
				unexplained++
				t.Log(failure)
			}
		}
		for outcome, count := range report.Outcomes {
			outcomes[outcome] += count
		}
	}
	t.Logf("calls with no fault of their own: %v; %d failed with their sidecar alive", outcomes, unexplained)
	answered := outcomes[traffic.Answered]
	if unexplained*1000 >= answered || outcomes[traffic.Shed] > answered {
		t.Error("want most answered, and under 1 in 1,000 failed with their sidecar alive")
	}
}

// checkCapture checks which calls passed through a sidecar, in the pods that have no proxy variables.
func checkCapture(t *testing.T, reports []traffic.Report, hosts hosts) {
	captured, direct := map[string]int{}, map[string]int{}
	for _, report := range reports {
		if report.App == "proxied" {
			continue
		}
		for _, answer := range report.Answers {
			if answer.Captured {
				captured[answer.Host]++
			} else {
				direct[answer.Host]++
			}
		}
	}
	t.Logf("answers through a sidecar: %v; direct: %v", captured, direct)
	if direct[hosts.bare] > 0 || direct[hosts.http1] > 0 {
		t.Error("want no direct call to the shared API")
	}
	if captured[hosts.unlisted] > 0 {
		t.Error("want no call to the unlisted host to pass through a sidecar")
	}
	if captured[hosts.toggled] == 0 || direct[hosts.toggled] == 0 {
		t.Error("want calls to the toggled host to go both ways")
	}
}

// checkNeverWorse compares the paced and the direct calls to a host that has no limit. Called
// directly, it refuses no call that has no fault of its own.
func checkNeverWorse(t *testing.T, reports []traffic.Report, host string) {
	var paced, direct []time.Duration
	shed := 0
	for _, report := range reports {
		shed += report.ShedByHost[host]
		for _, answer := range report.Answers {
			switch {
			case answer.Host != host || report.App == "proxied":
			case answer.Captured:
				paced = append(paced, answer.Took)
			default:
				direct = append(direct, answer.Took)
			}
		}
	}
	t.Logf("with no limit, %d calls were shed; the median and p99 were %v and %v paced, and %v and %v direct", shed,
		percentile(t, paced, 50), percentile(t, paced, 99), percentile(t, direct, 50), percentile(t, direct, 99))
	if shed*1000 >= len(paced) {
		t.Error("want under 1 in 1,000 shed")
	}
}

func percentile(t *testing.T, times []time.Duration, percent int) time.Duration {
	t.Helper()
	if len(times) == 0 {
		t.Fatal("no such call was answered")
	}
	slices.Sort(times)
	return times[len(times)*percent/100]
}

// checkPriorities compares the calls to the shared API of High and Low pods. It leaves out those
// on routes, which have limits or priorities of their own.
func checkPriorities(t *testing.T, reports []traffic.Report, hosts hosts) {
	// Taking turns alone makes the light pod's calls about ten times as fast as the heavy one's.
	const leastGain = 30
	medianTime := func(app string) time.Duration {
		var times []time.Duration
		for _, report := range reports {
			for _, answer := range report.Answers {
				shared := answer.Host == hosts.bare || answer.Host == hosts.http1
				if report.App == app && shared && answer.Path == traffic.PlainPath {
					times = append(times, answer.Took)
				}
			}
		}
		return percentile(t, times, 50)
	}
	high, low := medianTime("chat"), medianTime("steady")
	t.Logf("the median call took %v at High and %v at Low", high, low)
	if high*leastGain > low {
		t.Errorf("want High at least %d times as fast", leastGain)
	}
}
