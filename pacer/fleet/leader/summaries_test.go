package leader

import (
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

func TestPodsThatLimitThemselvesShowTheTightestLimit(t *testing.T) {
	capOnly := permit.Limit{Source: permit.SourceDeclared, Concurrent: 8}
	for name, c := range map[string]struct{ looser, tighter permit.Limit }{
		"a lower rate":         {permit.Limit{Source: permit.SourceLearned, RequestsPerSecond: 20}, permit.Limit{Source: permit.SourceLearned, RequestsPerSecond: 10}},
		"a rate beside none":   {capOnly, permit.Limit{Source: permit.SourceAdvertised, RequestsPerSecond: 10, Concurrent: 8}},
		"tokens beside none":   {capOnly, permit.Limit{Source: permit.SourceAdvertised, TokensPerSecond: 500, Concurrent: 8}},
		"a lower cap on calls": {capOnly, permit.Limit{Source: permit.SourceLearned, Concurrent: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, limits := range [][]permit.Limit{{c.looser, c.tighter}, {c.tighter, c.looser}} {
				var sum permit.Summary
				for _, limit := range limits {
					addSummary(&sum, permit.Summary{Limit: limit})
				}
				if sum.Limit != c.tighter {
					t.Errorf("of %+v, status shows %+v", limits, sum.Limit)
				}
			}
		})
	}
}

func TestPodsThatLimitThemselvesDoNotTakeEachOtherForSomeoneElse(t *testing.T) {
	for pods, want := range map[int]bool{1: true, 2: false, 10: false} {
		q := &quota{seats: map[*member]*seat{}}
		for range pods {
			q.seats[&member{}] = &seat{reported: lastReport{summary: permit.Summary{OthersSpending: true}}}
		}
		if got := q.podsSummary(time.Now()).OthersSpending; got != want {
			t.Errorf("with %d pods, othersSpending is %t", pods, got)
		}
	}
}
