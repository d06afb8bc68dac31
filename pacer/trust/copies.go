package trust

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// CopyOf returns where, within a route's folder, Prepare writes the extended copy of one of its Files.
func CopyOf(file string) string {
	digest := sha256.Sum256([]byte(file))
	return path.Join(copiesFolder, fmt.Sprintf("%x", digest[:8]))
}

// copies is what came of a route's Files.
type copies struct {
	// extended lists the files whose copy holds the pacer's CA.
	extended []string
	// roots are those that the files held.
	roots certificates
}

// writeCopies writes a copy for each of the route's Files. Each needs one, or the app cannot start.
func (r Route) writeCopies(imageRoots, pacer certificates, storePassword string) (copies, error) {
	var result copies
	var errs []error
	for _, file := range r.Files {
		errs = append(errs, r.makeFolder(copiesFolder))
		target := r.path(CopyOf(file))
		if isFolder(file) {
			result.roots.addPaths(file)
			errs = append(errs, copyFolder(file, target, pacer, nil), r.writeHashed(CopyOf(file), pacer))
			continue
		}
		content := read(file)
		if _, err := os.Stat(file); err != nil {
			// The list is for all of a pod's containers. This one gains a file that changes no trust.
			content = imageRoots.pem()
		}
		extended, own := extendCopy(content, pacer, storePassword)
		if own.empty() {
			slog.Warn("A listed file holds no PEM certificate and is no truststore with a known password, so it is not extended", "path", file)
			errs = append(errs, copyUnchanged(file, target))
			continue
		}
		result.roots = merge(result.roots, own)
		result.extended = append(result.extended, file)
		errs = append(errs, Publish(target, modeOfCopy(file), bytes.NewReader(extended)))
	}
	return result, errors.Join(errs...)
}

// extendCopy returns a PEM file or a Java truststore with the pacer's CA added, and the roots that
// it held. There are none if it is neither.
func extendCopy(content []byte, pacer certificates, storePassword string) (extended []byte, own certificates) {
	own.addPEM(content)
	if !own.empty() {
		return appendPEM(content, pacer), own
	}
	extended, ok := extendStore(content, pacer, storePassword)
	if !ok {
		return nil, own
	}
	return extended, decodeStore(content, storePassword)
}

// copyFolder copies all that a folder holds, and adds the pacer's CA to its bundles. Links would not
// do, because the copy hides what they lead to. parents are the folders that lead to this one.
func copyFolder(folder, target string, pacer certificates, parents []string) error {
	if slices.ContainsFunc(parents, func(parent string) bool { return sameFile(folder, parent) }) {
		return nil
	}
	errs := []error{os.MkdirAll(target, folderMode), os.Chmod(target, modeOfCopy(folder))}
	for _, entry := range entriesOf(folder) {
		entryTarget := filepath.Join(target, filepath.Base(entry))
		content := read(entry)
		switch {
		case isFolder(entry):
			errs = append(errs, copyFolder(entry, entryTarget, pacer, append(parents, folder)))
		case isBundle(content):
			errs = append(errs, Publish(entryTarget, modeOfCopy(entry), bytes.NewReader(appendPEM(content, pacer))))
		case isRegular(entry):
			errs = append(errs, copyUnchanged(entry, entryTarget))
		}
	}
	return errors.Join(errs...)
}

// isBundle reports whether a file has several roots, which some clients read instead of the folder.
// Certificates beside a key are that key's chain.
func isBundle(content []byte) bool {
	var roots certificates
	roots.addPEM(content)
	return len(roots.blocks) > 1 && !bytes.Contains(content, []byte("PRIVATE KEY-----"))
}

func appendPEM(content []byte, more certificates) []byte {
	return slices.Concat(content, []byte("\n"), more.pem())
}

// copyUnchanged copies a file of any size. The copy of one that the app could not read is empty.
func copyUnchanged(file, target string) error {
	// To open a pipe would wait for its writer.
	if isRegular(file) {
		if source, err := os.Open(file); err == nil {
			defer source.Close()
			return Publish(target, modeOfCopy(file), source)
		}
	}
	return Publish(target, modeOfCopy(file), bytes.NewReader(nil))
}

// modeOfCopy opens a copy to no more users than its original, which may hold a private key.
func modeOfCopy(original string) os.FileMode {
	const ownerReads, ownerDoesAll = 0o400, 0o700
	info, err := os.Stat(original)
	switch {
	case err != nil:
		return fileMode
	case info.IsDir():
		return info.Mode().Perm() | ownerDoesAll
	}
	return info.Mode().Perm() | ownerReads
}
