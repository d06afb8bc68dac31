// Package rates writes rates as people do, for status and for the plugin.
package rates

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	// significantDigits is how many digits of a measured figure are written.
	significantDigits = 3
	// roundingError is how far from a round number, as a part of it, an amount still counts as round.
	roundingError = 1e-12
)

var spans = [...]struct {
	unit    string
	seconds float64
}{{"s", 1}, {"min", 60}, {"h", 60 * 60}, {"day", 24 * 60 * 60}}

// Number writes a figure to three digits and with no exponent, as in 4.75 or 12300.
func Number(figure float64) string { return strconv.FormatFloat(shorten(figure), 'f', -1, 64) }

func shorten(figure float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(figure, 'g', significantDigits, 64), 64) // It reads what was just written.
	return rounded
}

// Measured writes an amount each second as 4.75/s, or as 30/min, 10/h or 5/day if it is slower than one a second.
func Measured(perSecond float64) string {
	span := spans[0]
	for _, longer := range spans[1:] {
		if perSecond > 0 && perSecond*span.seconds < 1 {
			span = longer
		}
	}
	return Number(perSecond*span.seconds) + "/" + span.unit
}

// Allowed writes a limit's rate over the shortest span in which it is a round number, as in 100/min or
// 5000/h, since that is how it was most likely stated. Any other rate is written as a measured one.
func Allowed(perSecond float64) string {
	for _, span := range spans {
		amount := perSecond * span.seconds
		if math.Abs(amount-math.Round(shorten(amount))) <= amount*roundingError {
			return Number(amount) + "/" + span.unit
		}
	}
	return Measured(perSecond)
}

// Limit writes the parts of a limit that are set, as in "20/s, 6 at once".
func Limit(requestsPerSecond, tokensPerSecond float64, concurrent int64) string {
	var parts []string
	if requestsPerSecond > 0 {
		parts = append(parts, Allowed(requestsPerSecond))
	}
	if tokensPerSecond > 0 {
		parts = append(parts, strings.Replace(Allowed(tokensPerSecond), "/", " tokens/", 1))
	}
	if concurrent > 0 {
		parts = append(parts, fmt.Sprintf("%d at once", concurrent))
	}
	return strings.Join(parts, ", ")
}
