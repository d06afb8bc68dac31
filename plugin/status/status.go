// Package status lays out what the manager reports about policies.
package status

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/internal/rates"
	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

const (
	barWidth = 10
	none     = "-"
	// unknownUse stands for the use of a limit that the calls cannot be set against.
	unknownUse = -1
	// defaultColour is the SGR code for a state with no colour of its own.
	defaultColour = "39"
)

// colours are SGR codes. Each has two digits, so every cell of the column is padded alike.
var colours = map[v1alpha1.State]string{
	v1alpha1.Flowing: "32", v1alpha1.Pacing: "36", v1alpha1.CoolingDown: "33", v1alpha1.Exhausted: "31", v1alpha1.Blocked: "31",
}

// View says how to lay policies out.
type View struct {
	// Namespaces adds a column for the namespace.
	Namespaces bool
	Colour     bool
}

// Item is one policy in the JSON form.
type Item struct {
	// Namespace is empty for a cluster policy.
	Namespace string                         `json:"namespace"`
	Name      string                         `json:"name"`
	Mode      string                         `json:"mode"`
	Status    v1alpha1.RateLimitPolicyStatus `json:"status"`
}

// List is the output of `status -o json`.
type List struct {
	Items []Item `json:"items"`
}

// NewList gives the policies' statuses in order of namespace and name.
func NewList(policies []v1alpha1.RateLimitPolicy) List {
	list := List{Items: []Item{}}
	for _, p := range sorted(policies) {
		list.Items = append(list.Items, Item{Namespace: p.Namespace, Name: p.Name, Mode: p.Spec.Mode, Status: p.Status})
	}
	return list
}

func sorted(policies []v1alpha1.RateLimitPolicy) []v1alpha1.RateLimitPolicy {
	return slices.SortedFunc(slices.Values(policies), func(a, b v1alpha1.RateLimitPolicy) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// Table has a row for each destination, and below it whatever needs a person's attention.
func (v View) Table(now time.Time, policies []v1alpha1.RateLimitPolicy) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	v.row(table, "NAMESPACE", "POLICY", "DESTINATION", v.paint("STATE"), "PODS", "RATE", "USE", "LIMIT", "SOURCE", "429S", "QUEUED", "RETRY-IN")
	var remarks []string
	for _, p := range sorted(policies) {
		for _, spec := range p.Spec.Destinations {
			d := Of(&p, spec.Name)
			use, limit, source := describeLimit(spec, d)
			v.row(table, cmp.Or(p.Namespace, none), compile.Name(&p), spec.Name, v.paint(cmp.Or(d.State, "Unknown")), cmp.Or(words.Plain(p.Status.Pods), none),
				rates.Measured(d.CallsPerSecond.Float()), use, limit, source,
				strconv.FormatInt(d.Throttled, 10), strconv.FormatInt(d.Queued, 10), covering(Countdown(now, d.RetryAt), d.WaitCovers))
		}
		name := compile.Name(&p)
		if v.Namespaces && !p.IsCluster() {
			name = p.Namespace + "/" + name
		}
		for _, remark := range remarksOn(now, &p, len(policies) == 1) {
			remarks = append(remarks, name+": "+words.Plain(remark)+"\n")
		}
	}
	_ = table.Flush()
	if len(remarks) > 0 {
		text.WriteString("\n" + strings.Join(remarks, ""))
	}
	return text.String()
}

// row writes a row whose first cell is the namespace.
func (v View) row(table io.Writer, cells ...string) {
	if !v.Namespaces {
		cells = cells[1:]
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
}

// Of gives the status of a policy's destination, which is empty until the manager has written it.
func Of(p *v1alpha1.RateLimitPolicy, destination string) v1alpha1.DestinationStatus {
	for _, d := range p.Status.Destinations {
		if d.Name == destination {
			return d
		}
	}
	return v1alpha1.DestinationStatus{}
}

func (v View) paint(state v1alpha1.State) string {
	if !v.Colour {
		return string(state)
	}
	return "\x1b[" + cmp.Or(colours[state], defaultColour) + "m" + string(state) + "\x1b[0m"
}

// describeLimit gives the limit of which the greater part is in use: the pace, or a budget.
func describeLimit(spec v1alpha1.Destination, d v1alpha1.DestinationStatus) (use, limit, source string) {
	used, limit, source := describePace(spec, d)
	if budget, budgetUsed := fullestBudget(&d); budget != nil && budgetUsed > used {
		_, counted, _ := strings.Cut(budget.Name, " ")
		return bar(budgetUsed), words.Plain(fmt.Sprintf("%d %s", budget.Limit, counted)), words.Plain(budget.Source)
	}
	if used == unknownUse {
		return none, limit, source
	}
	return bar(used), limit, source
}

// describePace gives the tightest rate or cap, and the part of it that is in use.
func describePace(spec v1alpha1.Destination, d v1alpha1.DestinationStatus) (used float64, limit, source string) {
	if d.Limit == nil {
		return unknownUse, none, none
	}
	rate := d.Limit.RequestsPerSecond.Float()
	// A manager of version 0.1 writes only the numbers.
	limit = cmp.Or(words.Plain(d.Limit.Allows), rates.Limit(rate, d.Limit.TokensPerSecond.Float(), d.Limit.Concurrent), none)
	source = words.Plain(d.Limit.Source)
	// Calls are summed over all quotas, so they cannot be set against the limit of one.
	split := slices.Contains([]string{"Host", "Header", "Query"}, spec.Partition.By) || spec.Scope == "Pod" || source != "Declared"
	if split && d.Partitions > 1 {
		return unknownUse, covering(limit+" each", d.Limit.Covers), source
	}
	limit = covering(limit, d.Limit.Covers)
	if rate <= 0 && d.Limit.Concurrent <= 0 {
		return unknownUse, limit, source
	}
	share := 0.0
	if rate > 0 {
		share = d.CallsPerSecond.Float() / rate
	}
	if d.Limit.Concurrent > 0 {
		share = max(share, float64(d.InFlight)/float64(d.Limit.Concurrent))
	}
	// The rate is an average of the last seconds, so it lags behind a limit that has just dropped.
	return min(share, 1), limit, source
}

func bar(share float64) string {
	filled := int(math.Round(share * barWidth))
	return fmt.Sprintf("[%s%s] %.0f%%", strings.Repeat("#", filled), strings.Repeat(".", barWidth-filled), share*100)
}

// Countdown is the time left until a wait ends, or a dash if none runs.
func Countdown(now time.Time, until *metav1.Time) string {
	if until == nil || !until.After(now) {
		return none
	}
	return words.Duration((until.Sub(now) + time.Second - 1).Truncate(time.Second))
}
