package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// Decimal is a number in a string, such as "4.75". It is also a valid Kubernetes quantity, and a
// status that version 0.1 wrote may hold it as "4750m".
type Decimal string

// Float returns the number, or zero if there is none.
func (d Decimal) Float() float64 {
	quantity, err := resource.ParseQuantity(string(d))
	if err != nil {
		return 0
	}
	return quantity.AsApproximateFloat64()
}
