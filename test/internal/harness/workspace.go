// Package harness runs the product as real processes on one machine, with no container runtime:
// a Kubernetes control plane, managers and sidecars. It plays the kubelet and the Service itself.
// The demo, the integration tests and the benchmarks share it.
//
// The control plane's programs come from the folder that KUBEBUILDER_ASSETS names.
package harness

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/egress-pacer/egress-pacer/test/fakeapi"
)

const module = "github.com/egress-pacer/egress-pacer"

// Workspace holds the built programs, a scratch folder and a private CA that every sidecar trusts.
// No process started in it outlives it, or this program, however that ends.
type Workspace struct {
	// CA signs the certificates of the APIs that sidecars call.
	CA *fakeapi.CA

	root, dir string
	lifeline  *os.File
}

// Open builds the product's programs and makes a workspace, which the caller closes.
func Open(ctx context.Context) (*Workspace, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return nil, fmt.Errorf("find the source of %s: %w", module, err)
	}
	w := &Workspace{root: strings.TrimSpace(string(root))}
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", w.Program("")+"/", "./cmd/...")
	build.Dir, build.Env = w.root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build the programs: %w\n%s", err, output)
	}
	w.CA, err = fakeapi.NewCA()
	if err != nil {
		return nil, err
	}
	w.dir, err = os.MkdirTemp("", "egress-pacer-")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(w.makeTethers(), writeFile(w.CAFile(), w.CA.PEM())); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close kills every process that still runs and removes the scratch folder.
func (w *Workspace) Close() {
	w.lifeline.Close()
	// Dying processes may still add files.
	_ = Await(context.Background(), "removal", func() error { return os.RemoveAll(w.dir) })
}

// Program is the path of manager, pacer or kubectl-pacer. They are kept between runs, so that an
// unchanged one is not linked again.
func (w *Workspace) Program(name string) string { return filepath.Join(w.root, "bin", "harness", name) }

// CAFile is the path of CA's certificate.
func (w *Workspace) CAFile() string { return filepath.Join(w.dir, "api-ca.crt") }

// NewDir makes an empty folder that goes with the workspace.
func (w *Workspace) NewDir(name string) (string, error) { return os.MkdirTemp(w.dir, name+"-") }

// makeTethers writes the scripts through which every process starts. Each leaves a watcher in the
// process's group, which reads a pipe that only this program holds open and kills the group when
// the pipe closes. The control plane gets scripts of its own, because envtest starts it.
func (w *Workspace) makeTethers() (err error) {
	const watcher = `#!/bin/sh
kill -0 -$$ 2>/dev/null && { read -r _ <"${0%/*}/lifeline"; kill -9 -$$; } >/dev/null 2>&1 &
`
	pipe := filepath.Join(w.dir, "lifeline")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		return fmt.Errorf("make %s: %w", pipe, err)
	}
	w.lifeline, err = os.OpenFile(pipe, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	for name, command := range map[string]string{
		"any":            `exec "$@"`,
		"etcd":           `exec "$KUBEBUILDER_ASSETS/etcd" "$@"`,
		"kube-apiserver": `exec "$KUBEBUILDER_ASSETS/kube-apiserver" "$@"`,
	} {
		err = errors.Join(err, os.WriteFile(w.tether(name), []byte(watcher+command+"\n"), 0o700))
	}
	return err
}

func (w *Workspace) tether(name string) string { return filepath.Join(w.dir, "tether-"+name) }

// patience bounds every wait for something that should happen, on a loaded machine too.
const patience = 90 * time.Second

// Await calls check until it returns nil. If that takes too long, it returns check's last error.
func Await(ctx context.Context, what string, check func() error) error {
	start := time.Now()
	for {
		err := check()
		if err == nil {
			return nil
		}
		waited := time.Since(start)
		if waited > patience || errors.Is(err, errExited) {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
		if err := Sleep(ctx, min(max(waited/10, time.Millisecond), 500*time.Millisecond)); err != nil {
			return err
		}
	}
}

// Sleep waits for the given time, or returns the error of ctx.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

var (
	firstPort  = rand.Int32()
	portsTaken atomic.Int32
)

// FreeAddress returns a loopback address that nothing listens on. Its port is below the ephemeral
// range, so no outgoing connection takes it while a process starts or restarts.
func FreeAddress() string {
	const lowest, count = 12000, 18000
	for {
		address := fmt.Sprintf("127.0.0.1:%d", lowest+(firstPort%count+portsTaken.Add(1))%count)
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
			return address
		}
	}
}

// writeFile replaces a file in one step, as the kubelet does.
func writeFile(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
