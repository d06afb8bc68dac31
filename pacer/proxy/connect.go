package proxy

import (
	"bytes"
	"io"
	"net"
	"net/http"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/proxy/exchange"
	"github.com/egress-pacer/egress-pacer/pacer/upstream"
	"github.com/egress-pacer/egress-pacer/pacer/wire"
)

// connect takes over the connection of a CONNECT request.
func (p *Proxy) connect(w http.ResponseWriter, c *appConn, site upstream.Site) {
	_, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	c.Unread = bytes.Clone(early)
	c.site = site
	c.http1 = nil
	c.silent.Store(true)
	p.spawn(c, p.openConnected)
}

// openConnected answers a CONNECT. If the connection will not be decrypted, it connects first, so that
// the answer can tell of a refusal or failure.
func (p *Proxy) openConnected(c *appConn) {
	t := &tunnel{}
	name, target := exchange.MatchSite(p.table(), c.site)
	if !p.decrypts(c, name, target) {
		if refusal := p.dialTunnel(c, t); refusal != nil {
			_ = refusal.Write(c)
			_ = c.Close()
			return
		}
	}
	_, _ = io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n")
	// Some clients resolve the name themselves; then only their ClientHello shows the host.
	if t.server != nil && (target != nil || net.ParseIP(name) == nil) {
		p.carry(c, t)
		return
	}
	p.dispatch(c, t, p.sniff(c, t))
}

// sniff waits for the start of a connection, and notes the server name that it asks for.
func (p *Proxy) sniff(c *appConn, t *tunnel) wire.Opening {
	opening := c.readOpening(p.awaitOpening(c, t))
	name := config.CanonicalHost(opening.ServerName)
	if name != c.site.Host {
		c.site.ServerName = name
	}
	return opening
}

// dispatch serves a connection as calls if it carries HTTP to a host that is inspected, and else as a tunnel.
func (p *Proxy) dispatch(c *appConn, t *tunnel, opening wire.Opening) {
	name, target := exchange.MatchSite(p.table(), c.site)
	if opening.HTTP && p.decrypts(c, name, target) {
		t.closeServer()
		c.site.TLS = opening.TLS
		if opening.TLS {
			p.decrypt(c, name, opening.Stack)
		} else {
			p.serveHTTP(c.withoutALPN(c))
		}
		return
	}
	t.notHTTP = !opening.HTTP
	hungUp := len(opening.Bytes) == 0 && t.server == nil
	if hungUp || p.dialTunnel(c, t) != nil {
		t.closeServer()
		_ = c.Close()
		return
	}
	p.carry(c, t)
}
