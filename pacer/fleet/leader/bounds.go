package leader

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/limiter"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Bounds on what a pod can make the leader hold.
const (
	// maxCalls is the most waiting and permitted calls in one capacity.
	maxCalls = 100_000
	// maxLimiterBytes bounds what one capacity's limiters keep, however many routes each account has.
	maxLimiterBytes = 256 << 20
	// maxName is the longest part of a key: a host name and a few hashes.
	maxName = 400
	// maxText is the longest text from a pod that reaches status.
	maxText = 200
	// maxStateName is the longest name of a quota in a state, which joins the parts of a key.
	maxStateName = 2 * maxName
	// maxTrustFiles is the most CA files in one TLS fallback.
	maxTrustFiles = 8
	// maxSpenders is the most spenders of a quota whose counts wait to be taken.
	maxSpenders = 30_000
	// maxFigure is the greatest figure in a summary.
	maxFigure = 1e9
	// maxSpan is the longest duration.
	maxSpan = 366 * 24 * time.Hour
)

// capacity is what the policies of one namespace, or one cluster policy, may make the leader hold.
type capacity struct {
	pool *limiter.AccountPool
	// calls counts the waiting and permitted calls.
	calls int
}

func newCapacity() *capacity {
	pool := limiter.NewAccountPool(fleet.MaxPartitions)
	pool.LimitMemory(maxLimiterBytes)
	return &capacity{pool: pool}
}

// clamp brings a figure from a pod into the range from zero to most.
func clamp[T ~int | ~int64 | ~float64](figure, most T) T { return min(max(figure, 0), most) }

func firstOf[T any](entries []T, count int) []T { return entries[:min(len(entries), count)] }

func oversized(key permit.Key) bool {
	return max(len(key.Partition), len(key.Account), len(key.Model), len(key.Route), len(key.PolicyRoute), len(key.Each)) > maxName
}

// boundedState cuts a state from a pod down to what an honest one would send.
func boundedState(state permit.State, mostSpends int) permit.State {
	return permit.State{
		Spend:   firstNamed(state.Spend, mostSpends, func(s permit.Spend) string { return s.Partition + s.Window.Every }),
		Waits:   firstNamed(state.Waits, fleet.StateEntries, func(w permit.Wait) string { return w.Quota }),
		Learned: firstNamed(state.Learned, fleet.StateEntries, func(l permit.Learned) string { return l.Quota }),
	}
}

// boundedTeaching does the same for what other clusters say.
func boundedTeaching(teaching permit.Teaching) permit.Teaching {
	return permit.Teaching{
		Lessons:  firstNamed(teaching.Lessons, fleet.StateEntries, func(l permit.Lesson) string { return l.Quota }),
		Setbacks: firstNamed(teaching.Setbacks, fleet.StateEntries, func(s permit.Setback) string { return s.Quota }),
	}
}

func firstNamed[T any](entries []T, count int, name func(T) string) []T {
	entries = firstOf(entries, count)
	return slices.DeleteFunc(entries, func(entry T) bool { return len(name(entry)) > maxStateName })
}

// boundedCounts keeps only the known keys of counts from a pod.
func boundedCounts(counts *fleet.Counts) fleet.Counts {
	clean := *counts
	clean.Answers = only(counts.Answers, permit.Verdicts[:])
	clean.Shed = only(counts.Shed, fleet.ShedReasons)
	clean.ByPriority = only(counts.ByPriority, permit.Priorities[:])
	return clean
}

func only[K comparable, V any](counts map[K]V, keys []K) map[K]V {
	kept := map[K]V{}
	for _, key := range keys {
		if count, has := counts[key]; has {
			kept[key] = count
		}
	}
	return kept
}

// boundedFallbacks copies the first fallbacks from a pod, with their texts made safe.
func boundedFallbacks(fallbacks []fleet.TLSFallback, destination string) []fleet.TLSFallback {
	var bounded []fleet.TLSFallback
	for _, fallback := range firstOf(fallbacks, fleet.MaxProblems) {
		var files []string
		for _, file := range firstOf(fallback.TrustFiles, maxTrustFiles) {
			files = append(files, clip(file))
		}
		fallback.Destination = destination
		fallback.Container = clip(fallback.Container)
		fallback.Host = clip(fallback.Host)
		fallback.TrustFiles = files
		bounded = append(bounded, fallback)
	}
	return bounded
}

// boundedFailures does the same for capture failures.
func boundedFailures(failures []fleet.CaptureFailure, destination string) []fleet.CaptureFailure {
	var bounded []fleet.CaptureFailure
	for _, failure := range firstOf(failures, fleet.MaxProblems) {
		failure.Destination = destination
		failure.Container = clip(failure.Container)
		failure.Host = clip(failure.Host)
		failure.Cause = fleet.CaptureCause(clip(string(failure.Cause)))
		bounded = append(bounded, failure)
	}
	return bounded
}

// clip makes text from a pod safe for status and terminals.
func clip(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, strings.Clone(text[:min(len(text), maxText)]))
}
