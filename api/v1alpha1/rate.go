package v1alpha1

// Rate is a limit on requests or on LLM tokens over time. Set either requests or tokens, and either per or every.
//
// +kubebuilder:validation:XValidation:rule="has(self.requests) != has(self.tokens)",message="set exactly one of requests and tokens"
// +kubebuilder:validation:XValidation:rule="has(self.per) || has(self.every)",message="set per for a pace, or every for a budget that the calendar resets",fieldPath=".per",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.per) || !has(self.every)",message="set only one of per and every",fieldPath=".every"
// +kubebuilder:validation:XValidation:rule="!has(self.burst) || !has(self.every)",message="burst goes with per; with every, all that is left may go at once",fieldPath=".burst"
// +kubebuilder:validation:XValidation:rule="!has(self.timeZone) || has(self.every)",message="timeZone goes with every",fieldPath=".timeZone"
type Rate struct {
	// requests is the number of calls allowed in the period that per or every gives.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000000
	Requests int64 `json:"requests,omitempty"`

	// tokens is the number of LLM tokens allowed in the period that per or every gives. A call is first charged an
	// estimate, based on its size and its maximum output. The usage that its answer reports then replaces the
	// estimate.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000000
	Tokens int64 `json:"tokens,omitempty"`

	// per is the length of the period, such as 1s or 1m. Unless burst is set, a tenth of the number (at least one) may
	// go at once, the rest are spread evenly, and no period of this length ever holds more than the number.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be longer than zero"
	Per Duration `json:"per,omitempty"`

	// every makes the number a budget for each calendar Minute, Hour, Day or Month. The whole budget may be spent at
	// once. If it is used up, calls are spread evenly over the next period.
	// +optional
	// +kubebuilder:validation:Enum=Minute;Hour;Day;Month
	Every string `json:"every,omitempty"`

	// timeZone is the time zone in which the periods of every begin, as an IANA name such as America/Los_Angeles. The
	// default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self != 'Local' && !self.contains(':') && timestamp(0).getHours(self) >= 0",message="must be an IANA time zone such as America/Los_Angeles"
	TimeZone string `json:"timeZone,omitempty"`

	// burst is how many requests or tokens may go at once after a quiet time. It turns a rate with per into a token
	// bucket of this size, so one period can hold the burst as well as the number.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000000
	Burst int64 `json:"burst,omitempty"`
}
