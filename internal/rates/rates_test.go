package rates_test

import (
	"testing"

	"github.com/egress-pacer/egress-pacer/internal/rates"
)

const day = 24 * 60 * 60

func TestAMeasuredRateTakesTheFirstUnitInWhichItReachesOne(t *testing.T) {
	for want, perSecond := range map[string]float64{
		"0/s":      0,
		"4.75/s":   4.75,
		"1.39/s":   5000.0 / 3600,
		"123/s":    123.4,
		"30/min":   0.5,
		"10/h":     10.0 / 3600,
		"10/day":   10.0 / day,
		"1/day":    1.0 / day,
		"3.33/day": 100.0 / (30 * day),
	} {
		if got := rates.Measured(perSecond); got != want {
			t.Errorf("%v a second: got %s, want %s", perSecond, got, want)
		}
	}
}

func TestALimitIsWrittenAsItWasStated(t *testing.T) {
	for want, got := range map[string]string{
		"20/s":                       rates.Limit(20, 0, 0),
		"100/min":                    rates.Limit(100.0/60, 0, 0),
		"285/min":                    rates.Limit(4.75, 0, 0),
		"5000/h":                     rates.Limit(5000.0/3600, 0, 0),
		"50000/day":                  rates.Limit(50000.0/day, 0, 0),
		"9.31/s":                     rates.Limit(9.31, 0, 0),
		"2000000 tokens/min":         rates.Limit(0, 2e6/60, 0),
		"1/s, 9 tokens/s, 6 at once": rates.Limit(1, 9, 6),
		"":                           rates.Limit(0, 0, 0),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
