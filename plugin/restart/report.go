package restart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

// Result is what became of one workload.
type Result string

const (
	// Restarted means that its new pods are available and have the sidecar.
	Restarted Result = "Restarted"
	// WouldRestart stands for Restarted in a dry run.
	WouldRestart Result = "WouldRestart"
	// Updated means that another rollout gave its pods the sidecar meanwhile.
	Updated Result = "Updated"
	// Ignored means that it is meant to stay as it is, such as one that opts out.
	Ignored Result = "Ignored"
	// Skipped means that it needs new pods, but could not or should not be restarted.
	Skipped Result = "Skipped"
	// Failed means that its rollout went wrong, that it did not settle, or that its present sidecar does not run.
	Failed Result = "Failed"
	// NotStarted means that it was spared because something else had failed.
	NotStarted Result = "NotStarted"
)

// shortfalls are the results that leave work undone, the most telling first.
var shortfalls = []Result{Failed, NotStarted, Skipped}

// Item is one workload that was not up to date.
type Item struct {
	Namespace string `json:"namespace"`
	// Workload is a kind and a name, as in Deployment/web.
	Workload string `json:"workload"`
	// Pods counts its pods that needed to be replaced, and Reason says why.
	Pods   int    `json:"pods"`
	Reason string `json:"reason,omitempty"`
	Result Result `json:"result"`
	// Message explains the result, and says what to do.
	Message string `json:"message,omitempty"`
}

func (i Item) ended(result Result, message string) Item {
	i.Result = result
	i.Message = message
	return i
}

func (i Item) name(withNamespace bool) string {
	if withNamespace {
		return i.Namespace + "/" + i.Workload
	}
	return i.Workload
}

// Report is the output of restart.
type Report struct {
	// Namespace is empty for a cluster policy.
	Namespace string `json:"namespace"`
	Policy    string `json:"policy"`
	DryRun    bool   `json:"dryRun"`
	// Version is that of the sidecar that new pods get.
	Version string `json:"sidecarVersion,omitempty"`
	// UpToDate counts the workloads that needed nothing, and are not among the items.
	UpToDate int    `json:"upToDate"`
	Items    []Item `json:"items"`
}

func (r *Report) add(item Item) { r.Items = append(r.Items, item) }

func (r *Report) nameOf(item Item) string { return item.name(r.Namespace == "") }

// Err returns an error if any workload still needs a restart that this command will not give it.
func (r *Report) Err() error {
	var undone []Item
	for _, result := range shortfalls {
		undone = append(undone, r.having(result)...)
	}
	if len(undone) == 0 {
		return nil
	}
	first := undone[0]
	return fmt.Errorf("%s could not be restarted; %s: %s", workloads(len(undone)), r.nameOf(first), words.Plain(first.Message))
}

func (r *Report) having(result Result) []Item {
	return slices.DeleteFunc(slices.Clone(r.Items), func(item Item) bool { return item.Result != result })
}

// String has a row for each item, then their messages, and then a summary.
func (r *Report) String() string {
	if len(r.Items) == 0 {
		return r.summary()
	}
	var rows, messages strings.Builder
	table := tabwriter.NewWriter(&rows, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "WORKLOAD\tPODS\tRESULT\tREASON")
	for _, item := range r.Items {
		name := words.Plain(r.nameOf(item))
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", name, item.Pods, item.Result, words.Plain(cmp.Or(item.Reason, "-")))
		if item.Message != "" {
			fmt.Fprintf(&messages, "%s: %s\n", name, words.Plain(item.Message))
		}
	}
	_ = table.Flush()
	return rows.String() + "\n" + messages.String() + r.summary()
}

func (r *Report) summary() string {
	switch {
	case len(r.Items) == 0 && r.UpToDate == 0:
		return "Nothing to restart: the policy selects no running pod.\n"
	case len(r.Items) == 0:
		return fmt.Sprintf("Nothing to restart: %s already up to date.\n", workloads(r.UpToDate))
	case r.DryRun:
		return fmt.Sprintf("%s would be restarted (dry run); %d already up to date.\n", workloads(len(r.having(WouldRestart))), r.UpToDate)
	default:
		return fmt.Sprintf("%s restarted; %d already up to date.\n", workloads(len(r.having(Restarted))), r.UpToDate)
	}
}

func workloads(count int) string { return words.Count(count, "workload", "workloads") }
