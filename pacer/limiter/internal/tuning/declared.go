package tuning

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// How declared rates are kept.
const (
	// BurstDivisor gives the part of a window that may go at once when the policy names no burst.
	BurstDivisor = 10
	// GlobalBurstDivisor takes its place while clusters share the rate, unless HandoverPause allows more.
	GlobalBurstDivisor = 50
	// HandoverPause is the longest that a cluster waits before it uses a share that another gave up.
	HandoverPause unit.Seconds = 1
	// LeastBurst is over one call, so that a timer that fires late can be made up for.
	LeastBurst = 1.25
	// ColdAfter is how long a rate must rest for its next call to need a new connection.
	ColdAfter unit.Seconds = 1
	// ColdLag is the longest that refill waits for the first answer after such a rest. The API
	// starts to count only when the call reaches it.
	ColdLag unit.Seconds = 0.5
	// AnswerLag delays that refill a little more, for an API that counts in milliseconds.
	AnswerLag unit.Seconds = 0.005
	// LongPauseCalls and the window's margin, whichever lasts longer, bound the pause that a full window
	// may repeat in each span. Late timers cause shorter ones, and evening those out would cost quota.
	LongPauseCalls = 2
	// FullDivisor says when a window that is handed over counts as full: within this part of its
	// size. A full window was spent evenly.
	FullDivisor = 50
)

// How calendar budgets are kept.
const (
	// SpreadOver is the part of a window that its calls are spread over, so that the last still fit.
	SpreadOver = 0.97
	// CalendarMargin allows for the API's clock and for a call's way there. A window opens this late,
	// and a call this near the edge between two windows counts in both.
	CalendarMargin unit.Seconds = 0.25
	// CountKnownAfter is how long after a call every pod that has not fallen back knows of it.
	CountKnownAfter unit.Seconds = 4
	// CeilingWait is about how long other clusters take to leave more of a budget.
	CeilingWait unit.Seconds = 1
	// LeastOverdrawn is the least that must be left of a share for a call to overdraw it.
	LeastOverdrawn = 1e-3
)

// What a summary shows.
const (
	// ShortestBudget is the shortest span of a rate that is shown as a budget.
	ShortestBudget = time.Minute
	// RefusalShownFor is how long the limit that refused a call is named as holding calls.
	RefusalShownFor unit.Seconds = 5
)
