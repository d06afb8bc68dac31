package trust

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestACopyHidesNothingThatTheImageHad(t *testing.T) {
	i := newImage(t)
	const key = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"
	unchanged := map[string][]byte{
		"certs/company.pem":  i.company,
		"certs/java/cacerts": i.jks("changeit"),
		"certs/1a2b3c4d.r0":  []byte("-----BEGIN X509 CRL-----\nAAAA\n-----END X509 CRL-----\n"),
		"certs/server.pem":   slices.Concat(newCA(t), i.company, []byte(key)),
		"app.jar":            bytes.Repeat([]byte("x"), maxFileSize+1),
	}
	for name, content := range unchanged {
		i.add(name, content)
	}
	i.add("certs/bundle.crt", slices.Concat(i.company, newCA(t)))
	must(t, os.Chmod(i.root+"/certs/server.pem", 0o600))
	must(t, os.Chmod(i.root+"/certs/java", 0o700))
	must(t, os.Symlink(".", i.root+"/certs/loop"))
	must(t, os.Symlink("nowhere", i.root+"/certs/dangling"))
	i.Files = []string{i.root + "/certs", i.root + "/app.jar"}
	i.prepare()

	// The app sees each copy in its original's place.
	mounted := t.TempDir()
	for _, file := range i.Files {
		must(t, os.Symlink(i.path(CopyOf(file)), filepath.Join(mounted, filepath.Base(file))))
	}
	for name, want := range unchanged {
		if got, err := os.ReadFile(filepath.Join(mounted, name)); !bytes.Equal(got, want) {
			t.Errorf("%s has %d bytes (%v), want its own %d", name, len(got), err, len(want))
		}
	}
	for name, want := range map[string]os.FileMode{"certs/server.pem": 0o600, "certs/java": 0o700} {
		if info, err := os.Stat(filepath.Join(mounted, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s does not have the mode %v: %v", name, want, err)
		}
	}
	if bundle := read(mounted + "/certs/bundle.crt"); !bytes.Contains(bundle, i.company) || !bytes.Contains(bundle, i.pacerCA) {
		t.Error("the folder's bundle lacks the company's root or the pacer's")
	}
}
