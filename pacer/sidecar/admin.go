package sidecar

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/pprof"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
)

// readyPoll is how often Wait asks.
const readyPoll = 10 * time.Millisecond

func (s *Sidecar) adminHandler() http.Handler {
	mux := http.NewServeMux()
	ok := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", ok)
	mux.HandleFunc("GET /usage", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(s.gate.Usage()) // The only error is a reader that left.
	})
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		writeProcessMetrics(w)
		writeUsageMetrics(w, s.gate.Usage())
	})
	if s.options.Profile {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	}
	return mux
}

// Wait returns once the pacer with this admin address is ready, or with the last error when ctx ends.
func Wait(ctx context.Context, admin string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+admin+"/readyz", nil)
	if err != nil {
		return err
	}
	for {
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		if err == nil {
			return response.Body.Close()
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the pacer at %s is not ready: %w", admin, err)
		case <-time.After(readyPoll):
		}
	}
}

func writeProcessMetrics(w io.Writer) {
	gauge := func(name string, value int) { fmt.Fprintf(w, "# TYPE %s gauge\n%[1]s %d\n", name, value) }
	gauge("go_goroutines", runtime.NumGoroutine())
	if descriptors, err := os.ReadDir("/proc/self/fd"); err == nil {
		gauge("process_open_fds", len(descriptors))
	}
	var size, resident int
	statm, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(statm), &size, &resident); err == nil {
		gauge("process_resident_memory_bytes", resident*os.Getpagesize())
	}
}

var labelEscape = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string { return name + `="` + labelEscape.Replace(value) + `"` }

func writeUsageMetrics(w io.Writer, usage map[string]fleet.Usage) {
	// counter writes one metric. Its samples are keyed by the value of one more label, if it has one.
	counter := func(name, key string, samples func(fleet.Usage) map[string]int64) {
		fmt.Fprintf(w, "# TYPE egress_pacer_%s counter\n", name)
		for _, id := range slices.Sorted(maps.Keys(usage)) {
			policy, destination, _ := strings.Cut(id, "/")
			values := samples(usage[id])
			for _, value := range slices.Sorted(maps.Keys(values)) {
				labels := label("policy", policy) + "," + label("destination", destination)
				if key != "" {
					labels += "," + label(key, value)
				}
				fmt.Fprintf(w, "egress_pacer_%s{%s} %d\n", name, labels, values[value])
			}
		}
	}
	counter("calls_total", "verdict", func(u fleet.Usage) map[string]int64 { return byName(u.Counts.Answers) })
	counter("shed_total", "reason", func(u fleet.Usage) map[string]int64 { return byName(u.Counts.Shed) })
	counter("retries_total", "", func(u fleet.Usage) map[string]int64 { return map[string]int64{"": u.Counts.Retries} })
	counter("unmatched_total", "", func(u fleet.Usage) map[string]int64 { return map[string]int64{"": u.Counts.Unmatched} })
}

func byName[K ~string](counts map[K]int64) map[string]int64 {
	named := map[string]int64{}
	for key, count := range counts {
		named[string(key)] = count
	}
	return named
}
