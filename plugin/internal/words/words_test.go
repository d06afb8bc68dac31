package words_test

import (
	"testing"

	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

func TestARateTakesTheFirstUnitInWhichItReachesOne(t *testing.T) {
	const day = 24 * 60 * 60
	for want, perSecond := range map[string]float64{
		"0/s":     0,
		"1.4/s":   5000.0 / 3600,
		"123/s":   123.4,
		"30/min":  0.5,
		"10/h":    10.0 / 3600,
		"10/day":  10.0 / day,
		"1/day":   1.0 / day,
		"3.3/day": 100.0 / (30 * day),
	} {
		if got := words.Rate(perSecond); got != want {
			t.Errorf("%v a second: got %s, want %s", perSecond, got, want)
		}
	}
}
