package dialect

import (
	"net/http"
	"sync"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/advert"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// maxSpellings is how many hosts' spellings are remembered.
const maxSpellings = 1024

// Spellings remembers how each host writes its budget, so that the pacer's own 429 can be written
// the same way: a client such as Octokit reads only its API's headers, in its API's form.
// The zero value is ready, and safe for concurrent use.
type Spellings struct {
	mu     sync.Mutex
	byHost map[string]hostSpelling
}

type hostSpelling struct {
	advert.Spelling
	// limit is the latest that the host advertised.
	limit float64
}

// Note remembers the spelling of the request budget in a host's answer, if it had one.
func (s *Spellings) Note(host string, result *Result) {
	if !result.spelling.Writable() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.byHost[host]
	noRoom := !known && len(s.byHost) >= maxSpellings
	if s.byHost == nil || noRoom {
		// Hosts that are still in use come back with their next answer.
		s.byHost = map[string]hostSpelling{}
	}
	s.byHost[host] = hostSpelling{result.spelling, result.Requests.Limit}
}

// Write sets the budget headers of a refusal that asks its caller to wait. budget is nil if no
// advertised budget caused the refusal. The headers then say that nothing is left until the wait
// ends, and are left out for a host that is not known to send any.
func (s *Spellings) Write(header http.Header, host string, now time.Time, budget *permit.Budget, wait time.Duration) {
	s.mu.Lock()
	spelling, known := s.byHost[host]
	s.mu.Unlock()
	if !known && budget == nil {
		return
	}
	if !known {
		spelling.Spelling = advert.Usual
	}
	written := permit.Budget{Limit: spelling.limit}
	if budget != nil {
		written = *budget
	}
	if !written.HasReset {
		written.Reset = wait
	}
	spelling.Write(header, now, written)
}
