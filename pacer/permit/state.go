package permit

import "time"

// State is what one limiter can hand to another. Amounts are in terms of the whole quota, and
// times count from the moment of the snapshot, so it crosses between clocks.
type State struct {
	Spend   []Spend   `json:"spend,omitempty"`
	Waits   []Wait    `json:"waits,omitempty"`
	Learned []Learned `json:"learned,omitempty"`
}

// OtherPartitions as a Spend's Partition stands for all that a snapshot left out. Its Debt is the
// greatest of theirs, and applies to every partition.
const OtherPartitions = "*"

// Spend is the use of one declared rate, which Tokens and either Per or Window.Every identify.
type Spend struct {
	Partition string        `json:"partition,omitempty"`
	Per       time.Duration `json:"per"`
	Tokens    bool          `json:"tokens,omitempty"`
	// Debt is the time until the burst is whole again.
	Debt time.Duration `json:"debt,omitempty"`
	// Used is the amount spent in the last Per, or in the Window.
	Used float64 `json:"used,omitempty"`
	// Age is how long before now Debt and Used stood so. A snapshot leaves it zero.
	Age time.Duration `json:"age,omitempty"`
	// Window is set for a calendar budget, which has no Per and no Debt.
	Window Window `json:"window,omitzero"`
}

// Window is one minute, hour, day or month of a calendar budget.
type Window struct {
	Every string `json:"every"`
	// Ends is the window's end, in seconds since 1970.
	Ends int64 `json:"ends"`
	// Spread is set if calls are spread over the window, because the one before was used up.
	Spread bool `json:"spread,omitempty"`
	// Kept is what the leader keeps back for pods that have fallen back.
	Kept float64 `json:"kept,omitempty"`
	// Recent is what the leader has granted in the last few seconds.
	Recent float64 `json:"recent,omitempty"`
	// Beyond is the part of the budget that the leader leaves to other clusters.
	Beyond float64 `json:"beyond,omitempty"`
	// Granted and Alone are what a pod has spent since the leader gave it Used: with that leader's
	// permits, and after it fell back.
	Granted float64 `json:"granted,omitempty"`
	Alone   float64 `json:"alone,omitempty"`
	// Tallies says what the last few leaders each added to Used.
	Tallies Tallies `json:"tallies,omitzero"`
	// Counted is when the leader took Used, and GrantedUpTo when it sent the last permit in Granted.
	Counted     Stamp `json:"counted,omitzero"`
	GrantedUpTo Stamp `json:"grantedUpTo,omitzero"`
}

// Stamp is an instant on the clock of one leader. The zero value means that it is not known.
type Stamp struct {
	// Leader is when that leader began, in milliseconds since 1970.
	Leader int64         `json:"leader"`
	At     time.Duration `json:"at"`
}

// After reports whether a stamp is known to be later than another. Two leaders' clocks cannot be compared.
func (s Stamp) After(other Stamp) bool {
	return s.Leader != 0 && s.Leader == other.Leader && s.At > other.At
}

// Tallies holds the tallies of the last four leaders, oldest first. Places that are not needed are zero.
type Tallies [4]Tally

// Tally is one leader's part in the count of a Window.
type Tally struct {
	// Began is when the leader first passed on a count of its own, in milliseconds since 1970. It
	// tells leaders apart and puts them in order.
	Began int64 `json:"began,omitempty"`
	// Added is what the leader granted or was told of by pods, and Used is the count with that in it.
	Added float64 `json:"added,omitempty"`
	Used  float64 `json:"used,omitempty"`
}

// OnCalendar tells whether the spend is that of a calendar budget.
func (s Spend) OnCalendar() bool { return s.Window.Every != "" }

// Matters tells whether anything is left of the spend at its age. A calendar window matters even
// after its end, as it says whether the next is spread.
func (s Spend) Matters() bool {
	return s.OnCalendar() || s.Age < s.Debt || s.Used > 0 && s.Age < s.Per
}

// Wait is a pause that the API ordered.
type Wait struct {
	// Quota is the limiter's own printable name for what is paused.
	Quota string        `json:"quota,omitempty"`
	Left  time.Duration `json:"left"`
	// Routes holds hashes of the routes that spend the paused bucket, if the wait concerns only one.
	Routes []uint32 `json:"routes,omitempty"`
}

// Learned is what is known of one quota's limit.
type Learned struct {
	Quota      string  `json:"quota,omitempty"`
	Rate       float64 `json:"rate,omitempty"`
	Concurrent int     `json:"concurrent,omitempty"`
	// Advertised marks a Rate that stands in for a budget, until the API states the budget again.
	Advertised bool `json:"advertised,omitempty"`
}
