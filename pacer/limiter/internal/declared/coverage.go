package declared

import "github.com/egress-pacer/egress-pacer/pacer/permit"

// coverage keeps a new leader from counting an earlier one's permits twice. Each pod reports its last
// count and the permits that it has had since. But a pod that kept its stream for longer has a later
// count, which includes those permits. The pods may report in any order.
type coverage struct {
	// counted is the stamp of the latest count.
	counted permit.Stamp
	// added sums the permits that were added to the count, and addedUpTo is the stamp of the last of them.
	added     float64
	addedUpTo permit.Stamp
}

// noteCount takes in the stamp of a count, and returns how many of the added permits that count includes.
func (c *coverage) noteCount(counted permit.Stamp) (included float64) {
	if counted.Leader > c.counted.Leader || counted.After(c.counted) {
		c.counted = counted
	}
	if !counted.After(c.addedUpTo) {
		return 0
	}
	included, c.added = c.added, 0
	return included
}

// noteGranted takes in a pod's permits, and returns how many to add. If a count may lack any, that is all of them.
func (c *coverage) noteGranted(granted float64, upTo permit.Stamp) (toAdd float64) {
	switch {
	case granted == 0 || c.counted.After(upTo):
		return 0
	case upTo.Leader < c.addedUpTo.Leader:
		// Only the latest leader's permits are followed. These stay added.
		return granted
	case upTo.Leader > c.addedUpTo.Leader:
		c.added, c.addedUpTo = 0, upTo
	}
	c.added += granted
	c.addedUpTo.At = max(c.addedUpTo.At, upTo.At)
	return granted
}

// takeBack lowers the limiter's own count by permits that turn out to be in the handed one.
func (b *budget) takeBack(amount float64) {
	b.own = max(b.own-amount, 0)
	b.ownKnown = max(b.ownKnown-amount, 0)
	b.ownAtMark = max(b.ownAtMark-amount, 0)
}
