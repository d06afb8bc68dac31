//go:build e2e

package cluster

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// SSHGreeting is what the server of ServeWellKnown says first on port 22.
const SSHGreeting = "SSH-2.0-test\r\n"

// ServeWellKnown serves every outside name on ports 443, 80 and 22 until the test ends. That takes
// the right to open low ports, and only one test at a time can do it.
func (c *Cluster) ServeWellKnown(t testing.TB, handler http.Handler) {
	t.Helper()
	listen := func(port string) net.Listener {
		listener, err := net.Listen("tcp4", net.JoinHostPort(os.Getenv("E2E_ADDRESS"), port))
		Must(t, err)
		t.Cleanup(func() { listener.Close() })
		return listener
	}
	server := &http.Server{Handler: handler, ErrorLog: noLog, TLSConfig: &tls.Config{
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			certificate, err := c.CA.Issue(hello.ServerName)
			return &certificate, err
		},
	}}
	t.Cleanup(func() { server.Close() })
	https, plain, ssh := listen("443"), listen("80"), listen("22")
	go server.ServeTLS(https, "", "") //nolint:errcheck // It ends with the test.
	go server.Serve(plain)            //nolint:errcheck // It ends with the test.
	go func() {
		for conn, err := ssh.Accept(); err == nil; conn, err = ssh.Accept() {
			fmt.Fprint(conn, SSHGreeting)
			conn.Close()
		}
	}()
}

// Inspector returns a pod that runs ./inspector with these arguments.
func (c *Cluster) Inspector(args ...string) corev1.PodSpec {
	return PodSpec(c.callerImage, append([]string{"/inspector"}, args...)...)
}

// Inspect runs ./inspector in the container app of a pod or Deployment, and returns what it printed.
func (n *Namespace) Inspect(t testing.TB, target string, args ...string) string {
	t.Helper()
	return n.Kubectl(t, append([]string{"exec", target, "--container", "app", "--", "/inspector"}, args...)...)
}
