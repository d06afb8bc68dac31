package tuning

import "github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"

// Bounds on what a limiter believes and keeps.
const (
	// MostCallsBeyondQueue is how many calls one pod may have besides its queue. No real pod comes near it.
	MostCallsBeyondQueue = 1 << 16
	// LongestName is how many bytes of each part of a key count. A host name and a few hashes fit.
	LongestName = 300
	// MostRoutes is how many routes of one account are kept apart. More are seldom busy at once.
	MostRoutes = 256
	// IdleRoutesCompared is how many idle routes are compared to find one to drop.
	IdleRoutesCompared = 4
	// MostIdleValues is how many partitions the policy routes have before idle ones go on a shelf, and
	// ClearShelvesEvery how often the spends there that no longer matter are dropped.
	MostIdleValues                 = 1024
	ClearShelvesEvery unit.Seconds = 5
	// KeepIdle is how long an idle account is remembered when there is room for it.
	KeepIdle unit.Seconds = 600
	// ClockStep is how far time must go back to count as a clock that was set.
	ClockStep unit.Seconds = 60
	// GuessedRetry is the time that a refusal gives when nothing says how long the call would wait.
	GuessedRetry unit.Seconds = 1
)

// About how many bytes the limiter keeps for each thing, so that it can stay within a memory limit.
const (
	AccountBytes = 600
	HostBytes    = 800
	RouteBytes   = 600
	ShelvedBytes = 160
	LaneBytes    = 1200
	// LearningBytes is added for a route once it has been refused, as its learner then keeps evidence.
	LearningBytes = 4000
)

// What status and snapshots look at.
const (
	// BusyFor is how long the busiest route stays so without a call.
	BusyFor unit.Seconds = 10
	// NoveltyCalls is about how many calls are looked back on for credentials that are never used
	// twice, and MostlyNovel the part of them at which status says so.
	NoveltyCalls = 50
	MostlyNovel  = 0.9
	// ClearlyLower is how much lower a limit must be to replace another source's in status, so that status does not flicker.
	ClearlyLower = 0.95
	// A limit has ample credit while it would let more go at once than its rate gives in AmpleSpan, and
	// is not nearly spent. Its rate then says nothing about how fast calls may go. The span is well over
	// a minute, so that a limit by the minute always counts as a pace.
	AmpleSpan unit.Seconds = 120
	// Candidates bounds the accounts and partitions that a snapshot reads, and so how long it holds up
	// permits. CandidatesKept is how many of each ranking stay when that is reached.
	Candidates     = 512
	CandidatesKept = 32
	// RoutesFullyHandedOn is how many policy routes get as many spends in a snapshot as the destination does. More share those entries.
	RoutesFullyHandedOn = 8
	// RoutesHandedOn is how many routes go into a snapshot with one wait or limit.
	RoutesHandedOn = 16
)
