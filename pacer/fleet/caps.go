package fleet

import (
	"iter"
	"strings"

	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// Caps yields each cap on a destination's calls in flight, under the name of its route. The
// destination's own has the name "".
func Caps(destination *config.Destination) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		if destination.MaxConcurrent > 0 && !yield("", destination.MaxConcurrent) {
			return
		}
		for i := range destination.Routes {
			route := &destination.Routes[i]
			if route.MaxConcurrent > 0 && !yield(route.Name, route.MaxConcurrent) {
				return
			}
		}
	}
}

// CapID names a cap in Down.Slots. To a sidecar that knows nothing of routes, the ID of a route's cap
// looks like an unknown destination, which it ignores.
func CapID(destinationID, route string) string {
	if route == "" {
		return destinationID
	}
	return destinationID + "#" + route
}

// SplitCapID undoes CapID.
func SplitCapID(id string) (destinationID, route string) {
	destinationID, route, _ = strings.Cut(id, "#")
	return destinationID, route
}
