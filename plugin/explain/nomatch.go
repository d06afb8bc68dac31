package explain

import (
	"fmt"
	"strings"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// shownPolicies is how many policies that do not select a pod are explained.
const shownPolicies = 5

// explainNoMatch says why no destination of the pod takes the call, or any call.
func (q *inquiry) explainNoMatch() {
	switch {
	case len(q.all.Policies) == 0:
		q.problem("", reasonNoPolicy, "namespace "+q.Namespace+" has no RateLimitPolicy, and no cluster policy selects it; draft one with: kubectl pacer probe URL")
	case q.call == nil:
		for i := range q.all.Policies[:min(len(q.all.Policies), shownPolicies)] {
			q.notSelected(&q.all.Policies[i])
		}
		if more := len(q.all.Policies) - shownPolicies; more > 0 {
			q.note("%d more policies do not select the pod either; name a URL to see the one that matters", more)
		}
	default:
		q.explainUnmatchedCall()
	}
}

func (q *inquiry) explainUnmatchedCall() {
	c, table := q.call, q.table
	if q.checkPort() {
		return
	}
	if target := config.NewTable(q.all).Match(c.host, c.port, c.path); target != nil {
		q.notSelected(target.Policy)
		return
	}
	if target := table.MatchHost(c.host, c.port); target != nil {
		q.problem(target.Policy.Name, reasonNoPath, fmt.Sprintf("%s names the host, but only for the paths %s; add this one: %s",
			target.ID, strings.Join(target.Paths, ", "), q.edit(target.Policy.Name)))
		return
	}
	message := "no policy that selects the pod names " + q.Host
	target, port := findExactEntry(table, c.host)
	switch {
	case target != nil && port == 0:
		message += ": a host with no port covers only 80 and 443"
	case target != nil:
		message += fmt.Sprintf(": %s lists it for port %d, not %d", target.ID, port, c.port)
	case config.Internal(c.host):
		message += ", and a wildcard never covers a cluster name or a private address"
	}
	if target == nil && len(table.Targets) > 0 {
		target = table.Targets[0]
	}
	if target == nil {
		q.problem("", reasonNoHost, message+"; draft one with: kubectl pacer probe URL")
	} else {
		q.problem("", reasonNoHost, message+"; add it to hosts: "+q.edit(target.Policy.Name))
	}
}

// findExactEntry returns the first destination that names a host exactly, and the port that it gives, if any.
func findExactEntry(table *config.Table, name string) (*config.Target, int) {
	for _, target := range table.Targets {
		for _, entry := range target.Hosts {
			if host, err := config.ParseHost(entry); err == nil && host.Name == name {
				return target, host.Port
			}
		}
	}
	return nil, 0
}

// notSelected never advises changing a label that the pod has. Its ReplicaSet or a Service may select on it.
func (q *inquiry) notSelected(policy *config.Policy) {
	var needs, has []string
	for _, r := range policy.Selector {
		if (config.Selector{r}).Matches(q.pod.Labels) {
			continue
		}
		needs = append(needs, describe(r))
		if value, found := q.pod.Labels[r.Key]; found {
			has = append(has, r.Key+"="+value)
		}
	}
	message := "policy " + policy.Name + " selects pods with " + strings.Join(needs, " and ")
	if len(has) > 0 {
		message += ", but this one has " + strings.Join(has, " and ") + "; widen podSelector"
	} else {
		message += "; add that to the pod's template, or widen podSelector"
	}
	if !podinfo.Injected(q.pod) && !q.isTemplate() {
		message += ", then restart the pod"
	}
	q.problem(policy.Name, reasonNotSelected, message+": "+q.edit(policy.Name))
}

// describe words a requirement.
func describe(r config.Requirement) string {
	label := r.Key
	if len(r.Values) > 0 {
		label += "=" + strings.Join(r.Values, "|")
	}
	if r.Not {
		return "no label " + label
	}
	return "the label " + label
}
