package tuning

import "github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"

// Telling strays, which come at any pace, from the refusals of a limit.
const (
	// A refusal within RushLingers of the starting cap holding a call is taken for a limit. With a stated
	// wait it is RushLingersWithWait, since each refusal that is let pass then costs a wait.
	RushLingers         unit.Seconds = 0.1
	RushLingersWithWait unit.Seconds = 0.6
	// Before CalmAfter calls are served, the API has shown no pace that it keeps up, and a slow limit is likely.
	CalmAfter = 8
	// FirstStrayGap is the calls between strays that is assumed before any are counted.
	FirstStrayGap = 30
	// MostAssumedStrays is the largest part of calls that passes for strays with no cut tried. Above it
	// refusals are frequent enough to judge a cut quickly.
	MostAssumedStrays = 0.025
	// MostStrays is the largest part of calls that ever passes for strays. The rest is an outage.
	MostStrays = 0.8
	// StrayOddsGrowth bounds how far the odds of a stray may grow after they were proven.
	StrayOddsGrowth = 3
	// After StraysToEstablish, strays pass while a limit is in force too. After StraysToOutlast, the belief
	// in them survives a cluster.
	StraysToEstablish = 3
	StraysToOutlast   = 8
	// StraysKept is how many strays the estimate of their frequency looks back on.
	StraysKept = 30
	// Strays have ended after a gap in which StraysMissed were due. That happens by chance once in 20,000 gaps.
	StraysMissed = 10
	// A limit is taken to make the odds of a refusal LimitOdds times higher. It is believed once the log of
	// the odds in its favour passes MostSuspicion, which strays bring about once in some thousand calls.
	LimitOdds     = 8
	MostSuspicion = 6
	// EvenGaps in a row within EvenGapSpread of each other are a limit's, or EvenGapsAgainstProof where
	// strays were proven. Gaps below LeastEvenGap are often equal by chance.
	EvenGaps             = 4
	EvenGapsAgainstProof = 6
	EvenGapSpread        = 0.12
	LeastEvenGap         = 3
	// SingledOutByCap refusals in a row, each of the one call with the most in flight, end an unproven belief in strays.
	SingledOutByCap = 2
	// The first cut is bounded by what was served since the earliest of the last PassedKept strays that
	// lies within RecentlyPassed calls. A limit may have changed since an older one, or served a burst.
	PassedKept     = 8
	RecentlyPassed = 40
	// Strays that hit more than FrequentStrays of the calls could hide a limit, so a cut is tried again
	// after StraysBelieved, or after StraysBelievedStreaks times as long as the last try took.
	FrequentStrays                     = 0.01
	StraysBelieved        unit.Seconds = 120
	StraysBelievedStreaks              = 30
)

// Judging whether cuts help.
const (
	// Cuts are undone at FailuresToUndo. An overshoot counts one if less was served than a steady limit
	// would have served. It counts CruiseFailure if it came below an estimate, WeakFailure where a slow
	// limit or a cap could explain it, and SlightFailure in a search or a probe, which expect it.
	FailuresToUndo = 2.5
	WeakFailure    = 0.5
	CruiseFailure  = 1.15
	SlightFailure  = 0.2
	// A probe that is refused only after LongGap calls takes one failure back.
	LongGap = 100
	// Each undoing that proves wrong asks for FailuresToUndo more, up to MostMistakes times.
	MostMistakes = 3
	// StreakMemory is the weight that older gaps keep at each overshoot, so that the latest count most.
	StreakMemory = 0.8
	// DeepestCut is the least rate, as a part of the highest that the API has served between two overshoots.
	// It leaves room for a limit that falls, and keeps enough calls going to judge the cut by.
	DeepestCut = 0.75
	// Undoing must serve UndoGain times what the cuts did, over the next UndoCheckRefusals. Below
	// StraysWorthACheck the cuts were too slight for that to show.
	UndoGain          = 1.2
	UndoCheckRefusals = 16
	StraysWorthACheck = 0.1
	// Undoing is a mistake at once if, over UndoCheckWaits or more stated waits, it serves less than
	// UndoLoss of what the cuts would have served during those waits alone.
	UndoCheckWaits = 2
	UndoLoss       = 0.4
)

// Recovery to the last good rate.
const (
	// A rate is good once it has run for GoodRunTime and GoodRunCalls. A bucket's burst is usually over sooner.
	GoodRunCalls              = 10
	GoodRunTime  unit.Seconds = 4
	// GoodRateTime is the time over which a good rate is measured.
	GoodRateTime unit.Seconds = 10
	// StillHeld is how recently a search must have held a call back to count as still pushing the pace.
	StillHeld unit.Seconds = 1
	// BurstRise is the rise in pace within GoodRunTime that marks a burst.
	BurstRise = 3
	// The good rate is tried again after RecoveryDelay, or RecoveryWaits times a stated wait. The delay
	// doubles each time that it is refused.
	RecoveryWaits              = 2
	RecoveryDelay unit.Seconds = 2
	// Refusals that last LeastOutage, and the time of LeastOutageCalls, are an outage. The good rate then
	// comes back at once.
	LeastOutageCalls              = 3
	LeastOutage      unit.Seconds = 0.9
	// SlightCut is the part of the good rate above which an estimate is left to its probes.
	SlightCut = 0.85
	// A probe that finds an estimate within CloseEstimates of the last confirms a cut.
	CloseEstimates = 0.05
)
