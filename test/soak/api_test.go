//go:build e2e

package soak

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/test/fakeapi"
	"github.com/egress-pacer/egress-pacer/test/soak/traffic"
)

// faultyAPI misbehaves as each call asks, and fails the test on a corrupt body or a repeated POST.
type faultyAPI struct {
	t *testing.T

	mu     sync.Mutex
	log    fakeapi.Log
	seen   map[string]bool
	faults map[traffic.Fault]int
}

func newFaultyAPI(t *testing.T) *faultyAPI {
	return &faultyAPI{t: t, seen: map[string]bool{}, faults: map[traffic.Fault]int{}}
}

func (a *faultyAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	id, fault := query.Get("id"), traffic.Fault(query.Get("fault"))
	up, _ := strconv.Atoi(query.Get("up"))
	down, _ := strconv.Atoi(query.Get("down"))
	repeated, finish := a.arrive(id, query.Get("pod"), r.URL.Path, fault)
	defer finish()
	if repeated && r.Method == http.MethodPost {
		a.t.Errorf("%s: POST %s arrived twice", time.Now().Format(time.StampMilli), r.URL)
	}
	if err := traffic.Check(r.Body, "up"+id, up); errors.Is(err, traffic.ErrCorrupt) {
		a.t.Errorf("%s: %s %s over %s: %v", time.Now().Format(time.StampMilli), r.Method, r.URL, r.Proto, err)
	}

	switch {
	case fault == traffic.Throttle && !repeated:
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case fault == traffic.Unavailable && !repeated:
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		answer(w, r, fault, traffic.Body("down"+id, down))
	}
}

func (a *faultyAPI) arrive(id, pod, path string, fault traffic.Fault) (repeated bool, finish func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	repeated, a.seen[id] = a.seen[id], true
	a.faults[fault]++
	index := len(a.log)
	a.log = append(a.log, fakeapi.Call{Start: time.Now(), Caller: pod, Quota: path})
	return repeated, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.log[index].End = time.Now()
	}
}

func (a *faultyAPI) calls() fakeapi.Log {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.log)
}

func (a *faultyAPI) caused(fault traffic.Fault) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.faults[fault]
}

func answer(w http.ResponseWriter, r *http.Request, fault traffic.Fault, body []byte) {
	head, tail := body[:len(body)/2], body[len(body)/2:]
	switch fault {
	case traffic.Stall:
		stall(r)
	case traffic.Reset:
		breakOff(w, "")
	case traffic.Garbage:
		breakOff(w, "HTTP/1.1 two hundred\r\n\x00\xff\r\n\r\n")
	case traffic.BadChunk:
		breakOff(w, fmt.Sprintf("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\nzz\r\n", len(body), body))
	case traffic.BadHeaders:
		w.Header().Set("X-RateLimit-Remaining", "-9e99")
		w.Header().Set("X-RateLimit-Reset", "soon")
		w.Header().Set("RateLimit", `"open;r=;t`)
	}
	if rand.N(2) == 0 {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	_, _ = w.Write(head) // The caller may have left, here and below.
	http.NewResponseController(w).Flush()
	switch fault {
	case traffic.StallInBody:
		stall(r)
	case traffic.ResetInBody:
		breakOff(w, "")
	}
	_, _ = w.Write(tail)
}

func stall(r *http.Request) {
	select {
	case <-time.After(traffic.StallTime):
	case <-r.Context().Done():
	}
}

// breakOff ends an HTTP/1 connection after raw bytes, or with a TCP reset if there are none.
// On HTTP/2 it resets the stream. It does not return.
func breakOff(w http.ResponseWriter, raw string) {
	if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
		socket := connection.(*tls.Conn).NetConn().(*net.TCPConn)
		if raw == "" {
			_ = socket.SetLinger(0)
		}
		_, _ = io.WriteString(connection, raw)
		socket.Close()
	}
	panic(http.ErrAbortHandler)
}
