package limiter

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/learned"
	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/rank"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// TakeTeaching returns what other clusters should know of the busiest learned limits: at most the
// given number of lessons, and of setbacks. It returns each setback once.
func (l *Limiter) TakeTeaching(now time.Time, most int) permit.Teaching {
	l.advanceClock(now)
	lessons, setbacks := rank.Top[permit.Lesson]{Size: most}, rank.Top[permit.Setback]{Size: most}
	conditions := l.conditions()
	for a := range l.watched.accounts.All() {
		for learner, name := range a.learners {
			if lesson := learner.Lesson(conditions); lesson != (permit.Lesson{}) {
				lesson.Quota = name()
				lessons.Offer(1+learner.CallsSent(), lesson)
			}
			if setback, has := learner.TakeSetback(l.now); has {
				setback.Quota = name()
				setbacks.Offer(1+learner.CallsSent(), setback)
			}
		}
	}
	return permit.Teaching{Lessons: lessons.Values(), Setbacks: setbacks.Values()}
}

// Hear follows the lessons of other clusters, and learns from the setbacks of this one's followers.
func (l *Limiter) Hear(now time.Time, teaching permit.Teaching) {
	l.advanceClock(now)
	for _, lesson := range teaching.Lessons {
		l.follow(lesson)
	}
	for _, setback := range teaching.Setbacks {
		l.hearSetback(setback)
	}
}

func (l *Limiter) follow(lesson permit.Lesson) {
	a, name := l.accountNamed(lesson.Quota)
	if a == nil || name.extent == allOfHost {
		return
	}
	routes := a.routesNamed(name)
	switch {
	case len(routes) == 1:
		routes[0].learner.Follow(l.conditions(), lesson)
	case name.extent == allOfAccount || len(routes) > 1:
		a.bindTogether(routes).Follow(l.conditions(), lesson)
	}
	l.noteNewLimit(a, routes)
}

func (l *Limiter) hearSetback(setback permit.Setback) {
	a, name := l.accountNamed(setback.Quota)
	if a == nil {
		return
	}
	if learner := a.findLearner(name); learner != nil {
		learner.HearSetback(l.conditions(), setback)
		l.recheckRoutes(a)
	}
}

// findLearner returns the learner of the one route in a name, or else the one that routes share. It may return nil.
func (a *account) findLearner(name scopeName) *learned.Learner {
	if len(name.routes) == 1 {
		if r := a.findRoute(name.routes[0]); r != nil {
			return &r.learner
		}
	} else if a.sharedByRoutes != nil {
		return &a.sharedByRoutes.learner
	}
	return nil
}
