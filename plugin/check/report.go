package check

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

// Outcome is how a check ended.
type Outcome string

// The outcomes, from best to worst.
const (
	// OK rests on evidence that the part works.
	OK Outcome = "OK"
	// Warning is for a part that works, but needs attention.
	Warning Outcome = "Warning"
	// Unknown is for a part that could not be checked.
	Unknown Outcome = "Unknown"
	// Failed rests on evidence that the part is broken.
	Failed Outcome = "Failed"
)

var bestToWorst = []Outcome{OK, Warning, Unknown, Failed}

// shownNames is how many names a message lists.
const shownNames = 3

// Report is the answer for one cluster. Its JSON form is the output of `check -o json`.
type Report struct {
	// Outcome is the worst of the results'.
	Outcome Outcome  `json:"outcome"`
	Results []Result `json:"results"`
}

// Result is one finding of one check.
type Result struct {
	// Installation is the managers' namespace and name. It is empty for a check of the whole cluster.
	Installation string  `json:"installation,omitempty"`
	Check        string  `json:"check"`
	Outcome      Outcome `json:"outcome"`
	Message      string  `json:"message"`
	// Cure says what to do, and Command does it or shows more.
	Cure    string `json:"cure,omitempty"`
	Command string `json:"command,omitempty"`
}

func result(outcome Outcome, format string, args ...any) Result {
	return Result{Outcome: outcome, Message: fmt.Sprintf(format, args...)}
}

func (r Result) cure(cure, command string) Result {
	r.Cure, r.Command = cure, command
	return r
}

// unreadable is the result of a check whose request failed. right is what the request needs, as in "list nodes".
func unreadable(err error, right string) Result {
	if apierrors.IsForbidden(err) {
		return lacking(right)
	}
	return result(Unknown, "Could not check: the request to %s failed: %v", right, err)
}

func lacking(right string) Result {
	return result(Unknown, "Could not check: this needs the right to %s.", right)
}

// named marks results as those of one check.
func named(check string, results ...Result) []Result {
	for i := range results {
		results[i].Check = check
	}
	return results
}

func newReport(results []Result) Report {
	worst := slices.MaxFunc(results, func(a, b Result) int {
		return slices.Index(bestToWorst, a.Outcome) - slices.Index(bestToWorst, b.Outcome)
	})
	return Report{Outcome: worst.Outcome, Results: results}
}

func (r Report) String() string {
	const row = "  %-8s %-12s %s"
	lines := []string{"Cluster"}
	installation := ""
	for _, result := range r.Results {
		if result.Installation != installation {
			installation = result.Installation
			lines = append(lines, "", "Installation "+installation)
		}
		lines = append(lines, fmt.Sprintf(row, result.Outcome, result.Check, result.Message))
		if result.Cure != "" {
			lines = append(lines, fmt.Sprintf(row, "", "", result.Cure))
		}
		if result.Command != "" {
			lines = append(lines, fmt.Sprintf(row, "", "", "  "+result.Command))
		}
	}
	return words.Lines(append(lines, "", r.summary()))
}

func (r Report) summary() string {
	if r.Outcome == OK {
		return "Every check passed."
	}
	counts := map[Outcome]int{}
	for _, result := range r.Results {
		counts[result.Outcome]++
	}
	return fmt.Sprintf("%d failed, %d could not be checked, %d passed with a warning and %d passed.",
		counts[Failed], counts[Unknown], counts[Warning], counts[OK])
}

func some(names []string) string { return words.List(names, shownNames) }
