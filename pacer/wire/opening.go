package wire

import (
	"bytes"
	"crypto/tls"
	"errors"
	"net"
	"slices"
)

// Opening is what the first bytes of a connection say about it.
type Opening struct {
	// Bytes are all that were read, and still have to reach whoever serves the connection.
	Bytes []byte
	// TLS is set for a ClientHello. HTTP is set if HTTP follows, or within TLS may.
	TLS, HTTP bool
	// HTTP2 is set if a ClientHello offers HTTP/2.
	HTTP2 bool
	// ServerName is the name that a ClientHello asks for.
	ServerName string
	// Stack differs between TLS libraries, and so between the programs of one container.
	Stack uint32
}

var errEnough = errors.New("read far enough")

// ReadOpening tells a connection's protocol from its first bytes, and reads the rest of a
// ClientHello that they start. It writes nothing.
func ReadOpening(first []byte, conn net.Conn) Opening {
	const handshakeRecord, hashMultiplier = 22, 31
	opening := Opening{Bytes: first}
	if len(first) == 0 || first[0] != handshakeRecord {
		opening.HTTP = startsRequest(opening.Bytes)
		return opening
	}
	tap := &tap{Conn: conn, seen: opening.Bytes}
	_ = tls.Server(tap, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		opening.TLS, opening.ServerName = true, hello.ServerName
		offers := hello.SupportedProtos
		opening.HTTP2 = slices.Contains(offers, "h2")
		opening.HTTP = len(offers) == 0 || opening.HTTP2 || slices.Contains(offers, "http/1.1")
		for _, suite := range hello.CipherSuites {
			if !isGrease(suite) {
				opening.Stack = opening.Stack*hashMultiplier + uint32(suite)
			}
		}
		return nil, errEnough
	}}).Handshake()
	opening.Bytes = tap.seen
	return opening
}

// isGrease reports whether a cipher suite is a made-up one, which a client draws anew for each connection (RFC 8701).
func isGrease(suite uint16) bool { return suite&0x0f0f == 0x0a0a }

// startsRequest reports whether data could begin a request line, or the preface of HTTP/2.
func startsRequest(data []byte) bool {
	if line, _, whole := bytes.Cut(data, []byte("\n")); whole {
		return bytes.Contains(line, []byte(" HTTP/"))
	}
	rest := bytes.TrimLeft(data, capitals)
	return len(rest) < len(data) && (len(rest) == 0 || rest[0] == ' ')
}

// capitals are the letters of a method.
const capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// tap keeps what is read through it, and drops what is written.
type tap struct {
	net.Conn
	seen   []byte
	offset int
}

func (t *tap) Read(p []byte) (int, error) {
	if t.offset < len(t.seen) {
		size := copy(p, t.seen[t.offset:])
		t.offset += size
		return size, nil
	}
	size, err := t.Conn.Read(p)
	t.seen = append(t.seen, p[:size]...)
	t.offset += size
	return size, err
}

func (*tap) Write(p []byte) (int, error) { return len(p), nil }
