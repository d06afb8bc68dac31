package proxy

import (
	"bytes"
	"net"
	"net/http"

	"github.com/egress-pacer/egress-pacer/pacer/fidelity"
	"github.com/egress-pacer/egress-pacer/pacer/wire"
)

// http2Opening is how an HTTP/2 connection starts. The server's first read asks for just these bytes.
const http2Opening = "PRI * HTTP/2.0"

// http1Conn is an appConn as the HTTP server sees it when ALPN has not chosen HTTP/2.
type http1Conn struct {
	fidelity.ServerConn
	appConn *appConn
	// opened is set by the first read.
	opened bool
}

func (c *http1Conn) Read(p []byte) (int, error) {
	size, err := c.appConn.readMetered(&c.ServerConn, p)
	if !c.opened {
		c.opened = true
		if bytes.HasPrefix(p[:size], []byte(http2Opening)) {
			c.appConn.header.NoteHTTP2()
		}
	}
	return size, err
}

// withoutALPN prepares the connection, or the TLS connection on it, to be served without ALPN.
func (c *appConn) withoutALPN(conn net.Conn) net.Conn {
	c.http1 = &http1Conn{appConn: c}
	c.http1.Conn = conn
	return c.http1
}

// targetOf returns a request's path and query as they were sent.
func (c *appConn) targetOf(r *http.Request) string {
	if r.ProtoMajor == 1 {
		c.http1.Restore(r)
	}
	return wire.OriginForm(r.RequestURI)
}
