// Package words writes durations and foreign text for a terminal.
package words

import (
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

// Plain replaces the characters that a terminal would act on.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
