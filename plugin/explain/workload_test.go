package explain_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/plugin/explain"
)

// replica returns a copy of a pod that was made at some second.
func replica(pod *corev1.Pod, name string, second int64, phase corev1.PodPhase) corev1.Pod {
	pod = pod.DeepCopy()
	pod.Name, pod.CreationTimestamp, pod.Status.Phase = name, metav1.Unix(second, 0), phase
	return *pod
}

func TestWorkload(t *testing.T) {
	const running, failed = corev1.PodRunning, corev1.PodFailed
	for _, c := range []struct {
		name, url string
		// change may edit w.plain, which is the template. It returns the pods.
		change func(w *fixture) []corev1.Pod
		paced  bool
		says   []string
		omits  string
	}{
		{
			name: "alike, beside an evicted pod", paced: true, omits: "The template", says: []string{"has 2 pods: 2 paced.", "== 2 pods: web-1, web-0\n"},
			change: func(w *fixture) []corev1.Pod {
				return []corev1.Pod{replica(w.pod, "web-0", 1, running), replica(w.pod, "web-1", 2, running), replica(w.plain, "web-2", 3, failed)}
			},
		},
		{
			name: "in mid-rollout", says: []string{"has 4 pods: 1 paced, 1 not confirmed, 2 not paced.", "== 2 pods: web-1, web-0\n", "NotInjected"},
			change: func(w *fixture) []corev1.Pod {
				return []corev1.Pod{
					replica(w.plain, "web-0", 1, running), replica(w.plain, "web-1", 2, running),
					replica(w.pod, "web-2", 3, running), replica(w.pod, "web-3", 4, corev1.PodPending),
				}
			},
		},
		{
			name: "the next pod would lose its sidecar", says: []string{"1 pod: 1 paced.", "A new pod would not be paced.", "OptedOut"},
			change: func(w *fixture) []corev1.Pod {
				w.plain.Annotations[podinfo.InjectAnnotation] = "false"
				return []corev1.Pod{replica(w.pod, "web-0", 1, running)}
			},
		},
		{
			name: "only ended pods", paced: true, omits: "web-0", says: []string{"has no running pod.", "Pod shop/web-1 has failed", "earlier calls"},
			change: func(w *fixture) []corev1.Pod {
				return []corev1.Pod{replica(w.plain, "web-0", 1, failed), replica(w.pod, "web-1", 2, failed)}
			},
		},
		{
			name: "never run", omits: "NotInjected", says: []string{"A new pod would be set up for pacing.", "kubectl pacer check -n shop"},
			change: func(w *fixture) []corev1.Pod { w.policy.Status.Destinations = nil; return nil },
		},
		{
			name: "a template that is not selected", omits: "restart", says: []string{"would not be paced", "this one has app=api"},
			change: func(w *fixture) []corev1.Pod { w.plain.Labels["app"] = "api"; return nil },
		},
		{
			name: "a port that the next pod could not call", url: "http://api.github.com/repos", says: []string{"would be refused"},
			change: func(w *fixture) []corev1.Pod { byName(w); return nil },
		},
		{
			name: "a remembered refusal", says: []string{"TLSRefused"},
			change: func(w *fixture) []corev1.Pod { remembered(w); return nil },
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newFixture(t)
			subject := explain.Subject{Kind: "StatefulSet", Name: "web", Pods: c.change(w), Next: w.plain}
			subject.Next.Name = ""
			var address *url.URL
			if c.url != "" {
				address, _ = url.Parse(c.url)
			}
			got := explain.Workload(time.Now(), subject, []v1alpha1.RateLimitPolicy{*w.policy}, address)
			text := got.String()
			if got.Paced != c.paced || c.omits != "" && strings.Contains(text, c.omits) {
				t.Errorf("want paced %t and no %q, got %t:\n%s", c.paced, c.omits, got.Paced, text)
			}
			for _, words := range c.says {
				if !strings.Contains(text, words) {
					t.Errorf("want %q in:\n%s", words, text)
				}
			}
		})
	}
}
