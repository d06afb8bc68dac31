package permit

import "time"

// Verdict is the kind of an answer.
type Verdict string

// The verdicts.
const (
	// OK is a success or a redirect.
	OK Verdict = "ok"
	// Throttled is a rate limit, under any status code.
	Throttled Verdict = "throttled"
	// Unavailable is any 5xx but 501 and 505, or a failed connection.
	Unavailable Verdict = "unavailable"
	// Blocked is a bot challenge or a firewall.
	Blocked Verdict = "blocked"
	// Exhausted is a spent billing or plan quota.
	Exhausted Verdict = "exhausted"
	// Permanent is any other error.
	Permanent Verdict = "permanent"
)

// Verdicts lists the verdicts.
var Verdicts = [...]Verdict{OK, Throttled, Unavailable, Blocked, Exhausted, Permanent}

// Coverage says which calls a wait or a limit concerns. The empty value means that it is not known.
type Coverage string

// The coverages, from narrow to wide.
const (
	// CoversRoute is the calls with the same route, model and credential.
	CoversRoute Coverage = "Route"
	// CoversModel is the calls with the same model and credential.
	CoversModel Coverage = "Model"
	// CoversBucket is the calls that spend the same advertised budget.
	CoversBucket Coverage = "Bucket"
	// CoversCredential is the calls with the same credential.
	CoversCredential Coverage = "Credential"
	// CoversHost is all calls to the host.
	CoversHost Coverage = "Host"
)

// Coverages lists the coverages.
var Coverages = [...]Coverage{CoversRoute, CoversModel, CoversBucket, CoversCredential, CoversHost}

// Reading is everything that one answer says about pacing.
type Reading struct {
	Verdict Verdict `json:"verdict"`
	// Wait is how long the API asks everyone on this quota to pause. Zero means no stated wait.
	// An OK answer that spent the last of its budget has the time to the reset here.
	Wait time.Duration `json:"wait,omitempty"`
	// WaitIsReset is set if the API ordered no wait, and Wait is only the reset of a budget.
	WaitIsReset bool `json:"waitIsReset,omitempty"`
	// Cost is what the API says this call took from Requests, or zero if it does not say.
	Cost float64 `json:"cost,omitempty"`
	// Requests and Tokens are the tightest advertised budgets, or nil.
	Requests *Budget `json:"requests,omitempty"`
	Tokens   *Budget `json:"tokens,omitempty"`
	// InputTokens and OutputTokens are set where the API has a budget for each.
	InputTokens  *Budget `json:"inputTokens,omitempty"`
	OutputTokens *Budget `json:"outputTokens,omitempty"`
	// Covers says which calls the wait or refusal concerns, if the API states that.
	Covers Coverage `json:"covers,omitempty"`
	// Bucket is the API's name for the quota that the budgets describe, if it gave one.
	Bucket string `json:"bucket,omitempty"`
	// Reason says how the verdict was reached. It is a fixed phrase, never text from the answer,
	// so it is safe in status and logs.
	Reason string `json:"reason,omitempty"`
	// NoRetry is set when the API forbids a retry, or the answer carries data.
	NoRetry bool `json:"noRetry,omitempty"`
	// Local marks a throttle that concerns this call alone, such as a lock on one object.
	Local bool `json:"local,omitempty"`
	// Concurrency marks a throttle that the API says is about calls in flight.
	Concurrency bool `json:"concurrency,omitempty"`
}

// Served reports whether the API took the call as an ordinary one, even if it found fault with it.
func (r Reading) Served() bool { return r.Verdict == OK || r.Verdict == Permanent }

// HasBudget reports whether the answer advertises any budget.
func (r Reading) HasBudget() bool { return r.Requests != nil || r.HasTokenBudget() }

// HasTokenBudget reports whether the answer advertises a budget of tokens.
func (r Reading) HasTokenBudget() bool {
	return r.Tokens != nil || r.InputTokens != nil || r.OutputTokens != nil
}

// WaitIsTimeToFull reports whether the wait is only the time until a bucket is full, which its
// provider says refills all the while.
func (r Reading) WaitIsTimeToFull() bool {
	refills := func(b *Budget) bool { return b != nil && b.Refills }
	return r.WaitIsReset && (refills(r.Requests) || refills(r.Tokens) || refills(r.InputTokens) || refills(r.OutputTokens))
}

// Budget is an advertised quota as it stood when the API answered.
type Budget struct {
	// Limit is the size of the quota, or zero if not stated.
	Limit float64 `json:"limit,omitempty"`
	// Remaining is what is left. It is always stated, and never negative.
	Remaining float64 `json:"remaining"`
	// Reset is the time until the quota is whole again. It counts only if HasReset is set.
	Reset    time.Duration `json:"reset,omitempty"`
	HasReset bool          `json:"hasReset,omitempty"`
	// Window is the span that Limit applies to, or zero if not stated.
	Window time.Duration `json:"window,omitempty"`
	// Refills is set if the provider documents a bucket that refills steadily, so that a call fits
	// again long before Reset.
	Refills bool `json:"refills,omitempty"`
}
