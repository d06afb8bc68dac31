package policy

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/fleet/leader"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

func policyMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("egress_pacer_"+name, help, append([]string{"namespace", "policy"}, labels...), nil)
}

func destinationMetric(name, help string, labels ...string) *prometheus.Desc {
	return policyMetric(name, help, append([]string{"destination"}, labels...)...)
}

func spenderMetric(name, help string) *prometheus.Desc {
	return destinationMetric("workload_"+name, help, "workload", "priority")
}

// limitLabels tell a destination's limits apart.
var limitLabels = []string{"source", "route", "unit", "span"}

func labelsOf(name permit.LimitName) []string {
	return []string{string(name.Source), name.Route, string(name.Unit), name.Span}
}

var (
	connectedMetric = prometheus.NewDesc("egress_pacer_sidecars_connected", "Sidecars with a stream to the leader.", nil, nil)
	buildMetric     = prometheus.NewDesc("egress_pacer_build_info", "1, with the versions of this manager and of the sidecar that it injects.",
		[]string{"version", "sidecar_version"}, nil)
	sidecarsMetric  = policyMetric("sidecars", "Sidecars of the selected pods, by how their version stands to the one that new pods get.", "age")
	readyMetric     = policyMetric("policy_ready", "1 while the policy is in force.")
	podsMetric      = policyMetric("pods", "Selected pods, by whether they are paced.", "paced")
	workloadsMetric = destinationMetric("workloads", "Selected workloads, by whether a call from them to the destination has been seen.", "called")
	stateMetric     = destinationMetric("state", "1 for the destination's present state.", "state")
	callsMetric     = destinationMetric("calls_total", "Calls sent to the API, retries included, by the verdict on the answer.", "verdict")
	retriesMetric   = destinationMetric("retries_total", "Calls that were sent again.")
	shedMetric      = destinationMetric("shed_total", "Calls that the pacer refused, by reason.", "reason")
	unmatchedMetric = destinationMetric("unmatched_total", "Calls to the destination's hosts that matched no path and went unpaced.")
	waitMetric      = destinationMetric("wait_seconds", "Time that calls waited for a permit.")
	queuedMetric    = destinationMetric("queued", "Calls that wait for a permit.")
	inFlightMetric  = destinationMetric("in_flight", "Calls that hold a slot.")
	cooldownMetric  = destinationMetric("cooldown_seconds", "What is left of the longest wait that the API ordered.")
	limitMetric     = destinationMetric("limit", "The limit in force.", "unit", "source")
	othersMetric    = destinationMetric("others_spending", "1 while an advertised budget falls faster than the paced calls explain.")

	heldByMetric          = destinationMetric("held_by", "1 for the limit that holds calls now.", limitLabels...)
	budgetSizeMetric      = destinationMetric("budget_size", "The size of a budget.", limitLabels...)
	budgetRemainingMetric = destinationMetric("budget_remaining", "What is left of a budget.", limitLabels...)
	budgetResetMetric     = destinationMetric("budget_reset_seconds", "The time until a budget is whole again.", limitLabels...)

	spentCallsMetric     = spenderMetric("calls_total", "Calls sent to the API, by who sent them.")
	spentTokensMetric    = spenderMetric("tokens_total", "LLM tokens of served calls, by who sent them.")
	spentThrottledMetric = spenderMetric("throttled_total", "The API's rate-limit answers, by who drew them.")
	spentWaitMetric      = spenderMetric("wait_seconds_total", "Time that calls waited for a permit, by who sent them.")
)

// collector exports the fleet's picture. Only the leader has one. Labels are names of policies,
// a bounded number of workloads and fixed words, never anything from a call.
type collector struct{ reporter *reporter }

// Describe sends nothing, which tells the registry that the set of metrics varies.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	series{out: out}.gauge(buildMetric, 1, c.reporter.versions.Manager, c.reporter.versions.Sidecar)
	h := c.reporter.hub
	if !h.Leading(time.Now()) {
		return
	}
	series{out: out}.gauge(connectedMetric, float64(h.Connected()))
	for key, record := range c.reporter.allRecords() {
		latest := record.latest.Load()
		name := key.Name
		if key.Namespace == fleet.ClusterWide {
			name = config.ClusterPrefix + name
		}
		policy := series{out, []string{key.Namespace, name}}
		policy.gauge(readyMetric, oneIf(meta.IsStatusConditionTrue(latest.status.Conditions, v1alpha1.ConditionReady)))
		policy.gauge(storeFailingMetric, oneIf(storeFailing(&latest.status)))
		policy.gauge(podsMetric, float64(latest.pods.paced), "true")
		policy.gauge(podsMetric, float64(latest.pods.selected-latest.pods.paced), "false")
		for _, age := range podinfo.Ages {
			policy.gauge(sidecarsMetric, float64(latest.sidecars[age]), string(age))
		}
		for _, d := range latest.status.Destinations {
			policy.gauge(workloadsMetric, float64(latest.workloads[d.Name].called), d.Name, "true")
			policy.gauge(workloadsMetric, float64(latest.workloads[d.Name].silent), d.Name, "false")
			for spender, spending := range latest.spenders[d.Name] {
				series{out, []string{key.Namespace, name, d.Name, spender.Workload, spender.Priority.String()}}.spender(spending)
			}
			for _, state := range states {
				policy.gauge(stateMetric, oneIf(d.State == state), d.Name, string(state))
			}
		}
		var views []leader.View
		h.With(func(now time.Time, l *leader.Leader) { views = l.Views(now, fleet.PolicyID(key)) })
		for i := range views {
			series{out, []string{key.Namespace, name, views[i].Target.Name}}.destination(&views[i])
		}
	}
}

// series sends metrics that begin with the same labels.
type series struct {
	out    chan<- prometheus.Metric
	labels []string
}

func (s series) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, slices.Concat(s.labels, labels)...)
}

func (s series) counter(desc *prometheus.Desc, value int64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), slices.Concat(s.labels, labels)...)
}

func (s series) spender(spending fleet.Spending) {
	s.counter(spentCallsMetric, spending.Calls)
	s.counter(spentTokensMetric, spending.Tokens)
	s.counter(spentThrottledMetric, spending.Throttled)
	s.out <- prometheus.MustNewConstMetric(spentWaitMetric, prometheus.CounterValue, spending.WaitedSeconds, s.labels...)
}

func (s series) destination(view *leader.View) {
	for _, v := range permit.Verdicts {
		s.counter(callsMetric, view.Total.Answers[v], string(v))
	}
	for _, reason := range fleet.ShedReasons {
		s.counter(shedMetric, view.Total.Shed[reason], string(reason))
	}
	s.global(view.Global)
	s.counter(retriesMetric, view.Total.Retries)
	s.counter(unmatchedMetric, view.Total.Unmatched)
	s.gauge(queuedMetric, float64(view.Summary.Queued))
	s.gauge(inFlightMetric, float64(view.Summary.InFlight))
	s.gauge(cooldownMetric, view.Summary.Cooldown.Seconds())
	s.gauge(othersMetric, oneIf(view.Summary.OthersSpending))
	if heldBy := view.Summary.HeldBy; heldBy.Source != "" {
		s.gauge(heldByMetric, 1, labelsOf(heldBy)...)
	}
	s.budgets(view.Summary.Budgets)

	limit := view.Summary.Limit
	for unit, value := range map[string]float64{
		"requests_per_second": limit.RequestsPerSecond, "tokens_per_second": limit.TokensPerSecond, "concurrent": float64(limit.Concurrent),
	} {
		if value > 0 {
			s.gauge(limitMetric, value, unit, string(limit.Source))
		}
	}

	buckets, count := map[float64]uint64{}, uint64(0)
	for i, permits := range view.Total.Waits {
		count += uint64(permits)
		if i < len(fleet.WaitBounds) {
			buckets[fleet.WaitBounds[i].Seconds()] = count
		}
	}
	s.out <- prometheus.MustNewConstHistogram(waitMetric, count, view.Total.WaitedSeconds, buckets, s.labels...)
}

// budgets sends the most urgent budget of each name, as only their sizes tell advertised ones apart.
func (s series) budgets(budgets []permit.BudgetLeft) {
	sent := map[permit.LimitName]bool{}
	for _, budget := range slices.SortedFunc(slices.Values(budgets), permit.ByUrgency) {
		if sent[budget.LimitName] {
			continue
		}
		sent[budget.LimitName] = true
		labels := labelsOf(budget.LimitName)
		s.gauge(budgetRemainingMetric, budget.Remaining, labels...)
		s.gauge(budgetResetMetric, budget.Reset.Seconds(), labels...)
		if budget.Limit > 0 {
			s.gauge(budgetSizeMetric, budget.Limit, labels...)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
