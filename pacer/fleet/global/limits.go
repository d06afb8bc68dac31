package global

import (
	"cmp"
	"slices"

	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// Limits are the limits that a destination declares, its routes' included.
type Limits []Limit

// Limit is one rate or one cap on calls in flight.
type Limit struct {
	// Route is empty for the destination's own limits.
	Route         string
	Rate          config.Rate
	MaxConcurrent int
}

// LimitsOf lists a destination's limits.
func LimitsOf(d *config.Destination) Limits {
	var limits Limits
	add := func(route string, rates []config.Rate, maxConcurrent int) {
		for _, rate := range rates {
			limits = append(limits, Limit{Route: route, Rate: rate})
		}
		if maxConcurrent > 0 {
			limits = append(limits, Limit{Route: route, MaxConcurrent: maxConcurrent})
		}
	}
	add("", d.AllRates(), d.MaxConcurrent)
	for i := range d.Routes {
		add(d.Routes[i].Name, d.Routes[i].Rates, d.Routes[i].MaxConcurrent)
	}
	return limits
}

// Equal reports whether two lists have the same limits, in any order.
func (l Limits) Equal(other Limits) bool {
	return slices.Equal(l, other) || l.holds(other) && other.holds(l)
}

func (l Limits) holds(other Limits) bool {
	return !slices.ContainsFunc(other, func(limit Limit) bool { return !slices.Contains(l, limit) })
}

// Lowered returns limits under which both lists hold. Each of l keeps its place.
func (l Limits) Lowered(other Limits) Limits {
	if len(l) == 0 || slices.Equal(l, other) {
		return other
	}
	lowest := slices.Clone(l)
	for _, limit := range other {
		if slices.Contains(lowest, limit) {
			continue
		}
		at := slices.IndexFunc(lowest, limit.sameKind)
		if at < 0 {
			lowest = append(lowest, limit)
			continue
		}
		low := &lowest[at]
		low.MaxConcurrent = min(low.MaxConcurrent, limit.MaxConcurrent)
		low.Rate.Requests = min(low.Rate.Requests, limit.Rate.Requests)
		low.Rate.Tokens = min(low.Rate.Tokens, limit.Rate.Tokens)
		low.Rate.Burst = min(low.Rate.Burst, limit.Rate.Burst)
	}
	return lowest
}

// sameKind reports whether two limits differ at most in their amounts. A rate with a burst is a
// bucket and one without is a window, and neither keeps to the other.
func (l Limit) sameKind(other Limit) bool {
	a, b := l.Rate, other.Rate
	sameSpan := a.Per == b.Per && a.Every == b.Every && a.TimeZone == b.TimeZone
	return l.Route == other.Route && sameSpan && (a.Tokens > 0) == (b.Tokens > 0) && (a.Burst > 0) == (b.Burst > 0)
}

func (l Limit) amount() float64 {
	return float64(cmp.Or(l.Rate.Requests, l.Rate.Tokens, int64(l.MaxConcurrent)))
}

// PartOf returns the greatest part of each of a cluster's own limits that is within these lowered ones.
func (l Limits) PartOf(own Limits) float64 {
	part := 1.0
	for i := range min(len(l), len(own)) {
		part = min(part, l[i].amount()/own[i].amount())
	}
	return part
}

// ApplyTo returns a copy of a destination with these limits in place of its own. It leaves out those
// of routes that the destination lacks. shared says whether another cluster uses them too.
func (l Limits) ApplyTo(d *config.Destination, shared bool) *config.Destination {
	of := func(route string) (rates []config.Rate, maxConcurrent int) {
		for _, limit := range l {
			switch {
			case limit.Route != route:
			case limit.MaxConcurrent > 0:
				maxConcurrent = limit.MaxConcurrent
			default:
				limit.Rate.Global = shared
				rates = append(rates, limit.Rate)
			}
		}
		return rates, maxConcurrent
	}
	applied := *d
	// A limiter takes rates of both kinds from either list.
	applied.Rates, applied.MaxConcurrent = of("")
	applied.CalendarRates = nil
	applied.Routes = slices.Clone(d.Routes)
	for i := range applied.Routes {
		route := &applied.Routes[i]
		route.Rates, route.MaxConcurrent = of(route.Name)
	}
	return &applied
}
