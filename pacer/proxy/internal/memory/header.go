package memory

import (
	"bytes"
	"errors"
	"net/http"
	"sync"
)

const (
	// LargeHeader is more memory than an ordinary header takes, even within a full TLS record.
	LargeHeader = 48 << 10
	// A header of up to smallHeader never waits for a turn, even while the memory is full.
	smallHeader = 8 << 10
	// One large header may be arriving for each limitPerTurn bytes of the memory limit.
	limitPerTurn = 32 << 20
	// A read of no more than controlRead is not counted, so that pings never add up to a large header.
	controlRead = 128
	// maxFields bounds a header of short fields, each of which takes far more memory than bytes.
	maxFields = 10_000
	// fieldCost is what a parsed field takes besides its name and value.
	fieldCost = 128
)

var errTooManyFields = errors.New("the header has too many fields")

// HeaderCost returns the memory that a parsed header takes.
func HeaderCost(header http.Header) int64 {
	size := 0
	for name, values := range header {
		size += len(name)
		for _, value := range values {
			size += fieldCost + len(value)
		}
	}
	return int64(size)
}

// HeaderMeter counts a header while it arrives. net/http shows a header only once it is whole, and by
// then a thousand large ones would have passed the limit together. So large ones take turns.
//
// The zero value counts nothing. One goroutine may read while others call Begin and End.
type HeaderMeter struct {
	mu sync.Mutex
	// account is nil unless a header is awaited.
	account *Account
	counted int64
	lines   int
	hasTurn bool
	// framed is set on a connection of HTTP/2.
	framed bool
	// ended is set while a read waits for its turn. End closes it.
	ended chan struct{}
}

// Begin says that the next bytes are a header. The caller must call End.
func (m *HeaderMeter) Begin(account *Account) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.account = account
}

// NoteHTTP2 says that the connection carries frames, whose line feeds are not fields. net/http bounds
// the fields of HTTP/2 itself.
func (m *HeaderMeter) NoteHTTP2() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.framed = true
}

// End gives back what was counted, and the turn. Further calls do nothing.
func (m *HeaderMeter) End() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.account == nil {
		return
	}
	m.account.Remove(m.counted)
	if m.hasTurn {
		<-m.account.headerTurns
	}
	if m.ended != nil {
		close(m.ended)
	}
	m.account = nil
	m.counted = 0
	m.lines = 0
	m.hasTurn = false
	m.ended = nil
}

// Count notes a read from the connection. It fails for each read after the one that passed maxFields.
func (m *HeaderMeter) Count(data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	// net/http may read on after an error, and must not take the header for whole then.
	if m.lines > maxFields {
		return errTooManyFields
	}
	if m.account == nil || len(data) <= controlRead {
		return nil
	}
	lines := 0
	if !m.framed {
		lines = bytes.Count(data, []byte("\n"))
	}
	m.lines += lines
	// Twice the size covers the slack of a buffer that grows.
	cost := int64(2*len(data) + fieldCost*lines)
	m.account.Add(cost)
	m.counted += cost
	return nil
}

// AwaitTurn comes before each read. It returns at once unless the header has grown large, or is
// not small while the memory is full.
func (m *HeaderMeter) AwaitTurn() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.counted <= smallHeader || m.hasTurn {
		return
	}
	if m.counted <= LargeHeader && !m.account.Above(AcceptLevel) {
		return
	}
	account, ended := m.account, make(chan struct{})
	m.ended = ended
	m.mu.Unlock()
	taken := account.takeHeaderTurn(ended)
	m.mu.Lock()
	if m.ended == ended {
		m.ended = nil
		m.hasTurn = true
	} else if taken {
		// The header ended just as its turn came.
		<-account.headerTurns
	}
}

// takeHeaderTurn waits for a turn, or until ended closes, and reports whether it has one.
func (a *Account) takeHeaderTurn(ended <-chan struct{}) bool {
	select {
	case a.headerTurns <- struct{}{}:
		return true
	case <-ended:
		return false
	}
}
