package permit

import "time"

// Teaching is what clusters tell each other of a limit that nobody has declared. One cluster, the
// teacher, learns the limit. The others, its followers, keep to their shares of its pace.
type Teaching struct {
	Lessons  []Lesson
	Setbacks []Setback
}

// Empty reports whether there is no lesson and no setback.
func (t Teaching) Empty() bool { return len(t.Lessons)+len(t.Setbacks) == 0 }

// Lesson is a teacher's present pace for one quota, in terms of the whole quota.
type Lesson struct {
	Quota string
	// Rate is calls a second, and Concurrent calls in flight. Zero means that there is no such limit.
	Rate, Concurrent float64
	// RateIsSettled and CapIsConfirmed are set once these are more than guesses.
	RateIsSettled, CapIsConfirmed bool
	// AmongStrays is set if the API refuses some calls at any pace.
	AmongStrays bool
}

// Setback says that the API has refused a follower that kept to its lesson. It is told once and may
// be lost, which does no harm: a pace that is too high soon draws another refusal.
type Setback struct {
	Quota string
	// Ago is how long ago the refused call was sent, and Wait is the wait that the API stated.
	Ago, Wait time.Duration
	// Concurrency is set if the API said that too many calls were in flight.
	Concurrency bool
}
