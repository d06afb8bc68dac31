package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/proxy/internal/memory"
	"github.com/egress-pacer/egress-pacer/pacer/socket"
	"github.com/egress-pacer/egress-pacer/pacer/upstream"
	"github.com/egress-pacer/egress-pacer/pacer/wire"
)

const (
	// A caller whose upload was answered early may go on with it for drainTime, as long as it sends
	// drainStep bytes in every drainPause.
	drainTime  = 5 * time.Second
	drainPause = time.Second
	drainStep  = 64 << 10
	// firstReadSize holds enough of a request line to tell HTTP from other protocols.
	firstReadSize = 512
	// usualHeaderBuffer is how much of a kept header memory.ConnCost allows for.
	usualHeaderBuffer = 4 << 10
)

// appConn is one TCP connection from an app.
type appConn struct {
	socket.Rereader
	proxy *Proxy
	app   *container

	// site is the server that the app asked for. Its Host is empty until a CONNECT or ClientHello says.
	site upstream.Site
	// http1 is the connection as the server sees it, unless that is HTTP/2 over TLS.
	http1 *http1Conn
	// trial is set for a connection that the pacer decrypts.
	trial *trial
	// tunnel is set once the connection is carried unread.
	tunnel atomic.Pointer[tunnel]

	// silent is set while the connection is known to carry no call.
	silent atomic.Bool
	// uploading is set if the app may still be sending a body that nobody reads.
	uploading atomic.Bool
	closed    atomic.Bool
	// recordBuffer is the size of the largest buffer that TLS has read into, which it keeps.
	recordBuffer atomic.Int64
	// header counts a request's header while it arrives. Of HTTP/2 it sees only the first.
	header memory.HeaderMeter
	// headerBuffer is the most that net/http has kept of a request's header, beyond the usual.
	headerBuffer atomic.Int64
}

// newAppConn takes charge of a socket. It closes it and returns nil if the proxy is stopping.
func (p *Proxy) newAppConn(accepted net.Conn, app *container) *appConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running.Err() != nil {
		_ = accepted.Close()
		return nil
	}
	c := &appConn{Rereader: socket.Rereader{Conn: accepted}, proxy: p, app: app}
	c.silent.Store(true)
	p.conns[c] = struct{}{}
	p.memory.Add(memory.ConnCost)
	return c
}

// closeConns closes the sockets of the connections that chosen picks. Their owners then Close them.
func (p *Proxy) closeConns(chosen func(*appConn) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.conns {
		if !chosen(c) {
			continue
		}
		_ = c.Conn.Close()
		if t := c.tunnel.Load(); t != nil {
			t.closeServer()
		}
	}
}

func (c *appConn) Read(p []byte) (int, error) {
	if c.trial != nil {
		c.countBuffer(&c.recordBuffer, int64(len(p)))
	}
	if c.http1 != nil {
		return c.Rereader.Read(p)
	}
	return c.readMetered(&c.Rereader, p)
}

// readMetered reads what may be a header. HTTP/1 is read above its TLS, where the fields can be counted.
func (c *appConn) readMetered(from io.Reader, p []byte) (int, error) {
	c.header.AwaitTurn()
	size, err := from.Read(p)
	if err := c.header.Count(p[:size]); err != nil {
		return 0, err
	}
	return size, err
}

// countBuffer counts the growth of a buffer that keeps its largest size until the connection closes.
func (c *appConn) countBuffer(largest *atomic.Int64, size int64) {
	before := largest.Load()
	if size > before && largest.CompareAndSwap(before, size) {
		c.proxy.memory.Add(size - before)
	}
}

// headerArrived counts what net/http keeps of a header after its call has ended: the request line
// in HTTP/1, and in HTTP/2 the buffers that it was decoded in.
func (c *appConn) headerArrived(r *http.Request) {
	c.header.End()
	kept := int64(len(r.RequestURI))
	if r.ProtoMajor == 2 {
		// Twice the size covers the slack of buffers that have grown.
		kept = 2 * (kept + memory.HeaderCost(r.Header))
	}
	c.countBuffer(&c.headerBuffer, kept-usualHeaderBuffer)
}

// Close ends the connection, and gives back what was counted for it.
func (c *appConn) Close() error {
	if c.closed.Swap(true) {
		return c.Conn.Close()
	}
	// Many clients read no answer until they have sent the whole body, and a close would reset them.
	if c.uploading.Load() && c.CloseWrite() == nil {
		c.silent.Store(true)
		c.drain()
	}
	p := c.proxy
	if c.trial != nil && p.running.Err() == nil {
		p.fallbacks.closed(c.trial, time.Now())
		if p.fallbacks.inUse.Load() {
			p.startReviews()
		}
	}
	p.mu.Lock()
	delete(p.conns, c)
	p.mu.Unlock()
	// No buffer is larger than this, so a read that comes late counts nothing more.
	buffers := c.recordBuffer.Swap(math.MaxInt64) + c.headerBuffer.Swap(math.MaxInt64)
	p.memory.Remove(memory.ConnCost + buffers)
	c.header.End()
	if c.trial != nil {
		p.memory.Remove(memory.TLSCost)
	}
	return c.Conn.Close()
}

// drain drops what the app still sends.
func (c *appConn) drain() {
	end := time.Now().Add(drainTime)
	for time.Now().Before(end) {
		_ = c.SetReadDeadline(time.Now().Add(drainPause))
		if _, err := io.CopyN(io.Discard, c.Conn, drainStep); err != nil {
			return
		}
	}
}

// readFirst returns the first bytes that come within a time, or whenever they come if that is zero.
func (c *appConn) readFirst(within time.Duration) (first []byte, timedOut bool) {
	if within > 0 {
		_ = c.SetReadDeadline(time.Now().Add(within))
		defer func() { _ = c.SetReadDeadline(time.Time{}) }()
	}
	first = make([]byte, firstReadSize)
	size, err := c.Read(first)
	return first[:size], errors.Is(err, os.ErrDeadlineExceeded)
}

// readOpening tells the connection's protocol, and leaves every byte to be read again.
func (c *appConn) readOpening(first []byte) wire.Opening {
	_ = c.SetReadDeadline(time.Now().Add(openingTimeout))
	opening := wire.ReadOpening(first, c)
	_ = c.SetReadDeadline(time.Time{})
	c.Unread = append(opening.Bytes, c.Unread...)
	return opening
}

type appConnKey struct{}

// appConnOf returns the appConn under a connection that the HTTP server was given.
func appConnOf(conn net.Conn) *appConn {
	if secured, ok := conn.(*tls.Conn); ok {
		return secured.NetConn().(*appConn)
	}
	return conn.(*http1Conn).appConn
}

func withAppConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, appConnKey{}, appConnOf(conn))
}

// noteState follows the HTTP server's work on a connection.
func (p *Proxy) noteState(conn net.Conn, state http.ConnState) {
	c := appConnOf(conn)
	if state == http.StateNew {
		c.header.Begin(p.memory)
		if c.http1 == nil {
			c.header.NoteHTTP2()
		}
	}
	// An app that sends so much as the preface of HTTP/2 has accepted the certificate.
	if state == http.StateActive && c.trial != nil {
		p.fallbacks.serve(c.trial)
	}
	if state == http.StateIdle && c.http1 != nil && c.http1.SpeaksHTTP1() {
		c.http1.AwaitRequest()
		c.header.Begin(p.memory)
	}
}
