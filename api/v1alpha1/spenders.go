package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaxSpenders is how many spenders a destination lists.
const MaxSpenders = 10

// Spender is what the calls of one priority, from one workload or from all, take of a destination.
// The recent figures cover about the last 15 s, and are absent while it makes no calls.
type Spender struct {
	// workload is the pods' top owner, as in Deployment/web. It is absent in byPriority.
	// +optional
	Workload string `json:"workload,omitempty"`
	// priority is that of the calls.
	Priority Priority `json:"priority"`
	// calls counts the calls sent to the API, retries included.
	Calls int64 `json:"calls"`
	// tokens counts the LLM tokens of served calls: as the answers state them, or else as estimated.
	// +optional
	Tokens int64 `json:"tokens,omitempty"`
	// throttled counts the API's rate-limit answers.
	// +optional
	Throttled int64 `json:"throttled,omitempty"`
	// rate is the recent rate of calls, as in 4.75/s or 30/min.
	// +optional
	Rate string `json:"rate,omitempty"`
	// callsPerSecond is the same rate as a number, for programs.
	// +optional
	CallsPerSecond Decimal `json:"callsPerSecond,omitempty"`
	// meanWait is how long a recent call waited for its permit, on average.
	// +optional
	MeanWait *metav1.Duration `json:"meanWait,omitempty"`
	// sharePercent is its part of the destination's recent calls, or of their tokens if the limit
	// in force counts tokens.
	// +optional
	SharePercent *int32 `json:"sharePercent,omitempty"`
}
