//go:build e2e

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// LoadFolder packs a folder as an image that runs as user 65532, loads it, and returns its
// reference. Each of env is NAME=value.
func LoadFolder(t testing.TB, name, folder string, env ...string) string {
	t.Helper()
	image, err := loadFolder(name, folder, env)
	Must(t, err)
	return image
}

// LoadPrograms loads an image that holds only the given Go programs, at its top, and the CA as
// its one root. Packages are named from Root, as in ./test/soak/mixer.
func (c *Cluster) LoadPrograms(t testing.TB, name string, packages ...string) string {
	t.Helper()
	image, err := c.programImage(name, packages...)
	Must(t, err)
	return image
}

func productImage() (string, error) {
	if image := os.Getenv("E2E_IMAGE"); image != "" {
		return image, nil
	}
	return buildProduct(Root())
}

// BuildCommit loads the product's image as of one of the repository's commits. It returns a folder
// with that commit's files, and the image's reference.
func BuildCommit(t testing.TB, commit string) (source, image string) {
	t.Helper()
	source = t.TempDir()
	archive := filepath.Join(t.TempDir(), "source.tar")
	Run(t, "git", "archive", "--output", archive, commit)
	Run(t, "tar", "--extract", "--file", archive, "--directory", source)
	image, err := buildProduct(source)
	Must(t, err)
	return source, image
}

func buildProduct(source string) (string, error) {
	image := freshReference("egress-pacer")
	_, err := Try("", "make", "--directory", source, "image-archive", "IMG="+image)
	if err != nil {
		return "", err
	}
	return image, load(filepath.Join(source, "dist/image.tar"))
}

func (c *Cluster) programImage(name string, packages ...string) (string, error) {
	folder, err := os.MkdirTemp("", name)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(folder)
	build := []string{"CGO_ENABLED=0", "GOOS=linux", "go", "build", "-ldflags=-s -w", "-o", folder + "/"}
	if _, err := Try("", "env", append(build, packages...)...); err != nil {
		return "", err
	}
	roots := filepath.Join(folder, "etc/ssl/certs")
	if err := os.MkdirAll(roots, 0o755); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(roots, "ca-certificates.crt"), c.CA.PEM(), 0o644); err != nil {
		return "", err
	}
	return loadFolder(name, folder, nil)
}

func loadFolder(name, folder string, env []string) (string, error) {
	scratch, err := os.MkdirTemp("", "archive")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	image, archive := freshReference(name), filepath.Join(scratch, "image.tar")
	args := []string{"-C", "hack/tools", "run", "./imagearchive", "-name", image, "-user", "65532:65532", "-root", folder, "-output", archive}
	for _, variable := range env {
		args = append(args, "-env", variable)
	}
	if _, err := Try("", "go", args...); err != nil {
		return "", err
	}
	return image, load(archive)
}

// freshReference has a new tag each time, so that no node runs an earlier build.
func freshReference(name string) string {
	return fmt.Sprintf("localhost/%s:t%d", name, time.Now().UnixMilli())
}

func load(archive string) error {
	command := append(strings.Fields(setting("E2E_LOAD_IMAGE", "kind load image-archive")), archive)
	_, err := Try("", command[0], command[1:]...)
	return err
}
