// Package words writes figures and foreign text for a terminal.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Duration writes 1h, 1m30s or 250ms, to the millisecond. A policy accepts the same form.
func Duration(d time.Duration) string {
	text := d.Round(time.Millisecond).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

var longerSpans = [...]struct {
	unit    string
	seconds float64
}{{"min", 60}, {"h", 60 * 60}, {"day", 24 * 60 * 60}}

// Rate writes an amount each second as 20/s, or as 30/min, 10/h or 5/day if it is slower than one a second.
func Rate(perSecond float64) string {
	amount, unit := perSecond, "s"
	for _, span := range longerSpans {
		if amount > 0 && amount < 1 {
			amount, unit = perSecond*span.seconds, span.unit
		}
	}
	if amount >= 100 {
		amount = math.Round(amount)
	}
	return strconv.FormatFloat(math.Round(amount*10)/10, 'f', -1, 64) + "/" + unit
}

// Limit writes the parts of a limit that are set, as in "20/s, 6 at once".
func Limit(requestsPerSecond, tokensPerSecond float64, concurrent int64) string {
	var parts []string
	if requestsPerSecond > 0 {
		parts = append(parts, Rate(requestsPerSecond))
	}
	if tokensPerSecond > 0 {
		parts = append(parts, strings.Replace(Rate(tokensPerSecond), "/", " tokens/", 1))
	}
	if concurrent > 0 {
		parts = append(parts, fmt.Sprintf("%d at once", concurrent))
	}
	return strings.Join(parts, ", ")
}

// Plain replaces the characters that a terminal would act on.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
