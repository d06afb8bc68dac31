package status

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/internal/rates"
	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

// allWorkloads stands in the rows that sum a priority.
const allWorkloads = "(all)"

// Spending is one destination in the output of `top -o json`.
type Spending struct {
	// Namespace is empty for a cluster policy.
	Namespace   string             `json:"namespace"`
	Policy      string             `json:"policy"`
	Destination string             `json:"destination"`
	Spenders    []v1alpha1.Spender `json:"spenders"`
	ByPriority  []v1alpha1.Spender `json:"byPriority"`
}

// TopList is the output of `top -o json`.
type TopList struct {
	Items []Spending `json:"items"`
}

// NewTopList gives the spending of each destination that has had a call.
func NewTopList(policies []v1alpha1.RateLimitPolicy) TopList {
	list := TopList{Items: []Spending{}}
	for _, p := range sorted(policies) {
		for _, d := range p.Status.Destinations {
			if len(d.Spenders) > 0 {
				list.Items = append(list.Items, Spending{p.Namespace, compile.Name(&p), d.Name, d.Spenders, d.ByPriority})
			}
		}
	}
	return list
}

// Top has a row for each of a destination's largest spenders, and then one for each priority if
// that says more.
func (v View) Top(_ time.Time, policies []v1alpha1.RateLimitPolicy) string {
	items := NewTopList(policies).Items
	if len(items) == 0 {
		return "No calls have been counted yet.\n"
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	v.row(table, "NAMESPACE", "POLICY", "DESTINATION", "WORKLOAD", "PRIORITY", "SHARE", "RATE", "WAIT", "CALLS", "TOKENS", "429S")
	for _, item := range items {
		spenders := item.Spenders
		if len(item.Spenders) > len(item.ByPriority) {
			spenders = slices.Concat(spenders, item.ByPriority)
		}
		for _, s := range spenders {
			share, rate, wait := recentFigures(s)
			v.row(table, cmp.Or(item.Namespace, none), item.Policy, item.Destination,
				cmp.Or(words.Plain(s.Workload), allWorkloads), words.Plain(string(s.Priority)), share, rate, wait,
				strconv.FormatInt(s.Calls, 10), strconv.FormatInt(s.Tokens, 10), strconv.FormatInt(s.Throttled, 10))
		}
	}
	_ = table.Flush()
	return text.String()
}

func recentFigures(s v1alpha1.Spender) (share, rate, wait string) {
	if s.SharePercent == nil || s.MeanWait == nil {
		return none, none, none
	}
	return fmt.Sprintf("%d%%", *s.SharePercent), rates.Measured(s.CallsPerSecond.Float()), words.Duration(s.MeanWait.Duration)
}
