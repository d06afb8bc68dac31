package explain

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

// Subject is a workload to explain.
type Subject struct {
	Kind, Name string
	Pods       []corev1.Pod
	// Next is the pod that the workload's template would make, before admission. It has no name.
	Next *corev1.Pod
}

// WorkloadExplanation is the answer for a workload. Its JSON form is the output of `explain KIND/NAME -o json`.
type WorkloadExplanation struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	// Paced is set if every group is paced, and so is the template if it is given.
	Paced bool `json:"paced"`
	// Groups has the pods that run, newest first. If none does, it has the last one that ended.
	Groups []Group `json:"groups"`
	// Template is about the next pod. It is given if no pod runs, or if it has a problem that no pod shows.
	Template *Explanation `json:"template,omitempty"`
	Notes    []string     `json:"notes,omitempty"`
}

// Group is some pods with the same answer, which is given for the first of them.
type Group struct {
	Pods []string `json:"pods"`
	Explanation
}

// Workload explains each pod of a workload as Pod does, and puts those with the same answer together.
func Workload(now time.Time, subject Subject, policies []v1alpha1.RateLimitPolicy, address *url.URL) WorkloadExplanation {
	w := WorkloadExplanation{Namespace: subject.Next.Namespace, Kind: subject.Kind, Name: subject.Name, Groups: []Group{}}
	known := compilePolicies(policies)
	groupOf := map[string]int{}
	for _, pod := range podsThatMatter(subject.Pods) {
		answer := newInquiry(&pod, known, address).answer(now)
		key := answer.withoutName()
		if _, found := groupOf[key]; !found {
			groupOf[key] = len(w.Groups)
			w.Groups = append(w.Groups, Group{Explanation: answer})
		}
		group := &w.Groups[groupOf[key]]
		group.Pods = append(group.Pods, pod.Name)
	}

	next := subject.Next.DeepCopy()
	next.CreationTimestamp = metav1.NewTime(now)
	template := newInquiry(next, known, address).answer(now)
	if w.running() == 0 || slices.ContainsFunc(template.Problems, w.noPodHas) {
		w.Template = &template
	}
	w.Paced = !slices.ContainsFunc(w.Groups, func(g Group) bool { return !g.Paced }) && (w.Template == nil || w.Template.Paced)
	return w
}

// podsThatMatter returns the pods that run, newest first, or else the newest that has ended.
func podsThatMatter(pods []corev1.Pod) []corev1.Pod {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	running := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return podinfo.Finished(&pod) })
	if len(running) == 0 && len(pods) > 0 {
		return pods[:1]
	}
	return running
}

// withoutName is the same for two pods whose answers differ only in the pod's name.
func (e Explanation) withoutName() string {
	text, _ := json.Marshal(e) // It holds only strings, numbers and booleans.
	return strings.ReplaceAll(string(text), e.Pod, "")
}

func (w WorkloadExplanation) noPodHas(problem Problem) bool {
	return !slices.ContainsFunc(w.Groups, func(g Group) bool {
		return slices.ContainsFunc(g.Problems, func(p Problem) bool { return p.Reason == problem.Reason })
	})
}

func (w WorkloadExplanation) running() int {
	count := 0
	for _, group := range w.Groups {
		if group.Ending == "" {
			count += len(group.Pods)
		}
	}
	return count
}

func (w WorkloadExplanation) headline() string {
	subject := fmt.Sprintf("%s %s/%s", w.Kind, w.Namespace, w.Name)
	if w.running() == 0 {
		return subject + " has no running pod."
	}
	var paced, unconfirmed, unpaced int
	for _, group := range w.Groups {
		switch {
		case group.Paced:
			paced += len(group.Pods)
		case len(group.Problems) == 0:
			unconfirmed += len(group.Pods)
		default:
			unpaced += len(group.Pods)
		}
	}
	parts := []string{fmt.Sprint(paced, " paced"), fmt.Sprint(unconfirmed, " not confirmed"), fmt.Sprint(unpaced, " not paced")}
	parts = slices.DeleteFunc(parts, func(part string) bool { return strings.HasPrefix(part, "0 ") })
	return fmt.Sprintf("%s has %s: %s.", subject, words.Count(w.running(), "pod", "pods"), strings.Join(parts, ", "))
}

func (w WorkloadExplanation) String() string {
	lines := []string{w.headline()}
	for _, group := range w.Groups {
		title := words.Count(len(group.Pods), "pod", "pods") + ": " + words.List(group.Pods, shownNames)
		if group.Ending != "" {
			title = "The last pod"
		}
		lines = append(lines, "", "== "+title)
		lines = append(lines, group.lines()...)
	}
	if w.Template != nil {
		lines = append(lines, "", "== The template")
		lines = append(lines, w.Template.lines()...)
	}
	return words.Lines(append(lines, noteLines(w.Notes)...))
}
