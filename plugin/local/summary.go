package local

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/egress-pacer/egress-pacer/internal/rates"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

// Summary has an entry for each destination that saw a call.
type Summary []Destination

// Destination is what the pacer did with the calls to one destination.
type Destination struct {
	ID string
	fleet.Usage
}

func summarize(c *config.Config, usage map[string]fleet.Usage) (summary Summary) {
	for _, target := range config.NewTable(c).Targets {
		u := usage[target.ID]
		if u.Counts.Calls()+u.Counts.TotalShed()+u.Counts.Unmatched > 0 {
			summary = append(summary, Destination{target.ID, u})
		}
	}
	return summary
}

func (s Summary) String() string {
	if len(s) == 0 {
		return "kubectl pacer: no call was paced. Either the command called none of the hosts (a host on a port other\n" +
			"than 80 or 443 needs host:port), or it ignores HTTPS_PROXY, as Go programs do for localhost.\n"
	}
	var text, notes strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "DESTINATION\tCALLS\tOK\t429S\tRETRIES\tSHED\tMEAN-WAIT\tLIMIT\tSOURCE")
	for _, d := range s {
		counts, limit := d.Counts, d.Summary.Limit
		calls := counts.Calls()
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%s\t%s\t%s\n",
			d.ID, calls, counts.Answers[permit.OK], counts.Answers[permit.Throttled], counts.Retries, counts.TotalShed(),
			words.Duration(time.Duration(counts.WaitedSeconds/float64(max(calls, 1))*float64(time.Second))),
			cmp.Or(rates.Limit(limit.RequestsPerSecond, limit.TokensPerSecond, int64(limit.Concurrent)), "-"),
			cmp.Or(string(limit.Source), "-"))
		note := func(n int64, what string) {
			if n > 0 {
				fmt.Fprintf(&notes, "%s: %d %s\n", d.ID, n, what)
			}
		}
		note(counts.Answers[permit.Blocked], "met a bot challenge or firewall")
		note(counts.Answers[permit.Exhausted], "met a spent billing or plan quota")
		note(counts.Answers[permit.Unavailable], "met a server error or a failed connection")
		note(counts.TotalShed(), "could not go within maxWait or maxQueued, and got the pacer's own 429")
		note(counts.Unmatched, "matched no path, and went unpaced")
	}
	_ = table.Flush()
	return text.String() + notes.String()
}
