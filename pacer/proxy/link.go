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

	"github.com/egress-pacer/egress-pacer/pacer/socket"
	"github.com/egress-pacer/egress-pacer/pacer/upstream"
	"github.com/egress-pacer/egress-pacer/pacer/wire"
)

// A caller whose upload was answered early may go on with it for lingerTime, with pauses of lingerPause.
const (
	lingerTime  = 5 * time.Second
	lingerPause = time.Second
)

// link is one TCP connection from an app.
type link struct {
	rereader
	proxy *Proxy
	app   *container

	// site is the server that the app asked for. Its Host is empty until a CONNECT or ClientHello says.
	site upstream.Site
	// http1 is the connection as the server sees it, unless that is HTTP/2 over TLS.
	http1 *http1Conn
	// trial is set for a connection that the pacer decrypts.
	trial *trial

	// silent is set while the link is known to carry no call.
	silent atomic.Bool
	// uploading is set if the app may still be sending a body that nobody reads.
	uploading atomic.Bool
	tunnel    atomic.Pointer[tunnel]
	closed    atomic.Bool
	// records is the size of the largest buffer that TLS has read into, which it keeps.
	records atomic.Int64
}

// newLink takes charge of a connection. It closes it and returns nil if the proxy is stopping.
func (p *Proxy) newLink(conn net.Conn, app *container) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running.Err() != nil {
		_ = conn.Close()
		return nil
	}
	l := &link{rereader: rereader{Conn: socket.Yielding(conn)}, proxy: p, app: app}
	l.silent.Store(true)
	p.links[l] = struct{}{}
	p.memory.add(linkCost)
	return l
}

// closeLinks cuts the links that chosen picks.
func (p *Proxy) closeLinks(chosen func(*link) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		if chosen(l) {
			l.cut()
		}
	}
}

// cut closes the link's sockets, which makes its owner Close it.
func (l *link) cut() {
	_ = l.Conn.Close()
	if t := l.tunnel.Load(); t != nil {
		_ = t.server.Close()
	}
}

func (l *link) Read(p []byte) (int, error) {
	if size, largest := int64(len(p)), l.records.Load(); l.trial != nil && size > largest && l.records.CompareAndSwap(largest, size) {
		l.proxy.memory.add(size - largest)
	}
	return l.rereader.Read(p)
}

func (l *link) Close() error {
	if l.closed.Swap(true) {
		return l.Conn.Close()
	}
	// Many clients read no answer until they have sent the whole body, and a close would reset them.
	if l.uploading.Load() && l.CloseWrite() == nil {
		l.silent.Store(true)
		l.drain()
	}
	p := l.proxy
	if l.trial != nil && p.running.Err() == nil {
		if p.fallbacks.closed(l.trial, time.Now()); p.fallbacks.inUse.Load() {
			p.startReviews()
		}
	}
	p.mu.Lock()
	delete(p.links, l)
	p.mu.Unlock()
	p.memory.add(-linkCost - l.records.Swap(math.MaxInt64))
	if l.trial != nil {
		p.memory.add(-tlsCost)
	}
	return l.Conn.Close()
}

func (l *link) drain() {
	var err error
	for end := time.Now().Add(lingerTime); err == nil && time.Now().Before(end); {
		_ = l.SetReadDeadline(time.Now().Add(lingerPause))
		_, err = io.CopyN(io.Discard, l.Conn, 64<<10)
	}
}

type linkKey struct{}

// linkOf returns the link under a connection that the server was given.
func linkOf(conn net.Conn) *link {
	if secured, ok := conn.(*tls.Conn); ok {
		return secured.NetConn().(*link)
	}
	return conn.(*http1Conn).link
}

func withLink(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, linkKey{}, linkOf(conn))
}

// noteState follows the server's work on a connection.
func (p *Proxy) noteState(conn net.Conn, state http.ConnState) {
	// An app that sends so much as the preface of HTTP/2 has accepted the certificate.
	if l := linkOf(conn); state == http.StateActive && l.trial != nil {
		p.fallbacks.serve(l.trial)
	}
	if c, ok := conn.(*http1Conn); ok && state == http.StateIdle && c.served.Load() {
		c.between.Store(true)
	}
}

// firstReadSize holds enough of a request line to tell HTTP from other protocols.
const firstReadSize = 512

// readFirst returns the first bytes that come within a time, or whenever if that is zero.
func (l *link) readFirst(within time.Duration) (first []byte, timedOut bool) {
	if within > 0 {
		_ = l.SetReadDeadline(time.Now().Add(within))
		defer func() { _ = l.SetReadDeadline(time.Time{}) }()
	}
	first = make([]byte, firstReadSize)
	size, err := l.Read(first)
	return first[:size], errors.Is(err, os.ErrDeadlineExceeded)
}

// readOpening tells the link's protocol, and leaves every byte to be read again.
func (l *link) readOpening(first []byte) wire.Opening {
	_ = l.SetReadDeadline(time.Now().Add(openingTimeout))
	opening := wire.ReadOpening(first, l)
	_ = l.SetReadDeadline(time.Time{})
	l.unread = append(opening.Bytes, l.unread...)
	return opening
}
