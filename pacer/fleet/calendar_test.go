package fleet_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// A second rate makes the budget last, so that it runs out before, during or after the faults.
func TestADailyBudgetHoldsThroughFaults(t *testing.T) {
	// In the first two, a leader ends without having heard the pod with the latest count. In the
	// third, a pod falls back again just after its return. In the fourth, one pod's count includes the
	// permits that two others report.
	fixed := []uint64{1000561, 1001512, 1001575, 3002245}
	eachSchedule(t, func(seed uint64) error {
		pods, budget := 2+int(seed%7), 150+int(seed%5)*75
		w := newWorld(seed, 8, config.Destination{
			Rates:         []config.Rate{{Requests: 15, Per: config.Duration(time.Second), Burst: 5}},
			CalendarRates: []config.Rate{{Requests: int64(budget), Every: config.Day, TimeZone: "Asia/Tokyo"}},
		})
		w.overWire = seed%16 == 0
		w.populate(pods, 4)
		w.storm()
		w.shiftDemand(4)
		w.run(stormLength + 2*calmLength)
		// A permit that is lost with its stream is spent all the same.
		if used := len(w.calls); used > budget+pods || used < budget*9/10-4*pods {
			return fmt.Errorf("%d calls of a budget of %d, with %d pods", used, budget, pods)
		}
		return w.checkCounts()
	}, fixed...)
}

// The faults come as one minute ends and the next is spread.
func TestEachMinutesBudgetHoldsThroughFaults(t *testing.T) {
	eachSchedule(t, func(seed uint64) error {
		const budget = 300
		pods := 2 + int(seed%7)
		w := newWorld(seed, 8, config.Destination{CalendarRates: []config.Rate{{Requests: budget, Every: config.Minute}}})
		w.overWire = seed%16 == 0
		w.populate(pods, 4)
		w.run(time.Duration(35+seed%4*20) * time.Second)
		w.storm()
		w.shiftDemand(4)
		w.run(epoch.Add(4 * time.Minute).Sub(w.now))
		// A permit that takes longer to arrive than the margin at a window's edge may belong to the minute before.
		late := max(w.worstDelay-250*time.Millisecond, 0)
		for minute := range time.Duration(4) {
			ends := (minute + 1) * time.Minute
			used, soFar := w.between(minute*time.Minute+late, ends, nil), w.between(0, ends, nil)
			if used > budget+pods || soFar > int(minute+1)*(budget+pods) {
				return fmt.Errorf("%d calls in minute %d and %d in all, with %d pods", used, minute, soFar, pods)
			}
		}
		if used := w.between(3*time.Minute, 4*time.Minute, nil); used < budget*98/100 {
			return fmt.Errorf("only %d calls in the last minute", used)
		}
		return nil
	})
}

func TestARoutesBudgetAndCostHoldThroughFaults(t *testing.T) {
	// The third of four leaders never hears the pod with the second one's last count.
	const forkedCount = 3528296922
	eachSchedule(t, func(seed uint64) error {
		const cost, calls = 3, 150
		pods := 2 + int(seed%7)
		// The route's own budget runs out first in even schedules, and the destination's in odd ones.
		own, whole := int64(calls+seed%2*1000), int64(cost*calls+(1-seed%2)*3000)
		w := newWorld(seed, 8, config.Destination{
			CalendarRates: []config.Rate{{Requests: whole, Every: config.Month}},
			Routes:        []config.Route{{Name: "r", Cost: cost, Rates: append(perSecond(8, 4), config.Rate{Requests: own, Every: config.Day})}},
		})
		w.keys = routeKeys[:1]
		w.populate(pods, 2)
		w.storm()
		w.run(stormLength + calmLength)
		if used := len(w.calls); used > calls+pods || used < calls*9/10-4*pods {
			return fmt.Errorf("%d calls where %d fit, with %d pods", used, calls, pods)
		}
		return nil
	}, forkedCount)
}

func TestPodsGoOnSpendingABudgetWithNoLeader(t *testing.T) {
	const budget = 2000
	w := newWorld(1, 4, config.Destination{CalendarRates: []config.Rate{{Requests: budget, Every: config.Day}}})
	w.latency = time.Second
	w.elect()
	for range 4 {
		w.addPod(2)
	}
	w.run(20 * time.Second)
	w.kill(true)
	w.run(time.Minute)
	if alone := w.between(22*time.Second, 80*time.Second, nil); alone < 8*58*95/100 {
		t.Errorf("%d calls in 58 s with no leader, where 8 a second were asked for", alone)
	}
	w.elect()
	w.run(5 * time.Minute)
	if used := len(w.calls); used > budget || used < budget*99/100 {
		t.Errorf("%d calls of a budget of %d", used, budget)
	}
}

// The count in status is then later than any that the rounds have brought to the pods.
func TestALeaderThatResignsHasNoCallCountedTwice(t *testing.T) {
	const budget, pods = 600, 3
	for lasts := 3 * time.Second; lasts < 5*time.Second; lasts += 250 * time.Millisecond {
		w := newWorld(1, pods, config.Destination{
			Rates:         perSecond(50, 5),
			CalendarRates: []config.Rate{{Requests: budget, Every: config.Day}},
		})
		w.elect()
		for range pods {
			w.addPod(4)
		}
		w.run(lasts)
		w.status = w.leader.Views(w.now, fleet.PolicyID{Namespace: namespace, Name: "api"})[0].State
		// Status does not store tallies.
		for i := range w.status.Spend {
			w.status.Spend[i].Window.Tallies = permit.Tallies{}
		}
		w.resign()
		w.run(time.Second)
		w.elect()
		w.run(time.Minute)
		if used := len(w.calls); used > budget || used < budget-pods {
			t.Errorf("%d calls of a budget of %d, with a leader that resigned after %v", used, budget, lasts)
		}
	}
}
