package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// ResponseRule says what one kind of answer from the API means. An answer matches if it meets all of the rule's
// conditions. equals and contains test the header or JSON field that the rule names. If it names neither, they
// test the body.
//
// +kubebuilder:validation:XValidation:rule="has(self.header) || has(self.json) || has(self.equals) || has(self.contains) || has(self.status) && self.status != 200",message="the rule would match every ordinary answer: give a status other than 200, or add header, json, equals or contains",fieldPath=".status"
// +kubebuilder:validation:XValidation:rule="!has(self.header) || !has(self.json)",message="set only one of header and json",fieldPath=".json"
// +kubebuilder:validation:XValidation:rule="!has(self.equals) || !has(self.contains)",message="set only one of equals and contains",fieldPath=".contains"
// +kubebuilder:validation:XValidation:rule="!has(self.wait) || self.verdict != 'Permanent' && self.verdict != 'Blocked'",message="wait goes only with the verdicts Throttled, Exhausted and Unavailable",fieldPath=".wait"
type ResponseRule struct {
	// status is the status code that the answer must have. Without it, any status matches.
	// +optional
	// +kubebuilder:validation:Minimum=200
	// +kubebuilder:validation:Maximum=999
	Status int32 `json:"status,omitempty"`

	// header names a header that the answer must have.
	// +optional
	Header HeaderName `json:"header,omitempty"`

	// json names a field that the answer's JSON body must have, as keys joined by dots, such as error.code. Where the
	// path crosses a list, any item may match. To test one item, give its index, as in errors.0.type. Without equals
	// or contains, the field must not be null, false, 0 or empty.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-_@:a-zA-Z0-9]+([.][-_@:a-zA-Z0-9]+)*$')",message="must be keys joined by dots, such as error.code or errors.0.type, with no $, * or brackets"
	JSON string `json:"json,omitempty"`

	// equals is the text or whole number that the whole value must equal, in any letter case. Put true and false in
	// quotes.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] || self >= -2147483648 && self <= 2147483647",message="put a number of this size in quotes"
	Equals *intstr.IntOrString `json:"equals,omitempty"` // Before Kubernetes 1.34, a rule that compares types with == is too costly to install.

	// contains is text that must occur somewhere in the value, in any letter case.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Contains string `json:"contains,omitempty"`

	// verdict says what the answer means. Throttled is a rate limit, and Unavailable is an outage: the pacer retries
	// these where that is safe. Exhausted is a spent plan, Blocked is a firewall, and Permanent is any other error:
	// these go straight to the app. A 2xx answer that carries data is never retried, whatever the verdict.
	// +required
	// +kubebuilder:validation:Enum=Throttled;Exhausted;Blocked;Unavailable;Permanent
	// +kubebuilder:validation:MaxLength=11
	Verdict string `json:"verdict"`

	// wait is how long calls pause after such an answer. If the answer states its own wait, that is used instead.
	// +optional
	Wait Duration `json:"wait,omitempty"`
}

// ResponseHeaders names the headers in which an API asks for a wait or reports its quota of requests. Name only
// those that the pacer does not recognise by itself. `kubectl pacer probe` shows what it recognises.
//
// +kubebuilder:validation:XValidation:rule="!has(self.wait) || !(has(self.limit) && self.wait == self.limit || has(self.remaining) && self.wait == self.remaining || has(self.reset) && self.wait == self.reset || has(self.cost) && self.wait == self.cost)",message="a header can have only one meaning; a reset is already the wait once nothing is left",fieldPath=".wait"
// +kubebuilder:validation:XValidation:rule="!has(self.remaining) || !(has(self.limit) && self.remaining == self.limit || has(self.reset) && self.remaining == self.reset || has(self.cost) && self.remaining == self.cost)",message="a header can have only one meaning",fieldPath=".remaining"
// +kubebuilder:validation:XValidation:rule="!has(self.limit) || !(has(self.reset) && self.limit == self.reset || has(self.cost) && self.limit == self.cost)",message="a header can have only one meaning",fieldPath=".limit"
// +kubebuilder:validation:XValidation:rule="!has(self.cost) || !has(self.reset) || self.cost != self.reset",message="a header can have only one meaning",fieldPath=".cost"
type ResponseHeaders struct {
	// wait names a header that asks callers to pause. Its value may be seconds, a duration, a date or a Unix time.
	// Calls pause whatever the answer's status is, so do not name a header that comes with every answer.
	// +optional
	Wait HeaderName `json:"wait,omitempty"`

	// limit names the header that gives the size of the quota.
	// +optional
	Limit HeaderName `json:"limit,omitempty"`

	// remaining names the header that says how much of the quota is left.
	// +optional
	Remaining HeaderName `json:"remaining,omitempty"`

	// reset names the header that says when the quota is full again. Its value may be seconds, a duration, a date or a
	// Unix time.
	// +optional
	Reset HeaderName `json:"reset,omitempty"`

	// cost names the header that says how much of the quota this one call used. Without it, each call counts as 1.
	// +optional
	Cost HeaderName `json:"cost,omitempty"`
}

// HeaderName is the name of an HTTP header, in any letter case.
//
// +kubebuilder:validation:MaxLength=128
// +kubebuilder:validation:XValidation:rule="self.matches('^[-_.a-zA-Z0-9]+$')",message="must be a header name such as X-Error, with no colon or value"
type HeaderName string
