package proxy_test

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	h2 "golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/fleet"
)

// The tests here measure the whole process, so they do not run in parallel.

func TestTenThousandCallersOnAStoppedDestination(t *testing.T) {
	const callers, maxQueued = 10_000, 200
	r := newRig(t, plain, until(nil), oneAtATime, func(s setup) { s.MaxQueued, s.MaxWait = maxQueued, config.Duration(time.Hour) })
	// This call holds the slot for however long the others take.
	r.open(r.request(http.MethodGet, "/", nil).WithContext(t.Context())) //nolint:bodyclose // The rig closes it.
	before := goleak.IgnoreCurrent()

	var shed atomic.Int64
	var calls sync.WaitGroup
	// Callers come in waves, to fit a usual limit on open files. test/clients has them all at once.
	dialling, stay := make(chan struct{}, 500+maxQueued), sync.Map{}
	for range callers {
		dialling <- struct{}{}
		calls.Go(func() {
			defer func() { <-dialling }()
			conn := r.dial(r.address)
			defer conn.Close()
			stay.Store(conn, nil)
			defer stay.Delete(conn)
			_ = conn.SetDeadline(time.Time{})
			conn.send("POST %s/ HTTP/1.1\r\nHost: a\r\nContent-Length: 3\r\n\r\npay", r.api.URL)
			if conn.reply().status == http.StatusTooManyRequests {
				shed.Add(1)
			}
		})
	}
	eventually(t, "the excess is shed", func() bool { return shed.Load() == callers-maxQueued })
	r.awaitQueued(maxQueued)
	for conn := range stay.Range {
		_ = conn.(rawConn).Close()
	}
	calls.Wait()
	r.awaitQueued(0)
	r.wantArrivals(1)
	eventually(t, "no goroutine is left", func() bool { return goleak.Find(before) == nil })
}

func TestCallsBeyondTheMemoryLimitAreShed(t *testing.T) {
	const callers = 100
	release := make(chan struct{})
	r := newRig(t, plain, inTurn(until(release), echo), oneAtATime, func(s setup) { s.options.MemoryLimit = 4 << 20 })
	r.open(r.request(http.MethodGet, "/", nil)) //nolint:bodyclose // The rig closes it.
	body, replies := strings.Repeat("x", 100<<10), make(chan reply)
	for range callers {
		go func() { replies <- r.call(http.MethodPost, "/", body) }()
	}
	var shed int64
	eventually(t, "every call is queued or shed", func() bool {
		usage := r.usage()
		shed = usage.Counts.Shed[fleet.Overloaded]
		return int64(usage.Summary.Queued)+shed == callers
	})
	close(release)
	served := int64(0)
	for range callers {
		if got := <-replies; got.body == body {
			served++
		} else if got.status != http.StatusTooManyRequests || got.header["Retry-After"] == nil {
			t.Errorf("got %d, %v", got.status, got.err)
		}
	}
	if shed == 0 || served == 0 || served+shed != callers {
		t.Errorf("%d calls were served and %d shed", served, shed)
	}
	r.wantStatus(r.call(http.MethodPost, "/", body), http.StatusOK)
}

func TestHeadersCountTowardsTheMemoryLimit(t *testing.T) {
	const callers, headerSize, limit = 60, 200 << 10, 8 << 20
	for _, p := range []protocol{plain, http2} {
		release := make(chan struct{})
		r := newRig(t, p, inTurn(until(release), ok), oneAtATime, func(s setup) { s.options.MemoryLimit = limit })
		r.open(r.request(http.MethodGet, "/", nil)) //nolint:bodyclose // The rig closes it.
		large, replies := strings.Repeat("x", headerSize), make(chan reply)
		for range callers {
			go func() { replies <- r.get("/", "X-Large", large) }()
		}
		// The other callers may be shed too, or wait to be accepted.
		eventually(t, "a call is shed", func() bool { return r.usage().Counts.Shed[fleet.Overloaded] > 0 })
		if queued := r.usage().Summary.Queued; queued*headerSize > limit*2/3 {
			t.Errorf("%s: %d calls wait", p, queued)
		}
		close(release)
		for range callers {
			if got := <-replies; got.status != http.StatusOK && got.status != http.StatusTooManyRequests {
				t.Errorf("%s: got %d, %v", p, got.status, got.err)
			}
		}
		r.wantStatus(r.get("/", "X-Large", large), http.StatusOK)
	}
}

func TestUnreadHTTP2AnswersAreNotTakenIn(t *testing.T) {
	const callers, piece = 40, 16 << 10
	var written atomic.Int64
	r := newRig(t, http2, func(w http.ResponseWriter, _ *http.Request) {
		for {
			if _, err := w.Write(make([]byte, piece)); err != nil {
				return
			}
			written.Add(piece)
		}
	}, func(s setup) { s.options.MemoryLimit = 32 << 20 })
	r.client = r.newClient(func(transport *http.Transport) { transport.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: piece} })
	for range callers {
		r.open(r.request(http.MethodGet, "/", nil)) //nolint:bodyclose // The rig closes it.
	}
	eventually(t, "the API can write no more", func() bool {
		before := written.Load()
		time.Sleep(200 * time.Millisecond)
		return written.Load() == before
	})
	if got := written.Load(); got > 12<<20 {
		t.Errorf("%d MiB were taken in", got>>20)
	}
}

func TestLargeAnswerHeadersBeyondTheMemoryLimitFail(t *testing.T) {
	const callers = 12
	var arrived sync.WaitGroup
	arrived.Add(callers)
	r := newRig(t, plain, func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		w.Header().Set("X-Large", strings.Repeat("x", 900<<10))
		until(nil)(w, r)
	}, unlisted, func(s setup) { s.options.MemoryLimit = 8 << 20 })
	statuses := make(chan int)
	for range callers {
		req := r.request(http.MethodGet, "/", nil)
		go func() {
			// The answer stays open until the test ends.
			response, err := r.client.Do(req) //nolint:bodyclose // Its context ends it.
			if err != nil {
				statuses <- 0
				return
			}
			statuses <- response.StatusCode
		}()
	}
	counts := map[int]int{}
	for range callers {
		counts[<-statuses]++
	}
	if served := counts[http.StatusOK]; served == 0 || served > 4 || served+counts[http.StatusBadGateway] != callers {
		t.Errorf("got the statuses %v", counts)
	}
}

func TestHeaderOfTooManyFieldsIsRefused(t *testing.T) {
	r := newRig(t, plain, ok)
	for fields, status := range map[int]int{9000: http.StatusOK, 12_000: http.StatusBadRequest} {
		conn := r.raw()
		conn.send("GET / HTTP/1.1\r\nHost: a\r\n%s\r\n", strings.Repeat("A: b\r\n", fields))
		if got := conn.reply(); got.status != status {
			t.Errorf("%d fields got %d, %v", fields, got.status, got.err)
		}
	}
}

// On a busy machine, a server reads on for a while before the first call's handler starts.
func TestLineFeedsInHTTP2AreNotTakenForFields(t *testing.T) {
	const ignoredFrame h2.FrameType = 0xfe
	for _, p := range []protocol{plain, http2} {
		r := newRig(t, p, ok)
		conn, scheme := r.connect(r.host()), "http"
		if p == http2 {
			conn = newRawConn(tls.Client(conn, &tls.Config{RootCAs: r.roots, ServerName: "127.0.0.1", NextProtos: []string{"h2"}}))
			scheme = "https"
		}
		conn.send(h2.ClientPreface)
		framer := h2.NewFramer(conn, conn)
		framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
		_ = framer.WriteSettings()
		// Even once encrypted, 4 MiB hold some 16,000 line feeds.
		for range 256 {
			_ = framer.WriteRawFrame(ignoredFrame, 0, 0, bytes.Repeat([]byte("\n"), 16<<10))
		}
		var block bytes.Buffer
		encoder := hpack.NewEncoder(&block)
		for name, value := range map[string]string{":method": http.MethodGet, ":scheme": scheme, ":authority": r.host(), ":path": "/"} {
			_ = encoder.WriteField(hpack.HeaderField{Name: name, Value: value})
		}
		_ = framer.WriteHeaders(h2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: true})
		if status, err := firstStatus(framer); status != "200" {
			t.Errorf("%s: got %q, %v", p, status, err)
		}
	}
}

func firstStatus(framer *h2.Framer) (string, error) {
	for {
		frame, err := framer.ReadFrame()
		if err != nil {
			return "", err
		}
		if answer, isAnswer := frame.(*h2.MetaHeadersFrame); isAnswer {
			return answer.PseudoValue("status"), nil
		}
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// transfer uploads and downloads size bytes, and returns how much the process allocated meanwhile.
func transfer(t testing.TB, p protocol, size int64) uint64 {
	r := newRig(t, p, func(w http.ResponseWriter, r *http.Request) {
		received, _ := io.Copy(io.Discard, r.Body)
		_, _ = io.CopyN(w, zeros{}, received)
	})
	req := must(http.NewRequest(http.MethodPut, r.api.URL, io.LimitReader(zeros{}, size)))
	req.ContentLength = size
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if got, err := io.Copy(io.Discard, r.open(req).Body); got != size || err != nil { //nolint:bodyclose // The rig closes it.
		t.Fatalf("got %d bytes of %d: %v", got, size, err)
	}
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLargeBodiesAreNotHeld(t *testing.T) {
	const size = 64 << 20
	if allocated := transfer(t, plain, size); allocated > size/16 {
		t.Errorf("%d MiB were allocated", allocated>>20)
	}
}

func BenchmarkTwoGiBEachWay(b *testing.B) {
	const size = 2 << 30
	for _, p := range []protocol{plain, http1, http2} {
		b.Run(fmt.Sprint(p), func(b *testing.B) {
			b.SetBytes(2 * size)
			var stats runtime.MemStats
			for b.Loop() {
				transfer(b, p, size)
			}
			runtime.ReadMemStats(&stats)
			b.ReportMetric(float64(stats.HeapSys>>20), "peak-heap-MiB")
		})
	}
}
