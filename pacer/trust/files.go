package trust

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// maxFileSize is the most read from one of the app's files. A full set of public roots is 250 KiB.
	maxFileSize = 8 << 20

	// Every user may read what Prepare writes: the app may switch users, and the pacer has its own.
	fileMode   = 0o644
	folderMode = 0o755
)

// write makes a file in the route's folder.
func (r Route) write(file string, content []byte) error {
	if err := r.makeFolder(filepath.Dir(file)); err != nil {
		return err
	}
	return Publish(r.path(file), fileMode, bytes.NewReader(content))
}

// link makes a symbolic link in the route's folder.
func (r Route) link(file, target string) error {
	if err := r.makeFolder(filepath.Dir(file)); err != nil {
		return err
	}
	// The kubelet runs a helper again when it replaces the pod's sandbox, so the link may exist.
	_ = os.Remove(r.path(file))
	return os.Symlink(target, r.path(file))
}

// makeFolder makes a folder and its parents in the route's folder, whatever the umask.
func (r Route) makeFolder(folder string) error {
	if folder == "." || isFolder(r.path(folder)) {
		return nil
	}
	if err := r.makeFolder(filepath.Dir(folder)); err != nil {
		return err
	}
	return errors.Join(os.Mkdir(r.path(folder), folderMode), os.Chmod(r.path(folder), folderMode))
}

// Publish replaces a file in one step, so that no reader sees a part of it, whatever the umask.
func Publish(path string, mode os.FileMode, content io.Reader) error {
	// A draft that an earlier run left behind may be read-only.
	_ = os.Remove(path + ".new")
	draft, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	// The mode comes first, since the content may be a private key.
	err = draft.Chmod(mode)
	if err == nil {
		_, err = io.Copy(draft, content)
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return os.Rename(draft.Name(), path)
}

// read returns the content of one of the app's files, or nil.
func read(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if info.Size() > maxFileSize {
		slog.Warn("Left out a file that is too large", "path", path, "maxBytes", maxFileSize)
		return nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		slog.Warn("Left out a file that cannot be read", "error", err)
	}
	return content
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// entriesOf returns the paths of what a folder holds, in the order of their names.
func entriesOf(folder string) []string {
	if !isFolder(folder) {
		return nil
	}
	entries, _ := os.ReadDir(folder) // A folder that cannot be read holds nothing for the app either.
	var paths []string
	for _, entry := range entries {
		paths = append(paths, absolute(filepath.Join(folder, entry.Name())))
	}
	return paths
}

func absolute(path string) string {
	if resolved, err := filepath.Abs(path); err == nil {
		return resolved
	}
	return path
}

// sameFile reports whether two paths lead to one file.
func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// find returns the absolute paths that match the patterns, and each file only once. A pattern that
// starts with a variable, such as $HOME, is tried with each folder that the variable lists.
func find(patterns ...string) []string {
	var found []string
	for _, pattern := range patterns {
		for _, expanded := range expand(pattern) {
			matches, _ := filepath.Glob(expanded) // A malformed pattern matches nothing.
			for _, match := range matches {
				if !slices.ContainsFunc(found, func(other string) bool { return sameFile(match, other) }) {
					found = append(found, absolute(match))
				}
			}
		}
	}
	return found
}

func expand(pattern string) []string {
	first, rest, _ := strings.Cut(pattern, "/")
	variable, isVariable := strings.CutPrefix(first, "$")
	if !isVariable {
		return []string{pattern}
	}
	var patterns []string
	for _, folder := range filepath.SplitList(os.Getenv(variable)) {
		if folder != "" {
			patterns = append(patterns, filepath.Join(folder, rest))
		}
	}
	return patterns
}
