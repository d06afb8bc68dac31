package harness

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Sidecar is a pacer process.
type Sidecar struct {
	*Process
	// Address is where the proxy listens.
	Address string
	// Roots are what the app trusts: the workspace's CA and the sidecar's.
	Roots *x509.CertPool
	// Client is a plain client with no retries, which calls through the proxy.
	Client *http.Client

	workspace    *Workspace
	command      Command
	adminAddress string
}

// StartAlone starts a pacer with no cluster, on the rendered form of the given policies.
// The caller stops it.
func (w *Workspace) StartAlone(ctx context.Context, policies string, launcher []string, env ...string) (*Sidecar, error) {
	dir, err := w.NewDir("pacer")
	if err != nil {
		return nil, err
	}
	source, rendered := filepath.Join(dir, "policy.yaml"), filepath.Join(dir, "config.json")
	if err := writeFile(source, []byte(policies)); err != nil {
		return nil, err
	}
	compiled, err := exec.CommandContext(ctx, w.Program("kubectl-pacer"), "render", "-f", source).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("render the policies: %w\n%s", err, compiled)
	}
	if err := writeFile(rendered, compiled); err != nil {
		return nil, err
	}
	return w.startSidecar(ctx, launcher, Command{Dir: dir, Args: []string{"--config", rendered}, Env: env})
}

// startSidecar adds what every pacer needs to the given flags and variables.
func (w *Workspace) startSidecar(ctx context.Context, launcher []string, command Command) (*Sidecar, error) {
	s := &Sidecar{Address: FreeAddress(), Roots: w.CA.Pool(), workspace: w, command: command, adminAddress: FreeAddress()}
	s.command.Args = slices.Concat(launcher,
		[]string{w.Program("pacer"), "--listen", s.Address, "--admin", s.adminAddress, "--state-dir", command.Dir}, command.Args)
	s.command.Env = append(s.command.Env, "SSL_CERT_FILE="+w.CAFile())
	if err := s.Restart(ctx); err != nil {
		return nil, err
	}
	authority, err := os.ReadFile(filepath.Join(command.Dir, "ca.crt"))
	if err != nil {
		return nil, err
	}
	s.Roots.AppendCertsFromPEM(authority)
	s.Client = NewClient(s.Roots, s.Address)
	return s, nil
}

// Restart starts an exited pacer again, with the same addresses and state, and waits until it is ready.
func (s *Sidecar) Restart(ctx context.Context) (err error) {
	s.Process, err = s.workspace.Start(s.command)
	if err != nil {
		return err
	}
	return s.awaitReadyz(ctx, s.adminAddress)
}

// NewClient returns a client that trusts roots. It calls through the proxy at the given address,
// loopback hosts too, or directly if that is empty.
func NewClient(roots *x509.CertPool, proxy string) *http.Client {
	transport := &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 1000,
	}
	if proxy != "" {
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: proxy})
	}
	return &http.Client{Transport: transport}
}
