package gate

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/stream"
)

const (
	firstPause   = 40 * time.Millisecond
	standbyPause = time.Second
	longestPause = 2 * time.Second
)

// backoff is the bound on the random pause before a redial. Zero stands for firstPause.
type backoff time.Duration

// pause returns how long to wait after a failure. The pause stays shorter while a standby answers,
// since the managers are then not overloaded, and the next dial may reach the leader.
func (b *backoff) pause(failure error) time.Duration {
	bound := max(time.Duration(*b), firstPause)
	if errors.Is(failure, stream.ErrNotLeader) {
		bound = min(bound, standbyPause)
	}
	*b = backoff(min(bound*5/4, longestPause))
	return rand.N(bound)
}
