// Package explain says whether a pod is paced, and if not, why and what cures it. It calls a pod
// paced only on the evidence of calls that have passed through a sidecar.
package explain

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/plugin/status"
)

const (
	httpPort  = 80
	httpsPort = 443
)

// call is the part of a URL that picks a destination.
type call struct {
	host, path string
	port       int
	encrypted  bool
}

// knownPolicies are those that apply in a namespace.
type knownPolicies struct {
	// stored holds them by compiled name, and all is their config.
	stored map[string]*v1alpha1.RateLimitPolicy
	all    *config.Config
}

func compilePolicies(policies []v1alpha1.RateLimitPolicy) knownPolicies {
	known := knownPolicies{stored: map[string]*v1alpha1.RateLimitPolicy{}, all: compile.Policies(policies)}
	for i := range policies {
		known.stored[compile.Name(&policies[i])] = &policies[i]
	}
	return known
}

// inquiry holds what one explanation is drawn from.
type inquiry struct {
	Explanation
	knownPolicies
	pod *corev1.Pod
	// call is nil if the question is about all of the pod's calls.
	call *call
	// table holds the destinations of the policies that select the pod.
	table *config.Table
	// podInDoubt is set if a doubt concerns the pod as a whole, and not just one destination.
	podInDoubt bool
}

// Pod explains a pod, given the policies of its namespace. With an address, it explains calls to that alone.
func Pod(now time.Time, pod *corev1.Pod, policies []v1alpha1.RateLimitPolicy, address *url.URL) Explanation {
	return newInquiry(pod, compilePolicies(policies), address).answer(now)
}

func (q *inquiry) answer(now time.Time) Explanation {
	targets := q.targets()
	for i, target := range targets {
		q.addDestination(now, target)
		if i == 0 || target.Policy != targets[i-1].Policy {
			q.checkPolicy(target.Policy)
		}
	}
	if len(targets) == 0 {
		q.explainNoMatch()
	}
	if len(q.Problems) == 0 {
		q.checkRoutes(targets)
	}
	if len(q.Problems) == 0 {
		q.checkEvidence()
	}
	q.checkVersion()
	q.Paced = len(q.Problems) == 0 && !q.podInDoubt && slices.ContainsFunc(q.Destinations, called)
	return q.Explanation
}

func newInquiry(pod *corev1.Pod, known knownPolicies, address *url.URL) *inquiry {
	q := &inquiry{
		Explanation: Explanation{
			Namespace: pod.Namespace, Pod: pod.Name, Workload: podinfo.Workload(pod), Ending: ending(pod),
			SidecarVersion: podinfo.SidecarVersion(pod),
		},
		knownPolicies: known,
		pod:           pod,
		table:         config.NewTable(known.all.For(pod.Labels)),
	}
	if address != nil {
		q.call = newCall(address)
		q.Host = address.Host
	}
	return q
}

func newCall(address *url.URL) *call {
	c := &call{host: config.CanonicalHost(address.Hostname()), path: address.EscapedPath(), encrypted: address.Scheme != "http"}
	port, err := strconv.Atoi(address.Port())
	switch {
	case err == nil:
		c.port = port
	case c.encrypted:
		c.port = httpsPort
	default:
		c.port = httpPort
	}
	return c
}

// targets returns the destinations that the question is about.
func (q *inquiry) targets() []*config.Target {
	c := q.call
	if c == nil {
		return q.table.Targets
	}
	// A tunnel hides the path.
	if target := q.table.MatchHost(c.host, c.port); target != nil && target.TLS == config.Tunnel && c.encrypted {
		return []*config.Target{q.table.PacesTunnel(target, c.host, c.port)}
	}
	if target := q.table.Match(c.host, c.port, c.path); target != nil {
		return []*config.Target{target}
	}
	return nil
}

func (q *inquiry) problem(policy, reason, message string) {
	// A pod with no sidecar has the same problem with every policy.
	if !slices.ContainsFunc(q.Problems, func(p Problem) bool { return p.Message == message }) {
		q.Problems = append(q.Problems, Problem{Policy: policy, Reason: reason, Message: message})
	}
}

func (q *inquiry) doubt(policy, reason, message string) {
	q.Doubts = append(q.Doubts, Problem{Policy: policy, Reason: reason, Message: message})
}

func (q *inquiry) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(q.Notes, note) {
		q.Notes = append(q.Notes, note)
	}
}

func (q *inquiry) kubectl(command string) string { return "kubectl -n " + q.Namespace + " " + command }

func (q *inquiry) addDestination(now time.Time, target *config.Target) {
	reported := status.Of(q.stored[target.Policy.Name], target.Name)
	d := Destination{
		Policy: target.Policy.Name, Name: target.Name, Hosts: target.Hosts, Paths: target.Paths,
		Called: slices.Contains(reported.CalledBy, q.asListed(target.Policy.Name, q.Workload)), State: reported.State, Queued: reported.Queued,
	}
	if reported.RetryAt != nil && reported.RetryAt.After(now) {
		d.RetryIn = status.Countdown(now, reported.RetryAt)
	}
	if q.call != nil {
		d.Charges = charges(target, q.call.path)
	}
	q.Destinations = append(q.Destinations, d)
	if target.TLS == config.Tunnel {
		q.note("%s has tls: Tunnel, so only new connections are paced and 429s go unseen", target.ID)
	}
	// Status tells of an overlap in any pod, and on both destinations. checkOverlaps tells of it once, and for this pod.
	aboutOverlap := strings.HasPrefix(reported.Message, "Tunnelled:") || strings.HasPrefix(reported.Message, "Shadowed:")
	if reported.Message != "" && (q.call != nil || !aboutOverlap) {
		q.note("%s: %s", target.ID, reported.Message)
	}
	if q.call == nil {
		q.checkOverlaps(target)
	}
}

// checkOverlaps finds the destinations that take a target's calls in this pod.
func (q *inquiry) checkOverlaps(target *config.Target) {
	if owner := q.table.ShadowedBy(target, config.EveryPolicy); owner != nil {
		q.note("%s takes calls that %s names too", owner.ID, target.ID)
	}
	tunnel := q.table.TunnelledBy(target, config.EveryPolicy)
	switch {
	case tunnel == nil:
	case target.TakesEveryPath():
		q.note("%s has tls: Tunnel on a host of %s, so only new connections are paced there", tunnel.ID, target.ID)
	default:
		q.problem(target.Policy.Name, reasonTunnelled, fmt.Sprintf(
			"%s has tls: Tunnel on a host of %s, whose paths and limits therefore do not apply; remove the tunnel or the paths: %s",
			tunnel.ID, target.ID, q.edit(tunnel.Policy.Name)))
	}
}

// checkEvidence raises a doubt for each destination that has seen no call from the pod's workload.
func (q *inquiry) checkEvidence() {
	if q.isTemplate() {
		q.note("a pod gets its sidecar from the webhook as it is created; to test that: kubectl pacer check -n %s", q.Namespace)
		return
	}
	if q.pod.Status.Phase == corev1.PodPending {
		q.podInDoubt = true
		q.doubt("", reasonNotStarted, "the pod has not started yet")
		return
	}
	for _, d := range q.Destinations {
		reported := status.Of(q.stored[d.Policy], d.Name)
		switch {
		case d.Called:
		case len(reported.CalledBy) >= v1alpha1.MaxWorkloads && !slices.Contains(reported.NoCallsFrom, q.asListed(d.Policy, q.Workload)):
			q.doubt(d.Policy, v1alpha1.ReasonNoCalls, fmt.Sprintf(
				"destination %s lists only the first %d workloads that call it, and %s is not among them", d.Name, v1alpha1.MaxWorkloads, q.Workload))
		default:
			q.doubt(d.Policy, v1alpha1.ReasonNoCalls, fmt.Sprintf(
				"destination %s has seen no call from %s. If there should have been one, check the destination's hosts and paths.", d.Name, q.Workload))
		}
	}
}
