package learned

import (
	"cmp"
	"math"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// Queue says how the calls that wait for a Learner stand.
type Queue int

const (
	// Empty means that no call waits, and that no stated wait is in force.
	Empty Queue = iota
	// Held means that a stated wait is in force, or that something other than the starting cap holds the next call.
	Held
	// Due means that only the starting cap can hold the next call.
	Due
)

// startingCap limits the calls in flight to an API that is not known yet. It grows while calls queue behind it.
type startingCap struct {
	// slots is the cap. Zero means that it has its first size.
	slots float64
	// holding is set while calls queue behind the cap, which they have since holdingSince.
	holdingSince unit.Instant
	holding      bool
	// resuming applies the cap to the backlog of a wait, even where limits are declared.
	resuming bool
}

func (s *startingCap) size() float64 { return cmp.Or(s.slots, tuning.StartSlots) }

func (s *startingCap) set(slots float64) { s.slots, s.holding = slots, false }

// OpenStart grows the starting cap for the time that calls have queued behind it, and returns when
// it lets the next one go. Call it whenever the queue or the calls in flight have changed.
func (l *Learner) OpenStart(c Conditions, queue Queue) unit.Instant {
	s := &l.start
	next := float64(l.slots.Held + 1)
	doubling := l.doublingTime()
	if s.holding && s.holdingSince < c.Now {
		doublings := float64(c.Now.Sub(s.holdingSince) / doubling)
		s.slots = min(s.size()*math.Exp2(doublings), 2*next+s.size())
	}
	s.holding = false
	if queue == Empty && c.Now >= l.pause.until {
		s.resuming = false
	}
	// The cap must count as open at the instant that is returned below, in spite of rounding.
	const rounding = 1 + 10*unit.Epsilon
	if queue != Due || next <= s.size()*rounding || !l.startApplies(c) {
		return unit.LongAgo
	}
	s.holding, s.holdingSince = true, c.Now
	return c.Now.Add(doubling * unit.Seconds(math.Log2(next/s.size())))
}

// doublingTime returns how long calls must queue behind the starting cap for it to double. That is
// one round of calls, where those are quick, so the new slots open one by one and not in a clump.
func (l *Learner) doublingTime() unit.Seconds {
	round := unit.Seconds(l.traffic.quickest)
	if round == 0 || unit.Per(l.start.size(), round) >= tuning.FastStartRate {
		return tuning.StartDoubling
	}
	return unit.Clamp(round, tuning.LongestWay, tuning.StartDoubling)
}

// rushed reports whether a refused call went as the starting cap was opening, or was one of the first.
// One of the first counts only where letting it pass is costly: if more calls are about to go, or it orders a wait.
func (s *startingCap) rushed(r refusedCall) bool {
	amongFirst := r.before < tuning.StartSlots && r.level > 1
	if amongFirst && (r.Backlog || r.Wait > 0) {
		return true
	}
	within := tuning.RushLingers
	if r.Wait > 0 {
		within = tuning.RushLingersWithWait
	}
	return s.holdingSince > 0 && r.sentAt < s.holdingSince.Add(within)
}

// startApplies reports whether the starting cap is in force. Under a learned rate it stays, so that
// calls which are held up on their way cannot pile up and reach the API in a clump.
func (l *Learner) startApplies(c Conditions) bool {
	if l.Limiting() {
		return l.estimator.cap.state == noCap && l.estimator.latest().known()
	}
	return l.start.resuming || !c.Declared
}

// HeldByStart reports whether the starting cap held a call at the last OpenStart.
func (l *Learner) HeldByStart() bool { return l.start.holding }

// WidenStart adds a slot to a starting cap that is in use. Call it for each served call that an
// advertised budget guards, so that the cap opens as fast as answers come.
func (l *Learner) WidenStart() {
	if l.start.size() < float64(2*l.slots.Held) {
		l.start.slots = l.start.size() + 1
	}
}

// ResumeSlowly makes the backlog of a stated wait leave under the starting cap, even where limits are declared.
func (l *Learner) ResumeSlowly() {
	if !l.Limiting() {
		l.start.resuming = true
	}
}

// StartingCap returns the calls in flight that the starting cap allows.
func (l *Learner) StartingCap() float64 { return l.start.size() }

// InheritStartingCap gives a new Learner the StartingCap of another.
func (l *Learner) InheritStartingCap(slots float64) { l.start.set(max(slots, tuning.StartSlots)) }
