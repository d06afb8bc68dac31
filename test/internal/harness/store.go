package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// HashKey is the one that StoreSecret writes unless it is given another.
const HashKey = "the same in every cluster"

// Store is a real valkey-server. It keeps nothing on disk until it is told to SAVE.
type Store struct {
	*Process
	Address string

	workspace *Workspace
	command   Command
}

// StartStore starts a server, which the caller kills. config holds lines of its configuration, in which PORT stands for its port.
func (w *Workspace) StartStore(ctx context.Context, config string, args ...string) (*Store, error) {
	program, err := exec.LookPath("valkey-server")
	if err != nil {
		return nil, fmt.Errorf("run this under hack/with-tool.sh valkey-server: %w", err)
	}
	dir, err := w.NewDir("store")
	if err != nil {
		return nil, err
	}
	s := &Store{Address: FreeAddress(), workspace: w}
	_, port, _ := net.SplitHostPort(s.Address)
	file := filepath.Join(dir, "valkey.conf")
	config = strings.ReplaceAll("bind 127.0.0.1\nport PORT\nsave \"\"\ndir "+dir+"\n"+config+"\n", "PORT", port)
	if err := writeFile(file, []byte(config)); err != nil {
		return nil, err
	}
	s.command = Command{Dir: dir, Args: slices.Concat([]string{program, file}, args)}
	return s, s.Restart(ctx)
}

// Restart starts a killed server again, with what it last saved.
func (s *Store) Restart(ctx context.Context) (err error) {
	s.Process, err = s.workspace.Start(s.command)
	if err != nil {
		return err
	}
	return s.AwaitReady(ctx, func() error {
		conn, err := net.Dial("tcp", s.Address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Run runs one command with valkey-cli, as an administrator would.
func (s *Store) Run(ctx context.Context, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, "valkey-cli", slices.Concat([]string{"-e", "-u", "redis://" + s.Address}, args)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("valkey-cli %v: %w\n%s", args, err, output)
	}
	return string(output), nil
}

// A Way leads one cluster to a store, and can break.
type Way struct{ service *service }

// OpenWay returns a way to the store, which the caller closes.
func (s *Store) OpenWay() (Way, error) {
	service, err := newService(func() []string { return []string{s.Address} })
	return Way{service}, err
}

// URL is the store's, for whoever takes this way.
func (w Way) URL() string { return "redis://" + w.service.address() }

// SetFault breaks or mends the way.
func (w Way) SetFault(fault Fault) { w.service.setFault(fault) }

// Close ends the way.
func (w Way) Close() { w.service.close() }

// StoreSecret writes a store's Secret as the kubelet would mount it, and returns its folder. More
// holds pairs of key and value.
func (w *Workspace) StoreSecret(url string, more ...string) (string, error) {
	dir, err := w.NewDir("secret")
	if err != nil {
		return "", err
	}
	for pair := range slices.Chunk(append([]string{"url", url, "hashKey", HashKey}, more...), 2) {
		err = errors.Join(err, writeFile(filepath.Join(dir, pair[0]), []byte(pair[1])))
	}
	return dir, err
}
