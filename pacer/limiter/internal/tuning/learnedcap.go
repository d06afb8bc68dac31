package tuning

import "github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"

// When calls in flight are suspected of a refusal. A level is a number of calls in flight, and a
// round is one call for each slot.
const (
	// Two levels are alike within one of AlikeLevelParts, as the limiter counts a call for longer than
	// the API does. NearPeakCalls widens that for a small peak.
	AlikeLevelParts = 7
	NearPeakCalls   = 2
	// A level is seldom reached if fewer than SeldomAtPeak calls were sent at it, or if it is
	// UnusualLevel times the usual one. That is a mean over one round and UsualLevelCalls more.
	SeldomAtPeak    = 8
	UnusualLevel    = 1.15
	UsualLevelCalls = 4
	// A first overshoot is enough for a trial if QuickCallRounds were served before it, and its refusal
	// came within QuickRefusalCalls. A wrong trial then costs next to nothing.
	QuickCallRounds   = 2
	QuickRefusalCalls = 2
	// Each failed trial doubles the overshoots before the next, up to MostFailedTrials times.
	MostFailedTrials = 5
)

// The trial of a cap.
const (
	// A trial lasts TrialRounds and CapLeastCalls more, enough to empty a bucket that had refilled a
	// little.
	TrialRounds   = 4
	CapLeastCalls = 10
	// It runs below the suspected level by one of TrialMarginParts, counting TrialMarginCalls more. A long
	// trial can afford only one of LongTrialMarginParts.
	TrialMarginParts     = 12
	TrialMarginCalls     = 3
	LongTrialMarginParts = 30
	// A teacher only estimates the calls in flight, so its margin is at least one of RoughTrialMarginParts.
	RoughTrialMarginParts = 4
	// A refusal within RelapseRounds of setting a cap shows that the cap did not help.
	RelapseRounds = 3
	// CapPause is the pause after a refusal that a cap explains. A slot frees at any moment.
	CapPause unit.Seconds = 0.002
)

// Keeping and probing a cap.
const (
	// A cap that has long held is probed after CapPeriod calls or CapPeriodRounds, whichever is more. That
	// keeps refusals under two in a thousand.
	CapPeriod       = 800
	CapPeriodRounds = 40
	// NamedCapGrowth multiplies the period each time that the API names its cap as the cause.
	NamedCapGrowth = 3
	// CapPaceTime is the time before an overshoot whose pace says what a stated wait costs.
	CapPaceTime unit.Seconds = 1
	// A step of a probe is taken as served after CapStepRounds and CapLeastCalls more.
	CapStepRounds = 2
	// The cap is dropped when the step exceeds CapMostStep and one of CapStepParts of it.
	CapMostStep  = 2
	CapStepParts = 4
	// A refusal within the cap trims it by one of CapTrimParts, and all such by one of CapFloorParts.
	// Beyond that, something other than the cap is at work.
	CapTrimParts  = 25
	CapFloorParts = 8
)
