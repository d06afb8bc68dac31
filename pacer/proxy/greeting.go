package proxy

import (
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// greetingDelay is how long an app may be silent before the server gets to speak first, as in SMTP.
const greetingDelay = 500 * time.Millisecond

// awaitOpening returns an app's first bytes. There are none if it waits for the server to speak.
//
// Only a connection tells such an app from an HTTP client that is slow to start, whose call must
// not pay for two permits. So one connection at a time may connect ahead of its permit, and once a
// server has spoken first, every later one waits for its turn.
func (p *Proxy) awaitOpening(c *appConn, t *tunnel) []byte {
	key := c.appHost(c.site.Host)
	for {
		first, silent := c.readFirst(greetingDelay)
		switch {
		case !silent:
			return first
		case t.server != nil:
			return c.awaitEither(t)
		case config.IsUsualPort(key.port) || p.fallbacks.everServed(key):
			// This server speaks HTTP, and so never first.
			first, _ = c.readFirst(0)
			return first
		}
		// The connection that adds the entry is the one that finds out.
		greets, known, _ := p.greeters.PeekOrAdd(key, false)
		if greets || !known {
			return p.connectSilent(c, t, greets)
		}
	}
}

// connectSilent connects a silent connection, and notes whether its server speaks first.
func (p *Proxy) connectSilent(c *appConn, t *tunnel, greets bool) (first []byte) {
	key := c.appHost(c.site.Host)
	if greets {
		if p.dialTunnel(c, t) != nil {
			return nil
		}
	} else {
		t.server, _ = c.app.client().Connect(p.running, c.site)
	}
	if t.server == nil {
		p.greeters.Remove(key)
		// An HTTP client's first call will be told why.
		first, _ = c.readFirst(openingTimeout)
		return first
	}
	first = c.awaitEither(t)
	if len(first) == 0 && (greets || len(t.greeting) > 0) {
		p.greeters.Add(key, true)
	} else {
		p.greeters.Remove(key)
	}
	return first
}

// awaitEither waits until the app or the server speaks. It returns the app's first bytes, and
// leaves the server's with the tunnel.
func (c *appConn) awaitEither(t *tunnel) []byte {
	greeting := make(chan []byte)
	go func() {
		heard := make([]byte, 1)
		size, _ := t.server.Read(heard)
		_ = c.SetReadDeadline(time.Now())
		greeting <- heard[:size]
	}()
	first, _ := c.readFirst(0)
	_ = t.server.SetReadDeadline(time.Now())
	t.greeting = <-greeting
	_ = t.server.SetReadDeadline(time.Time{})
	_ = c.SetReadDeadline(time.Time{})
	return first
}
