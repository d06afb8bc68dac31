package probe

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/idna"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/dialect"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

// The bounds that the CRD puts on rates.
const (
	maxRates    = 8
	maxRequests = 1e12
	maxPer      = 366 * 24 * time.Hour
)

// hostsThatReadByPOST are domains whose APIs take most reads as a POST.
var hostsThatReadByPOST = []string{
	"api.openai.com", "openai.azure.com", "api.anthropic.com", "api.groq.com", "api.mistral.ai",
	"generativelanguage.googleapis.com", "slack.com", "api.telegram.org", "api.notion.com",
}

// draftPolicy writes the YAML by hand, because its comments are half of its use.
func draftPolicy(answer *Answer, result dialect.Result, rule string) string {
	reading, quotas := result.Reading, result.Quotas
	name, hosts := "my-api", `[api.example.com] # put the API's host here`
	if answer.URL != nil {
		name, hosts = nameFor(answer.URL.Hostname()), fmt.Sprintf("[%q]", hostEntry(answer))
	}
	lines := []string{
		"apiVersion: " + v1alpha1.GroupVersion.String(),
		"kind: " + v1alpha1.Kind,
		"metadata:",
		fmt.Sprintf("  name: %q", name),
		"spec:",
		"  podSelector:",
		"    matchLabels: {app: my-app} # the pods to pace",
		"  destinations:",
		"  - name: api",
		"    hosts: " + hosts,
	}
	if answer.URL != nil && net.ParseIP(answer.URL.Hostname()) != nil {
		lines = append(lines, "    capture: ProxyEnv # an address needs it")
	}
	rates := draftRates(quotas)
	switch {
	case len(rates) > 0:
		lines = slices.Concat(lines, []string{"    rates:"}, rates)
	case reading.Requests != nil || countsTokens(quotas):
		lines = append(lines, "    # No rates needed: the pacer follows the budget that the API advertises.")
	default:
		lines = append(lines, "    # With no rates, the pacer learns the limit. If you know it, say so:", "    # rates: [{requests: 100, per: 1m}]")
	}
	if reading.Concurrency {
		lines = append(lines, "    # maxConcurrent: 4 # the API limits calls in flight; learned if unset")
	}
	if rule != "" {
		lines = append(lines, "    # If this answer is a refusal for calling too fast, say so:", "    # responses:", "    # - "+rule)
	}
	if readsByPOST(answer, reading, quotas) {
		lines = append(lines, "    retry:", "      nonIdempotent: WhenThrottled # this API reads by POST, so resend what it refuses")
	} else if answer.Method == http.MethodPost {
		lines = append(lines, "    # If a POST that this API refuses has no effect, let the pacer resend it:", "    # retry: {nonIdempotent: WhenThrottled}")
	}
	return strings.Join(lines, "\n") + "\n"
}

func draftRates(quotas []dialect.Quota) (rates []string) {
	// An LLM API's limits are for one model, and a declared rate would hold for all together.
	if countsTokens(quotas) {
		return nil
	}
	for _, q := range quotas {
		if q.Unit != dialect.Requests || q.Limit < 1 || q.Limit > maxRequests || q.Window < time.Millisecond || q.Window > maxPer {
			continue
		}
		rate := fmt.Sprintf("    - {requests: %d, per: %s", int64(q.Limit), words.Duration(q.Window))
		if q.Leaky {
			rate += fmt.Sprintf(", burst: %d", int64(q.Limit))
		}
		rate += "}"
		if len(rates) < maxRates && !slices.Contains(rates, rate) {
			rates = append(rates, rate)
		}
	}
	return rates
}

func readsByPOST(answer *Answer, reading permit.Reading, quotas []dialect.Quota) bool {
	if countsTokens(quotas) || reading.Bucket == "graphql" || strings.Contains(reading.Reason, "GraphQL") {
		return true
	}
	if answer.URL == nil {
		return false
	}
	host := "." + config.CanonicalHost(answer.URL.Hostname())
	return strings.Contains(strings.ToLower(answer.URL.Path), "graphql") ||
		slices.ContainsFunc(hostsThatReadByPOST, func(domain string) bool { return strings.HasSuffix(host, "."+domain) })
}

func countsTokens(quotas []dialect.Quota) bool {
	return slices.ContainsFunc(quotas, func(q dialect.Quota) bool { return q.Unit.CountsTokens() })
}

func hostEntry(answer *Answer) string {
	host, port := config.CanonicalHost(answer.URL.Hostname()), answer.URL.Port()
	if ascii, err := idna.ToASCII(host); err == nil {
		host = ascii
	}
	if port == "" || port == "80" || port == "443" {
		return strings.TrimSuffix(net.JoinHostPort(host, ""), ":")
	}
	return net.JoinHostPort(host, port)
}

// nameFor makes api-github-com of api.github.com.
func nameFor(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		host = ""
	}
	parts := strings.FieldsFunc(strings.ToLower(host), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	return cmp.Or(strings.Join(parts, "-"), "my-api")
}
