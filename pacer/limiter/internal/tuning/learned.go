package tuning

import "github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"

// This file tunes how a learned rate is searched for, kept and probed. learnedcap.go, learnedfit.go
// and learnedstrays.go tune the rest of the learner. The comment on package learned explains the terms.

// The starting cap.
const (
	// StartSlots is how many calls in flight an unknown API gets at first, as many as a browser opens.
	StartSlots = 6
	// StartDoubling is the longest that calls queue behind the cap before it doubles, so that slow
	// calls are not held for rounds on end.
	StartDoubling unit.Seconds = 0.2
	// FastStartRate is the pace above which the cap doubles no faster than that. A backlog then drains
	// quickly anyway, and each further call on its way is one more refusal if there is a limit.
	FastStartRate unit.Rate = 420
)

// What is kept of the traffic.
const (
	// A trace has FewCorners until a call is refused, to keep a learner small, and then ManyCorners,
	// enough to fit a window to.
	FewCorners  = 12
	ManyCorners = 96
	// OvershootsKept is how many overshoots a limit is fitted to. Older ones may be of another limit.
	OvershootsKept = 4
	// A gap of Lull, in which calls were LullSlowdown times rarer, ends a stretch of work.
	LullSlowdown              = 10
	Lull         unit.Seconds = 10
	// SmallShare is the share below which a limiter sees too little to learn the whole limit.
	SmallShare unit.Share = 0.5
	// LeastWeighedShare bounds how many calls of the whole quota one refusal stands for.
	LeastWeighedShare unit.Share = 0.001
)

// Keeping to a learned rate.
const (
	// Cruise is the part of an estimate that is used between probes. The rest absorbs jitter.
	Cruise = 0.99
	// LeastLearnedRate keeps a rate from collapsing: one call in ten minutes.
	LeastLearnedRate unit.Rate = 1.0 / 600
	// TimerLateness is how late a timer may be and still be made up for.
	TimerLateness unit.Seconds = 0.005
	// WindowSlack is how much later than the next a call may reach the API.
	WindowSlack unit.Seconds = 0.02
	// A rest earns a burst of BurstPart of the limit's size, less BurstMargin calls, as the size is an estimate.
	BurstPart   = 0.9
	BurstMargin = 2
	// A search that holds no call back for SearchLapse is dropped, as demand has not reached a limit.
	// So is an estimate that rests on fewer than OvershootsToTest, after StaleAfter. A slow rate first
	// gets the time of LapseCalls.
	OvershootsToTest              = 3
	LapseCalls                    = 10
	SearchLapse      unit.Seconds = 5
)

// Searching for a rate.
const (
	// LeastSearchRate is the lowest rate that a search starts from. A lower one would take long to climb.
	LeastSearchRate unit.Rate = 4
	// RecentRateTime is the time before an overshoot whose pace a search may start from.
	RecentRateTime unit.Seconds = 2
	// Of a stated wait, WaitCounted or WaitPartCounted lowers that pace, whichever is more. The rest may be a penalty.
	WaitPartCounted              = 0.2
	WaitCounted     unit.Seconds = 0.4
	// A search grows by a factor of e in SearchTime, or in SearchLags times what a refusal takes to
	// come, so that few calls are on their way when it does. One call adds at most MostSearchStep of the rate.
	SearchLags                  = 5
	MostSearchStep              = 0.5
	SearchTime     unit.Seconds = 1
	// Where refusals lasted, a search is gentle up to GentleWindowRise times its start, so that it does not
	// spend the next window early. It then grows over GentleWindowRamps times the first run and its
	// pause, and at most over LongestGentleRamp.
	GentleWindowRise               = 1.5
	GentleWindowRamps              = 2
	LongestGentleRamp unit.Seconds = 20
	// Where fewer than SmallBucket calls brought a stated wait, a search grows over GentleBucketRamp, up
	// to GentleBucketRise times its start. A small bucket shows its rate only to a slow search.
	SmallBucket                   = 60
	GentleBucketRamp unit.Seconds = 3
	GentleBucketRise              = 4
	// On the evidence of under FewCalls, a rate falls by at most a factor of SteepDrop, as strays
	// may be the cause. Where lone calls were refused too, the limit is likely slow, and that is SteepestDrop.
	FewCalls     = 4
	SteepDrop    = 3
	SteepestDrop = 8
)

// The period, which is the calls between two probes.
const (
	// A new estimate is kept for FirstPeriodFactor times the calls that it rests on, or those of
	// ShortestPeriod if they are fewer. It is soon tested, as it may be wrong.
	FirstPeriodFactor              = 2
	ShortestPeriod    unit.Seconds = 1
	// A period is at least LeastPeriod calls, or PeriodRuns times the calls that the estimate rests on.
	LeastPeriod = 30
	PeriodRuns  = 3
	// Estimates are alike within LikeEstimates of each other.
	LikeEstimates = 0.1
	// A probe that finds a like estimate multiplies the period by PeriodGrowth, and a refusal
	// before the probe by PeriodShrink.
	PeriodGrowth = 4
	PeriodShrink = 0.7
	// CallsPerRefusal is the steady period for each refusal that a probe costs. It keeps refusals under
	// two in a thousand. Costly probes stretch it to at most LongestPeriod, so that a risen limit is found.
	CallsPerRefusal              = 750
	LongestPeriod   unit.Seconds = 300
	// SteadyPeriod is the least steady period of a fast API, whose probes cost a pause of many calls.
	SteadyPeriod unit.Seconds = 4
	// PeriodWindows is the least period in windows, as a probe of a window takes a few to show.
	PeriodWindows = 4
	// A pause that wastes quota comes at most once in PausesPerPeriod times its length, and once
	// estimates agree, in PausesPerSteadyPeriod.
	PausesPerPeriod       = 18
	PausesPerSteadyPeriod = 120
	// A probe doubles the rate in one of RampsPerPeriod parts of the period. It is slower where a refusal
	// is slow to come (RampLags of those), shows late (RampWindows) or costs a pause (RampPauses).
	RampsPerPeriod = 3
	RampLags       = 8
	RampWindows    = 5
	RampPauses     = 10
	// A rate from another limiter is kept for RestoredPeriod or RestoredPeriodCalls, and then probed
	// over RestoredRamp or RestoredRampCalls. It was right a moment ago, but nothing says for how long.
	RestoredPeriod      unit.Seconds = 10
	RestoredPeriodCalls              = 5
	RestoredRamp        unit.Seconds = 3
	RestoredRampCalls                = 2
)

// CommonWindows are the lengths of window at whose ends an API that stays shut is tested.
var CommonWindows = [...]unit.Seconds{1, 2, 3, 5, 10, 30, 60}

// Pauses after a refusal that states no wait.
const (
	// The first pause is the time of PauseCalls, which leaves an empty bucket a little room. It lies
	// between LeastFirstPause and LongestFirstPause.
	PauseCalls                     = 2
	LeastFirstPause   unit.Seconds = 0.1
	LongestFirstPause unit.Seconds = 1
	// While refusals go on, the pause is PauseGrowth times as long as they have lasted, up to
	// LongestFirstPause. It is then PausePart of that time, up to LongestOutagePause, so that the end of
	// an outage is noticed within seconds. It is shortened by up to PauseSpread.
	PauseGrowth                     = 3
	PausePart                       = 0.25
	LongestOutagePause unit.Seconds = 3
	PauseSpread                     = 1.0 / 3
	// A fresh quota that went within RushTime, faster than RushRate, is taken for a window. Pauses then
	// grow by as much as RushPauseGrowth, up to LongestPause, so that calls do not use up their tries before it opens.
	RushTime        unit.Seconds = 2
	RushPauseGrowth              = 9
	RushRate        unit.Rate    = 5
	LongestPause    unit.Seconds = 15
	// AloneLags is how long the first call after a pause goes alone, in times that a refusal took to come.
	AloneLags = 3
)

// How a cluster learns a limit that it shares with others.
const (
	// TeachesFor is how long a cluster goes on teaching after its limit last held a call back.
	TeachesFor unit.Seconds = 2
	// A follower goes its own way once LessonsMissed lessons have not come. The store's rounds take 0.25 to 2 seconds.
	LessonsMissed               = 3
	ShortestLesson unit.Seconds = 1
	LongestLesson  unit.Seconds = 6
	// FollowersSlowDownIn is how long a cut takes to reach the followers. A teacher ignores their refusals in that time.
	FollowersSlowDownIn unit.Seconds = 1
	// After a cut to less than LargeCut of its rate, a teacher ignores its own refusals for FollowersSlowDownIn.
	LargeCut = 0.83
	// TeachersSearchTime replaces SearchTime once a teacher has outgrown its estimate, so that its followers can keep up.
	TeachersSearchTime unit.Seconds = 2
	// CleanRun is how many calls with no refusal show a teacher that its pace keeps to a true limit.
	CleanRun = 600
	// LoneShare is the share from which no other cluster is busy.
	LoneShare = 0.75
	// AfterTrial is the part of its earlier rate that a cluster takes once undoing its cuts has met a limit.
	// With more, the clusters that the trial disturbed draw further refusals. A teacher's followers slow down with it.
	AfterTrial         = 0.6
	AfterTeachersTrial = 0.85
	// Cuts may then be undone again once a rate has fallen to DeepCut of its peak. Clusters that are out of
	// touch take up what the others leave, so a true limit drives their rates much lower.
	DeepCut           = 0.2
	DeepCutOutOfTouch = 0.05
	// They may also be undone if, ClustersSlowDownIn later, overshoots still hit PersistentPart of the calls.
	PersistentPart                  = 0.04
	ClustersSlowDownIn unit.Seconds = 3
	// That takes OvershootsToPersist of them. The earlier ones keep the weight TrialMemory at each new one.
	OvershootsToPersist = 5
	TrialMemory         = 0.9
)
