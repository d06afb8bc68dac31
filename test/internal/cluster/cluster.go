//go:build e2e

// Package cluster drives tests against the cluster that KUBECONFIG names. The test process plays
// the outside API, so pods must be able to reach it. These variables describe the setting:
//
//	E2E_LOAD_IMAGE  the command that loads an image archive, whose path is appended
//	                (default: kind load image-archive)
//	E2E_DOMAIN      a domain whose every name the cluster's DNS resolves to this machine (default: test)
//	E2E_ADDRESS     the address on which outside servers listen (default: all)
//	E2E_IMAGE       a product image that the cluster already has, in place of building one
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/test/fakeapi"
)

// Patience bounds every wait for the cluster. It is no promise of the product's.
const Patience = 2 * time.Minute

// Cluster is a connection to the cluster, which has the two images. It is safe for concurrent use.
type Cluster struct {
	client.Client
	// CA signs the outside APIs' certificates. Only test images trust it.
	CA *fakeapi.CA
	// Image is the product's image.
	Image string

	clientset   kubernetes.Interface
	callerImage string
}

var connect = sync.OnceValues(func() (*Cluster, error) {
	log.SetLogger(logr.Discard())
	rest, err := config.GetConfig()
	if err != nil {
		return nil, err
	}
	if err := v1alpha1.AddToScheme(scheme.Scheme); err != nil {
		return nil, err
	}
	c := &Cluster{}
	if c.Client, err = client.New(rest, client.Options{}); err != nil {
		return nil, err
	}
	c.clientset, err = kubernetes.NewForConfig(rest)
	if err != nil {
		return nil, err
	}
	c.CA, err = fakeapi.NewCA()
	if err != nil {
		return nil, err
	}
	c.Image, err = productImage()
	if err != nil {
		return nil, err
	}
	c.callerImage, err = c.programImage("caller", "./test/internal/cluster/caller", "./test/internal/cluster/killer", "./test/internal/cluster/inspector")
	return c, err
})

// Connect returns the cluster. The first call in a process builds and loads the images.
func Connect(t testing.TB) *Cluster {
	t.Helper()
	c, err := connect()
	Must(t, err)
	return c
}

// Root is the top folder of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../../..")
}

// Try runs a program in Root with the given input, and returns all that it printed.
func Try(input, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stdin = Root(), strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return string(output), err
}

// Run is Try for a program that takes no input and must succeed.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	output, err := Try("", program, args...)
	Must(t, err)
	return output
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until check returns nil, and ends the test with its last error after Patience.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", Patience, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func setting(name, byDefault string) string { return cmp.Or(os.Getenv(name), byDefault) }
