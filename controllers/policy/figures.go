package policy

import (
	"math"
	"strconv"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/internal/rates"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	// Status shows the figures from minFigure up to maxFigure. Any other would be a long row of zeros.
	minFigure = 1e-9
	maxFigure = 1e15
	// wholeRateFrom is the rate from which the RATE column shows no decimal.
	wholeRateFrom = 10
)

// decimal returns a rounded figure, or nothing for none.
func decimal(figure float64) v1alpha1.Decimal {
	if shown(figure) == 0 {
		return ""
	}
	return v1alpha1.Decimal(rates.Number(figure))
}

// measuredRate returns a rate in words, or nothing for none.
func measuredRate(perSecond float64) string {
	if shown(perSecond) == 0 {
		return ""
	}
	return rates.Measured(perSecond)
}

// shown returns a figure, or zero if it is outside the range that status shows.
func shown(figure float64) float64 {
	if figure >= minFigure && figure < maxFigure {
		return figure
	}
	return 0
}

func describeLimit(limit permit.Limit) *v1alpha1.Limit {
	if limit.Source == "" {
		return nil
	}
	concurrent := int64(max(limit.Concurrent, 0))
	return &v1alpha1.Limit{
		Source:            string(limit.Source),
		Covers:            coverage(limit.Covers),
		Allows:            rates.Limit(shown(limit.RequestsPerSecond), shown(limit.TokensPerSecond), concurrent),
		RequestsPerSecond: decimal(limit.RequestsPerSecond),
		TokensPerSecond:   decimal(limit.TokensPerSecond),
		Concurrent:        concurrent,
	}
}

// formatRate writes the RATE column, which is always by the second so that policies can be compared.
func formatRate(rate float64) string {
	if rate >= wholeRateFrom {
		rate = math.Round(rate)
	}
	return strconv.FormatFloat(math.Round(rate*10)/10, 'f', -1, 64) + "/s"
}
