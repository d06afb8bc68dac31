package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

// shownNames is how many of a destination's hosts or paths are printed.
const shownNames = 4

// headline gives the answer in a sentence or two.
func (e Explanation) headline() string {
	if e.isTemplate() {
		return e.futureAnswer()
	}
	pod := e.Namespace + "/" + e.Pod
	if e.Ending != "" {
		return fmt.Sprintf("Pod %s %s. %s", pod, e.Ending, e.pastAnswer())
	}
	subject := "Pod " + pod
	if e.Host != "" {
		subject = fmt.Sprintf("This call from pod %s to %s", pod, e.Host)
	}
	switch {
	case slices.ContainsFunc(e.Problems, portRefused):
		return subject + " is refused."
	case len(e.Problems) > 0:
		return subject + " is not paced."
	case !e.Paced:
		return subject + " is set up for pacing, but the manager cannot confirm it."
	case slices.ContainsFunc(e.Destinations, notCalled):
		return fmt.Sprintf("%s is paced for some destinations, but the others have seen no call from %s.", subject, e.Workload)
	default:
		return subject + " is paced."
	}
}

// futureAnswer is the answer for a template.
func (e Explanation) futureAnswer() string {
	subject := "A new pod"
	if e.Host != "" {
		subject = "This call from a new pod to " + e.Host
	}
	switch {
	case slices.ContainsFunc(e.Problems, portRefused):
		return subject + " would be refused."
	case len(e.Problems) > 0:
		return subject + " would not be paced."
	case e.Paced:
		return fmt.Sprintf("%s would be set up for pacing, and earlier calls from %s were paced.", subject, e.Workload)
	default:
		return subject + " would be set up for pacing."
	}
}

func portRefused(p Problem) bool { return p.Reason == reasonPortRefused }

// pastAnswer is the answer for a pod that has ended. Evidence is kept for its workload, not for it alone.
func (e Explanation) pastAnswer() string {
	calls := "calls"
	if e.Host != "" {
		calls += " to " + e.Host
	}
	switch {
	case len(e.Problems) > 0:
		return fmt.Sprintf("Its %s were not paced, or not throughout.", calls)
	case !e.Paced:
		return fmt.Sprintf("No %s from %s were seen.", calls, e.Workload)
	case slices.ContainsFunc(e.Destinations, notCalled):
		return fmt.Sprintf("The calls of %s were paced for some destinations, but the others saw none.", e.Workload)
	default:
		return fmt.Sprintf("The %s from %s were paced.", calls, e.Workload)
	}
}

func (e Explanation) String() string { return words.Lines(e.lines()) }

func (e Explanation) lines() []string {
	lines := []string{e.headline()}
	if len(e.Destinations) > 0 {
		lines = append(lines, "")
	}
	for _, d := range e.Destinations {
		lines = append(lines, "  "+d.describe())
		lines = append(lines, d.describeCharges()...)
	}
	for _, p := range e.Problems {
		lines = append(lines, paragraph(p.Reason, p.Message)...)
	}
	for _, doubt := range e.Doubts {
		label := doubt.Reason
		if doubt.Policy != "" {
			label += " (policy " + doubt.Policy + ")"
		}
		lines = append(lines, paragraph(label, doubt.Message)...)
	}
	return append(lines, noteLines(e.Notes)...)
}

func noteLines(notes []string) []string {
	var lines []string
	for _, note := range notes {
		lines = append(lines, paragraph("Note", note)...)
	}
	return lines
}

// paragraph puts the command that a cure ends in on a line of its own, where it is easier to copy.
func paragraph(label, message string) []string {
	cause, command, found := strings.Cut(message, ": kubectl ")
	if !found {
		return []string{"", label + ": " + message}
	}
	return []string{"", label + ": " + cause + ":", "  kubectl " + command}
}

func (d Destination) describe() string {
	text := fmt.Sprintf("policy %s, destination %s: %s", d.Policy, d.Name, words.List(d.Hosts, shownNames))
	if len(d.Paths) > 0 {
		text += " under " + words.List(d.Paths, shownNames)
	}
	if d.State == "" {
		return text
	}
	text += " (" + string(d.State)
	if d.Queued > 0 {
		text += fmt.Sprintf(", %d queued", d.Queued)
	}
	if d.RetryIn != "" {
		text += ", the API's wait ends in " + d.RetryIn
	}
	return text + ")"
}
