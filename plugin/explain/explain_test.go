package explain_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/controllers/inject"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/plugin/explain"
)

const stored = `
metadata: {name: github}
spec:
  podSelector: {matchLabels: {app: web}}
  destinations:
  - {name: repos, hosts: [api.github.com], paths: [/repos], capture: ProxyEnv}
  - {name: sites, hosts: ["*.example.com"], capture: ProxyEnv}
status:
  conditions: [{type: Ready, status: "True"}]
  destinations:
  - {name: repos, calledBy: [StatefulSet/web], state: CoolingDown, queued: 4, retryAt: "2027-01-15T12:00:30Z"}
  - {name: sites, calledBy: [StatefulSet/web]}
`

// fixture is a policy, and a pod that got its sidecar under it.
type fixture struct {
	policy *v1alpha1.RateLimitPolicy
	pod    *corev1.Pod
	// plain is the pod as it was before injection.
	plain *corev1.Pod
}

func newFixture(t *testing.T) *fixture {
	w := &fixture{plain: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: "web-0", Namespace: "shop", Labels: map[string]string{"app": "web"},
			Annotations:     map[string]string{"egress-pacer.io/no-proxy": "direct.example.com"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "web", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}}
	if err := yaml.UnmarshalStrict([]byte(stored), &w.policy); err != nil {
		t.Fatal(err)
	}
	w.inject()
	return w
}

func (w *fixture) inject() {
	policies := compile.Policies([]v1alpha1.RateLimitPolicy{*w.policy}).Policies
	w.pod, _ = inject.Pod(w.plain, inject.Namespace{Policies: policies}, inject.Options{Image: "pacer", ManagerCA: func() string { return "" }})
}

// byName leaves the policy with one destination, captured by its host name.
func byName(w *fixture) {
	w.policy.Spec.Destinations = w.policy.Spec.Destinations[:1]
	w.policy.Spec.Destinations[0].Capture = "HostAliases"
	w.inject()
}

func silentSites(w *fixture) { w.policy.Status.Destinations[1].CalledBy = []string{"Deployment/other"} }

// withStatus makes some changes, and then gives the pod a status.
func withStatus(status string, changes ...func(*fixture)) func(*fixture) {
	return func(w *fixture) {
		for _, change := range changes {
			change(w)
		}
		if err := yaml.UnmarshalStrict([]byte(status), &w.pod.Status); err != nil {
			panic(err)
		}
	}
}

func remembered(w *fixture) {
	w.policy.Status.TLSRefusals = []v1alpha1.TLSRefusal{{Workload: "StatefulSet/web", Image: "app", Host: "api.github.com", Message: "it refused"}}
}

func tunnelled(w *fixture) {
	w.policy.Spec.Destinations[1].Hosts = []v1alpha1.Host{"api.github.com"}
	w.policy.Spec.Destinations[1].TLS = "Tunnel"
}

func reported(reason, message string) func(*fixture) {
	return func(w *fixture) {
		w.policy.Status.UnpacedPods = []v1alpha1.UnpacedPod{{Name: "web-0", Reason: reason, Message: message}}
	}
}

func TestPod(t *testing.T) {
	for _, c := range []struct {
		name, url string
		change    func(*fixture)
		// reason is empty for a pod with no problem.
		reason, says string
		// unconfirmed is set for a pod that has no problem, and no evidence of being paced either.
		unconfirmed bool
	}{
		{name: "paced", says: "policy github, destination sites: *.example.com"},
		{name: "a slow call", url: "https://API.github.com/repos/a?key=s3cret", says: "CoolingDown, 4 queued, the API's wait ends in 30s"},
		{name: "other path", url: "https://api.github.com/s3cret", reason: "PathNotListed", says: "only for the paths /repos"},
		{name: "other host", url: "https://me:s3cret@slack.com", reason: "HostNotListed", says: "kubectl -n shop edit pacing github"},
		{name: "other port", url: "https://api.github.com:8443/repos", reason: "HostNotListed", says: "covers only 80 and 443"},
		{
			name: "listed with a port", url: "http://api.github.com/repos", reason: "HostNotListed", says: "github/repos lists it for port 443, not 80",
			change: func(w *fixture) { w.policy.Spec.Destinations[0].Hosts[0] += ":443" },
		},
		{name: "cluster name", url: "http://db.shop.svc", reason: "HostNotListed", says: "wildcard never covers"},
		{name: "bypassed", url: "https://direct.example.com", reason: "Bypassed", says: "NO_PROXY"},
		{name: "its own proxy", change: func(w *fixture) {
			app := &w.pod.Spec.Containers[0]
			app.Env = append(app.Env, corev1.EnvVar{Name: "HTTPS_PROXY", Value: "http://127.0.0.1:3128"})
		}, reason: "NotRouted", says: "skip-env"},
		{name: "an unrouted init container", change: func(w *fixture) {
			w.pod.Spec.InitContainers = append(w.pod.Spec.InitContainers, corev1.Container{Name: "agent"})
		}, says: "container agent has no way to the sidecar"},
		{name: "no policy", change: func(w *fixture) { w.policy = nil }, reason: "NoPolicy", says: "kubectl pacer probe"},
		{name: "older than the policy", change: func(w *fixture) { w.pod = w.plain }, reason: "NotInjected", says: "\n  kubectl -n shop rollout restart statefulset/web\n"},
		{name: "one of many to restart", change: func(w *fixture) { w.pod = w.plain }, reason: "NotInjected", says: "kubectl pacer restart -n shop "},
		{name: "relabelled", change: func(w *fixture) { w.pod.Labels = nil }, reason: "NotSelected", says: "add that to the pod's template, or widen podSelector:"},
		{
			name: "another value of the label", change: func(w *fixture) { w.pod.Labels["app"] = "api" },
			reason: "NotSelected", says: "but this one has app=api; widen podSelector:\n  kubectl -n shop edit pacing github",
		},
		{
			name: "older than the manager", change: func(w *fixture) {
				w.policy.Status.Sidecars = &v1alpha1.Sidecars{Version: "9.0.0"}
			},
			says: "older than the manager's 9.0.0; to update it, restart it:\n  kubectl pacer restart -n shop github",
		},
		{
			name: "never selected", url: "https://a.example.com", change: func(w *fixture) { w.pod = w.plain; w.pod.Labels = nil },
			reason: "NotSelected", says: "the label app=web",
		},
		{name: "observed", change: func(w *fixture) { w.policy.Spec.Mode = "Observe" }, reason: "Observe", says: `"mode":"Enforce"`},
		{name: "no manager", change: func(w *fixture) { w.policy.Status.Conditions = nil }, reason: "NotInForce", says: "manager"},
		{name: "cut off", change: reported("Unreachable", "no stream"), says: "cannot confirm it", unconfirmed: true},
		{name: "idle", change: reported("NoCalls", "none yet"), says: "NoCalls (policy github): none yet", unconfirmed: true},
		{name: "tunnelled", change: reported("TLSRefused", "refused"), reason: "TLSRefused", says: "refused"},
		{name: "a namesake was unpaced", change: reported("NotInjected", "restart"), says: "is paced"},
		{name: "a namesake needed a restart", change: reported("NeedsRestart", "restart"), says: "is paced"},
		{name: "the sidecar is back", change: reported("SidecarDown", "not running"), says: "is paced"},
		{name: "another host is tunnelled", url: "https://a.example.com", change: reported("TLSRefused", "b.example.com refused"), says: "Note: b.example.com"},
		{name: "a longer host is tunnelled", url: "https://a.example.com", change: reported("TLSRefused", "for beta.example.com was"), says: "Note: for beta"},
		{
			name: "this host is tunnelled", url: "https://a.example.com", change: reported("TLSRefused", "for a.example.com was"),
			reason: "TLSRefused", says: "for a.example.com",
		},
		{name: "one destination is silent", change: silentSites, says: "paced for some destinations, but the others have seen no call from StatefulSet/web"},
		{name: "a call to the silent one", url: "https://a.example.com", change: silentSites, unconfirmed: true, says: "sites has seen no call"},
		{name: "pending", change: withStatus("phase: Pending"), unconfirmed: true, says: "NotStarted: "},
		{name: "captured by name", url: "https://api.github.com/repos", change: byName, says: "is paced."},
		{name: "port 80 of a named host", url: "http://api.github.com/repos", change: byName, reason: "PortRefused", says: "add api.github.com:80 to hosts"},
		{name: "another port of a named host", url: "https://api.github.com:8443", change: byName, reason: "PortRefused", says: "is refused."},
		{name: "port 80 in a Job", url: "http://api.github.com/repos", unconfirmed: true, says: "no call from Job/web", change: func(w *fixture) {
			w.plain.OwnerReferences[0].APIVersion, w.plain.OwnerReferences[0].Kind = "batch/v1", "Job"
			byName(w)
		}},
		{name: "a proxied pod under the new default", url: "http://api.github.com/repos", says: "is paced.", change: func(w *fixture) {
			w.policy.Spec.Destinations[0].Capture = "HostAliases"
		}},
		{name: "a port in use", url: "https://api.github.com/repos", change: reported("PortInUse", "to api.github.com:443 go"), reason: "PortInUse"},
		{name: "another host's port is in use", url: "https://api.github.com/repos", change: reported("PortInUse", "to b.example:443 go"), says: "Note: to b"},
		{name: "an old sidecar", change: reported("NeedsRestart", podinfo.OldSidecar+" responses"), reason: "NeedsRestart", says: "responses"},
		{name: "a tunnel hides paths", change: tunnelled, reason: "Tunnelled", says: "github/sites has tls: Tunnel on a host of github/repos"},
		{name: "a call in that tunnel", url: "https://api.github.com/repos", change: tunnelled, says: "destination sites"},
		{name: "finished", change: withStatus("phase: Succeeded"), says: "has finished. The calls from StatefulSet/web were paced."},
		{
			name: "finished with no call", url: "https://a.example.com", change: withStatus("phase: Succeeded", silentSites),
			unconfirmed: true, says: "No calls to a.example.com from StatefulSet/web were seen.",
		},
		{
			name: "finished with no sidecar", change: withStatus("phase: Succeeded", func(w *fixture) { w.pod = w.plain }),
			reason: "NotInjected", says: "skips this namespace)\n",
		},
		{name: "evicted", change: withStatus("{phase: Failed, reason: Evicted, message: The node was low on memory.}"), says: "has failed (Evicted): The node was low on memory. "},
		{
			name: "failed on a refusal", reason: "TLSRefused", says: "has failed: container app exited with code 60 (Error).",
			change: withStatus(`{phase: Failed, containerStatuses: [{name: app, state: {terminated: {exitCode: 60, reason: Error}}}],
  initContainerStatuses: [{name: egress-pacer, state: {terminated: {exitCode: 137, reason: Error}}}]}`, remembered),
		},
		{
			name: "failed with its helper", reason: "SidecarDown", says: "its app never started",
			change: withStatus("{phase: Failed, initContainerStatuses: [{name: egress-pacer-trust-app, state: {terminated: {exitCode: 1}}}]}"),
		},
		{
			name: "finished after a crash of its sidecar", reason: "SidecarDown", says: "(OOMKilled) while the pod ran",
			change: withStatus("{phase: Succeeded, initContainerStatuses: [{name: egress-pacer, restartCount: 1, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]}"),
		},
		{
			name: "failed while its sidecar waited", reason: "SidecarDown", says: "never started (ImagePullBackOff)",
			change: withStatus("{phase: Failed, initContainerStatuses: [{name: egress-pacer, state: {waiting: {reason: ImagePullBackOff}}}]}"),
		},
		{
			name: "crashing sidecar", reason: "SidecarDown", says: "(OOMKilled)",
			change: func(w *fixture) {
				w.pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: podinfo.SidecarName, State: corev1.ContainerState{
					Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"},
				}}}
			},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newFixture(t)
			if c.change != nil {
				c.change(w)
			}
			var policies []v1alpha1.RateLimitPolicy
			if w.policy != nil {
				policies = append(policies, *w.policy)
			}
			var address *url.URL
			if c.url != "" {
				address, _ = url.Parse(c.url)
			}
			got := explain.Pod(time.Date(2027, 1, 15, 12, 0, 0, 0, time.UTC), w.pod, policies, address)
			var reasons string
			for _, problem := range got.Problems {
				reasons += problem.Reason
			}
			text := got.String()
			if got.Paced != (c.reason == "" && !c.unconfirmed) || reasons != c.reason || !strings.Contains(text, c.says) || strings.Contains(text, "s3cret") || strings.Contains(text, " label pod") {
				t.Errorf("want reason %q and the words %q, got:\n%s", c.reason, c.says, text)
			}
		})
	}
}

func TestATunnelThatHidesPathsIsToldOnce(t *testing.T) {
	w := newFixture(t)
	tunnelled(w)
	for i := range w.policy.Status.Destinations {
		w.policy.Status.Destinations[i].Message = "Tunnelled: in pods of this policy, github/sites has tls: Tunnel on a host of github/repos."
	}
	text := explain.Pod(time.Now(), w.pod, []v1alpha1.RateLimitPolicy{*w.policy}, nil).String()
	if strings.Count(text, "has tls: Tunnel on a host of") != 1 {
		t.Error(text)
	}
}
