package limiter

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/limiter/internal/declared"
)

// Each cap on calls in flight has promises of its own. These methods name a cap by its policy
// route, or by "" for the destination's, and ignore one that does not exist.

// SetSpare sets how many slots of each partition may be promised or granted beyond one a pod.
// Until it is called there is no such bound.
func (l *Limiter) SetSpare(now time.Time, policyRoute string, slots int) {
	l.advanceClock(now)
	set := l.limitsOf(policyRoute)
	if set == nil {
		return
	}
	promises := l.keepPromises(set)
	if promises.Spare != slots {
		promises.Spare = slots
		l.queue.RecheckAll()
	}
}

// Promise notes that a pod may take this many slots of every partition without asking.
func (l *Limiter) Promise(now time.Time, policyRoute, pod string, slots int) {
	l.advanceClock(now)
	set := l.limitsOf(policyRoute)
	if set == nil || set.promises == nil && slots <= 1 {
		return
	}
	if l.keepPromises(set).Promise(pod, slots) {
		l.queue.RecheckAll()
	}
}

// Affordable returns the most slots that a pod can be promised now.
func (l *Limiter) Affordable(policyRoute, pod string) int {
	set := l.limitsOf(policyRoute)
	if set == nil {
		return 1
	}
	return l.keepPromises(set).Affordable(pod)
}

// TakeRecalls appends the promises that have kept a call waiting since it was last called. Only
// Advance makes recalls, so those that are taken right after it never name a pod that has gone.
func (l *Limiter) TakeRecalls(recalls []Recall) []Recall {
	recalls = append(recalls, l.recalls...)
	l.recalls = l.recalls[:0]
	return recalls
}

// keepPromises starts the count when it is first needed.
func (l *Limiter) keepPromises(set *limitSet) *declared.Promises {
	if set.promises != nil {
		return set.promises
	}
	set.promises = declared.NewPromises()
	for _, c := range l.calls {
		for p := range c.partitions {
			if p.limits == set && c.state != waiting {
				p.countPromised(c, 1)
			}
		}
	}
	return set.promises
}

// countPromised adds to the slots that a call's pod holds in the partition, or takes from them.
func (p *partition) countPromised(c *call, change int) {
	if p.limits.promises != nil {
		p.limits.promises.Count(c.ticket.Pod, &p.usage, change)
	}
}

// promisesAllow reports whether a call may take a slot of a partition.
func (p *partition) promisesAllow(c *call) bool {
	set := p.limits
	return set.promises == nil || set.MaxConcurrent == 0 || set.promises.Allow(c.ticket.Pod, &p.usage)
}

// recallUnused asks back the promises that keep a call from a slot of a partition.
func (l *Limiter) recallUnused(c *call, p *partition) {
	for pod, inUse := range p.limits.promises.Unused(&p.usage) {
		l.recalls = append(l.recalls, Recall{Destination: c.request.Destination, PolicyRoute: p.limits.policyRoute, Pod: pod, InUse: inUse})
	}
}
