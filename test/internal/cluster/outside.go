//go:build e2e

package cluster

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
)

// Tests kill callers in mid-handshake, which a server would log.
var noLog = log.New(io.Discard, "", 0)

// Hostname is the name by which pods reach the outside server with the given label.
func Hostname(label string) string { return label + "." + setting("E2E_DOMAIN", "test") }

// Listen opens a free port that pods can reach, and returns it with its host:port as they see it.
func Listen(t testing.TB, label string) (net.Listener, string) {
	t.Helper()
	listener, err := net.Listen("tcp4", net.JoinHostPort(os.Getenv("E2E_ADDRESS"), "0"))
	Must(t, err)
	return listener, fmt.Sprintf("%s:%d", Hostname(label), listener.Addr().(*net.TCPAddr).Port)
}

// Serve runs an outside server until the test ends, with HTTPS, HTTP/2 and a certificate from the
// CA. It returns the server's host:port.
func (c *Cluster) Serve(t testing.TB, label string, handler http.Handler) string {
	t.Helper()
	return c.serveTLS(t, label, handler, "h2", "http/1.1")
}

// ServeHTTP1 is Serve without HTTP/2.
func (c *Cluster) ServeHTTP1(t testing.TB, label string, handler http.Handler) string {
	t.Helper()
	return c.serveTLS(t, label, handler, "http/1.1")
}

func (c *Cluster) serveTLS(t testing.TB, label string, handler http.Handler, protocols ...string) string {
	t.Helper()
	certificate, err := c.CA.Issue(Hostname(label))
	Must(t, err)
	server, host := newServer(t, label, handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: protocols}
	server.StartTLS()
	return host
}

// ServePlain is Serve without TLS.
func ServePlain(t testing.TB, label string, handler http.Handler) string {
	t.Helper()
	server, host := newServer(t, label, handler)
	server.Start()
	return host
}

func newServer(t testing.TB, label string, handler http.Handler) (*httptest.Server, string) {
	t.Helper()
	listener, host := Listen(t, label)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: noLog}}
	t.Cleanup(func() { server.Config.Close() })
	return server, host
}
