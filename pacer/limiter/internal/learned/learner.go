package learned

import (
	"slices"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/inflight"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/unit"
)

// Learner paces one set of calls that may share a limit. The zero value knows nothing, and holds
// calls only by the starting cap. It is not safe for concurrent use.
//
// The caller owes it one Released for each Sent or Adopted. In between it may report the answer,
// with Answered and then Served or Refused.
type Learner struct {
	traffic traffic
	slots   inflight.Slots
	pause   pause
	start   startingCap
	// estimator is nil until a call is refused or a limit is restored, which keeps a Learner small.
	estimator *estimator
}

// Conditions is what a Learner needs to know of the limiter around it.
type Conditions struct {
	Now   unit.Instant
	Share unit.Share
	// Leads is set for the leader of a cluster. Under any share, it sees enough calls to learn for itself.
	Leads bool
	// InTouch is set while all other clusters hear this one. Only one cluster then learns each limit,
	// and the rest follow it.
	InTouch bool
	// MaxCooldown is the longest that anything may hold a call.
	MaxCooldown unit.Seconds
	// Declared is set if the policy declares any limit. DeclaredRate is its lowest rate of requests, or zero.
	Declared     bool
	DeclaredRate unit.Rate
}

// seesLittle reports whether the limiter has too small a share to learn the whole limit.
func (c Conditions) seesLittle() bool { return c.Share < tuning.SmallShare && !c.Leads }

// Call is a Learner's record of one call in flight. The caller keeps it with the call and hands it back.
type Call struct {
	sentAt unit.Instant
	// before is the calls sent earlier, and level those in flight with it, both in terms of the whole quota.
	before, level float64
	detached      bool
}

// number tells a call from the others of its Learner. It is at least one.
func (c Call) number() float64 { return c.before + 1 }

// Refusal is what an answer that throttled a call says.
type Refusal struct {
	// Wait is the wait that the API stated, or zero. The caller enforces it.
	Wait unit.Seconds
	// Concurrency is set if the API said that too many calls were in flight.
	Concurrency bool
	// Backlog is set if other calls were queued.
	Backlog bool
}

// ReadyAt returns when the pause and the learned limits let a call go. It leaves out the starting cap.
func (l *Learner) ReadyAt(share unit.Share) unit.Instant {
	if l.estimator == nil {
		return l.pause.until
	}
	return max(l.pause.until, l.estimator.readyAt(&l.slots, share))
}

// PausedUntil returns the end of the pause that followed the last refusal.
func (l *Learner) PausedUntil() unit.Instant { return l.pause.until }

// CallsSent returns how many calls were ever sent, in terms of the whole quota.
func (l *Learner) CallsSent() float64 { return l.traffic.sent }

// Sent records a call that was permitted now.
func (l *Learner) Sent(c Conditions) Call {
	call := l.launch(c.Now, c.Share)
	l.pause.sent(call, c.Now)
	if e := l.estimator; e != nil {
		e.teaches = c.InTouch && !e.following.active(c.Now)
		call.level = e.level(c.Share, l.slots.Own())
		e.sent(c, &l.traffic, call, l.slots.Own())
	}
	return call
}

// Adopted records a call in flight that another limiter permitted. It takes a slot and spends no rate.
func (l *Learner) Adopted(now unit.Instant) Call { return l.launch(now, unit.Whole) }

func (l *Learner) launch(now unit.Instant, share unit.Share) Call {
	corners := tuning.FewCorners
	if l.estimator != nil {
		corners = tuning.ManyCorners
	}
	l.slots.Held++
	return l.traffic.add(now, share, l.slots.Own(), corners)
}

// Answered records that an answer of any kind has come. It lets calls follow one that went alone.
func (l *Learner) Answered(call Call) { l.pause.ended(call, true) }

// Served records that the API took a call as an ordinary one.
func (l *Learner) Served(now unit.Instant, call Call) {
	l.traffic.noteServed(now.Sub(call.sentAt))
}

// Released frees the slot of a call, answered or not.
func (l *Learner) Released(now unit.Instant, call Call) {
	l.pause.ended(call, false)
	l.slots.Free(call.sentAt, now, call.detached)
}

// Detach marks a call whose pod now runs on a share of its own, or with false undoes that. A
// detached call does not count against this limiter's share of a cap.
func (l *Learner) Detach(call *Call, detached bool) {
	if call.detached == detached {
		return
	}
	call.detached = detached
	if detached {
		l.slots.Detached++
	} else {
		l.slots.Detached--
	}
}

// Limiting reports whether a learned rate or cap is in force.
func (l *Learner) Limiting() bool { return l.estimator.limiting() }

// ShortenPauses brings forward to an instant whatever would hold calls for longer.
func (l *Learner) ShortenPauses(latest unit.Instant) {
	l.pause.until = min(l.pause.until, latest)
	if e := l.estimator; e != nil {
		e.next = min(e.next, latest)
		e.latest().resume = min(e.latest().resume, latest)
	}
}

// DropLapsed drops a guess that has long held no call back. Call it when a call arrives.
func (l *Learner) DropLapsed(now unit.Instant) {
	if l.estimator == nil || !l.estimator.lapsed(now) {
		return
	}
	kept := l.estimator.withoutLimits()
	l.unlearn()
	l.estimator = kept
}

// Forget ends the pause and drops all that was learned. Calls in flight stay counted, and the starting cap stays as it is.
func (l *Learner) Forget() {
	l.pause = pause{}
	l.unlearn()
}

func (l *Learner) unlearn() {
	l.estimator = nil
	l.traffic.trace = slices.Clone(l.traffic.trace[max(len(l.traffic.trace)-tuning.FewCorners, 0):])
}
