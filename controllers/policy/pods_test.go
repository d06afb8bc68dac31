package policy

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/hub"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
)

func inspecting() *config.Policy {
	return &config.Policy{Name: "p", Destinations: []config.Destination{{Name: "d", TLS: config.Inspect}}}
}

// jobPod returns an injected pod of a Job, created some seconds after now.
func jobPod(job string, seconds time.Duration, image string, fallbacks ...fleet.TLSFallback) hub.Pod {
	pod := hub.Pod{Policy: fleet.PolicyID{Namespace: "shop"}, Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: job + "-x", Namespace: "shop", CreationTimestamp: metav1.NewTime(now.Add(seconds * time.Second)),
			OwnerReferences: []metav1.OwnerReference{{Kind: "Job", Name: job, Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			InitContainers: []corev1.Container{{Name: podinfo.SidecarName, RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}},
			Containers:     []corev1.Container{{Name: "app", Image: image}},
		},
	}}
	for _, fallback := range fallbacks {
		fallback.Destination, fallback.Container = "p/d", "app"
		if fallback.Host == "" {
			fallback.Host = "api.example.com"
		}
		pod.TLSFallbacks = append(pod.TLSFallbacks, fallback)
	}
	return pod
}

func TestWhatASidecarReportsComesWithItsCure(t *testing.T) {
	tunnelled := func(fallbacks ...fleet.TLSFallback) hub.Pod { return jobPod("j", 0, "app:1", fallbacks...) }
	uncaptured := func(cause fleet.CaptureCause) hub.Pod {
		pod := tunnelled()
		pod.CaptureFailures = []fleet.CaptureFailure{{Host: "api.example.com", Port: 443, Cause: cause}}
		return pod
	}
	twoSDKs := tunnelled(fleet.TLSFallback{TrustFiles: []string{"/b.crt"}}, fleet.TLSFallback{TrustFiles: []string{"/b.crt", "/c.crt"}})
	twoSDKs.Annotations = map[string]string{podinfo.TrustFilesAnnotation: "/a.crt"}
	old := tunnelled()
	old.MissingFeature = "responses"
	for _, c := range []struct {
		pod          hub.Pod
		reason, says string
	}{
		{tunnelled(fleet.TLSFallback{}), v1alpha1.ReasonTLSRefused, "api.example.com from container app"},
		{tunnelled(fleet.TLSFallback{Remembered: true}), v1alpha1.ReasonTLSRefused, "an earlier pod"},
		{tunnelled(fleet.TLSFallback{ClientCertificate: true}), v1alpha1.ReasonTLSRefused, "Set tls: Tunnel"},
		{tunnelled(fleet.TLSFallback{UnknownRoot: true}), v1alpha1.ReasonTLSRefused, "Add its root"},
		{tunnelled(fleet.TLSFallback{JavaWithoutCA: true}), v1alpha1.ReasonTLSRefused, "JAVA_TOOL_OPTIONS"},
		{twoSDKs, v1alpha1.ReasonTLSRefused, `egress-pacer.io/trust-files: "/a.crt,/b.crt,/c.crt"`},
		{uncaptured(fleet.PortInUse), v1alpha1.ReasonPortInUse, "api.example.com:443"},
		{uncaptured(fleet.OwnProxy), v1alpha1.ReasonNotCaptured, "name that proxy"},
		{uncaptured("OfALaterRelease"), v1alpha1.ReasonNotCaptured, "its log"},
		{old, v1alpha1.ReasonNeedsRestart, "ignores the policy's responses; restart it"},
	} {
		var status v1alpha1.RateLimitPolicyStatus
		describePods(now, &status, inspecting(), now, []hub.Pod{c.pod}, "")
		got := status.UnpacedPods
		if status.Pods != "0/1" || got[0].Reason != c.reason || !strings.Contains(got[0].Message, c.says) || !podinfo.FromSidecar(got[0]) {
			t.Errorf("got %s and %+v, want %s and %q", status.Pods, got, c.reason, c.says)
		}
	}
}

func TestWhichFallbacksAreRemembered(t *testing.T) {
	for name, c := range map[string]struct {
		fallback fleet.TLSFallback
		want     int
	}{
		"a refusal":                 {fleet.TLSFallback{}, 1},
		"a known SDK":               {fleet.TLSFallback{TrustFiles: []string{"/ca.crt"}}, 1},
		"one that was handed down":  {fleet.TLSFallback{Remembered: true}, 0},
		"the API's own certificate": {fleet.TLSFallback{UnknownRoot: true}, 1},
		"a client certificate":      {fleet.TLSFallback{ClientCertificate: true}, 1},
		"a Java that is foreseen":   {fleet.TLSFallback{JavaWithoutCA: true}, 0},
		"a host that is no name":    {fleet.TLSFallback{Host: "$(HOME)"}, 0},
	} {
		var status v1alpha1.RateLimitPolicyStatus
		added := rememberRefusals(now, &status, inspecting(), []hub.Pod{jobPod("j", 0, "app:1", c.fallback)})
		if len(added) != c.want || len(status.TLSRefusals) != c.want {
			t.Errorf("%s: added %+v", name, added)
		}
	}
}

func TestHowLongARefusalLasts(t *testing.T) {
	first := jobPod("j", 0, "app:1", fleet.TLSFallback{})
	annotated := jobPod("j", 10, "app:1")
	annotated.Annotations = map[string]string{podinfo.TrustFilesAnnotation: "/ca.crt"}
	resumed := func(after time.Duration) func(*config.Policy) {
		return func(p *config.Policy) { p.Resumed = now.Add(after).Format(time.RFC3339Nano) }
	}
	for name, c := range map[string]struct {
		pods []hub.Pod
		edit func(*config.Policy)
		kept bool
	}{
		"its pod still runs":           {pods: []hub.Pod{first}, kept: true},
		"every pod is gone":            {kept: true},
		"a second pod refuses too":     {pods: []hub.Pod{jobPod("j", 10, "app:1", fleet.TLSFallback{})}, kept: true},
		"an older pod has other code":  {pods: []hub.Pod{jobPod("j", -10, "app:0")}, kept: true},
		"another workload has changed": {pods: []hub.Pod{jobPod("other", 10, "app:2")}, kept: true},
		"a resume before its pod":      {edit: resumed(-time.Minute), kept: true},
		"a new image rolls out":        {pods: []hub.Pod{first, jobPod("j", 10, "app:2")}},
		"trust-files is added":         {pods: []hub.Pod{first, annotated}},
		"the policy asks for a tunnel": {edit: func(p *config.Policy) { p.Destinations[0].TLS = config.Tunnel }},
		"a resume":                     {pods: []hub.Pod{first}, edit: resumed(time.Minute)},
	} {
		var status v1alpha1.RateLimitPolicyStatus
		policy := inspecting()
		rememberRefusals(now, &status, policy, []hub.Pod{first})
		if c.edit != nil {
			c.edit(policy)
		}
		added := rememberRefusals(now.Add(time.Hour), &status, policy, c.pods)
		if len(added) > 0 || (len(status.TLSRefusals) == 1) != c.kept {
			t.Errorf("%s: added %d, and has %+v", name, len(added), status.TLSRefusals)
		}
	}
}

func TestTooManyRefusalsSettleOnTheNewest(t *testing.T) {
	var pods []hub.Pod
	for i := range time.Duration(v1alpha1.MaxTLSRefusals + 5) {
		pods = append(pods, jobPod("j"+i.String(), i, "app:1", fleet.TLSFallback{}))
	}
	var status v1alpha1.RateLimitPolicyStatus
	rememberRefusals(now, &status, inspecting(), pods)
	added := rememberRefusals(now, &status, inspecting(), pods)
	if got := status.TLSRefusals; len(added) > 0 || len(got) != v1alpha1.MaxTLSRefusals || got[0].Workload != podinfo.Workload(pods[len(pods)-1].Pod) {
		t.Errorf("added %d again, and has %d, starting with %+v", len(added), len(got), got[0])
	}
}

func TestEachDestinationNeedsEvidenceFromEachWorkload(t *testing.T) {
	status := v1alpha1.RateLimitPolicyStatus{Destinations: []v1alpha1.DestinationStatus{{Name: "busy"}, {Name: "quiet"}}}
	check := func(evidence callers, pods []hub.Pod, want ...[]string) {
		t.Helper()
		evidence.add(pods)
		evidence.describe(&status, pods)
		busy, quiet := status.Destinations[0], status.Destinations[1]
		if diff := cmp.Diff(want, [][]string{busy.CalledBy, busy.NoCallsFrom, quiet.CalledBy, quiet.NoCallsFrom}); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
	calling, replica, idle := jobPod("a", 0, "app"), jobPod("a", 1, "app"), jobPod("b", 0, "app")
	calling.CalledDestinations = []string{"busy"}
	a, b := []string{"Job/a"}, []string{"Job/b"}
	check(callers{}, []hub.Pod{calling, replica, idle}, a, b, nil, slices.Concat(a, b))

	// A new leader knows only what status holds, and the pod that called is gone.
	evidence := storedCallers(&status)
	check(evidence, []hub.Pod{replica}, a, nil, nil, a)
	check(evidence, nil, nil, nil, nil, nil)
	check(evidence, []hub.Pod{replica}, nil, a, nil, a)
}
