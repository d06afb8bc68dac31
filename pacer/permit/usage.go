package permit

// Usage is how many tokens a call really took, as its answer states them.
type Usage struct {
	// InputTokens leaves out what was read from a cache, where the provider does not count that.
	InputTokens  int64 `json:"inputTokens,omitempty"`
	OutputTokens int64 `json:"outputTokens,omitempty"`
}
