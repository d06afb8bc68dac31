//go:build e2e

package soak

import (
	"fmt"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/test/fakeapi"
	"github.com/egress-pacer/egress-pacer/test/soak/traffic"
)

// checkLimits allows one call for each pod beyond a limit, and two seconds for an edit to apply.
func checkLimits(t *testing.T, log fakeapi.Log, eras []era, start, end time.Time) {
	spent := byCost(log)
	worst, pressed := spent.WorstExcess(fastRate, burst), 0
	for i, era := range eras {
		until := end
		if i+1 < len(eras) {
			until = eras[i+1].editing
		}
		calls := spent.Between(era.edited.Add(2*time.Second), until)
		if era.rate == fastRate && calls.WorstExcess(slowRate, burst) > mostPods {
			pressed++
		}
		excess := calls.WorstExcess(float64(era.rate), burst)
		if excess > mostPods {
			t.Errorf("%.1f calls over the rate that was declared at %s:\n%s", excess, era.edited.Format(time.StampMilli), leadUp(calls, era.rate))
		}
		worst = max(worst, excess)
	}
	t.Logf("under %d of %d fast rates, the calls would have broken the slow one", pressed, (len(eras)+1)/2)
	if pressed == 0 {
		t.Error("the load is too light to show a rate that is lowered late")
	}
	inFlight, pause := log.MostInFlight(), log.LongestPause(start, end)
	t.Logf("the API got %d calls under %d policies: at worst %.1f over the rate, %d in flight of %d, and a pause of %v",
		len(log), len(eras), worst, inFlight, slots, pause.Round(time.Millisecond))
	if worst > mostPods || inFlight > slots+mostPods || pause > 2*traffic.StallTime {
		t.Errorf("want at most %d over either limit, and no pause over %v", mostPods, 2*traffic.StallTime)
	}
}

// byCost lists each call as often as it counts against the destination's rate.
func byCost(log fakeapi.Log) fakeapi.Log {
	var spent fakeapi.Log
	for _, call := range log {
		cost := 1
		if call.Quota == traffic.BulkPath {
			cost = bulkCost
		}
		for range cost {
			spent = append(spent, call)
		}
	}
	return spent
}

func checkRoutes(t *testing.T, log fakeapi.Log, oneLeader span) {
	onPath := func(path string) fakeapi.Log {
		return log.Where(func(call fakeapi.Call) bool { return call.Quota == path })
	}
	for _, path := range traffic.ChannelPaths {
		checkRate(t, path, onPath(path), channelRate, channelBurst)
	}
	searches := onPath(traffic.SearchPath)
	checkRate(t, traffic.SearchPath, searches, searchRate, searchBurst)

	// The allowance of one call a pod would hide a missing cap this small, so it is judged under one leader.
	// The API may see the next call before it sees that the last was abandoned.
	inFlight := searches.Between(oneLeader.from, oneLeader.to).MostInFlight()
	t.Logf("under one leader, %s had %d calls in flight of %d", traffic.SearchPath, inFlight, searchSlots)
	if inFlight > searchSlots+1 {
		t.Error("want at most one over")
	}
}

// checkRate checks a rate that no edit changes.
func checkRate(t *testing.T, name string, log fakeapi.Log, rate float64, burst int) {
	excess := log.WorstExcess(rate, burst)
	t.Logf("%s got %d calls, at worst %.1f over its rate", name, len(log), excess)
	if excess > mostPods {
		t.Errorf("want at most %d over", mostPods)
	}
	if log.WorstExcess(rate/2, burst) <= mostPods {
		t.Errorf("the load on %s is too light to test its rate", name)
	}
}

// leadUp shows who called in the seconds before a rate was first broken.
func leadUp(log fakeapi.Log, rate int) string {
	const step = 200 * time.Millisecond
	broken := log[sort.Search(len(log), func(i int) bool { return log[:i+1].WorstExcess(float64(rate), burst) > mostPods })].Start
	var lines strings.Builder
	for at := broken.Add(-20 * step); !at.After(broken); at = at.Add(step) {
		byPod := map[string]int{}
		for _, call := range log.Between(at, at.Add(step)) {
			byPod[call.Caller]++
		}
		fmt.Fprintln(&lines, at.Format(time.StampMilli), byPod)
	}
	return lines.String()
}
