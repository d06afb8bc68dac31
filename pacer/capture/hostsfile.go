package capture

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/trust"
)

const (
	// signature ends each line that the sidecar wrote.
	signature = " # egress-pacer"
	// maxHostsFileSize bounds what is read of a file that an app can write to.
	maxHostsFileSize = 4 << 20
)

// hostsFile is one container's /etc/hosts.
//
// The container has mounted the file itself, and would not see another renamed over it. It may also
// read or append at any moment. So no line ever moves: a line is added by one append, and is switched
// off or on by its first byte, which makes it a comment.
type hostsFile struct {
	path string
	pod  podHosts
	ipv6 bool
	// seen describes the file as it was before it was last read.
	seen fs.FileInfo
}

// openHostsFile starts a file as a copy of the pod's, unless an earlier run of the sidecar has.
func openHostsFile(path string, pod podHosts, ipv6 bool) (*hostsFile, error) {
	file := &hostsFile{path: path, pod: pod, ipv6: ipv6}
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = trust.Publish(path, 0o644, strings.NewReader(strings.Join(pod.lines, "\n")))
	}
	return file, err
}

// changed reports whether the file was written to since set last read it.
func (f *hostsFile) changed() bool {
	now, err := os.Stat(f.path)
	return err == nil && (f.seen == nil || now.Size() != f.seen.Size() || !now.ModTime().Equal(f.seen.ModTime()))
}

// set makes exactly these names lead to these addresses. It leaves out, and returns, the names for
// which the app has written a line of its own, since the sidecar would not send their calls there.
func (f *hostsFile) set(addresses map[string]netip.Addr) (appsOwn map[string]bool, err error) {
	f.seen, _ = os.Stat(f.path) // Opening it gives the same error.
	file, err := os.OpenFile(f.path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines, err := readLines(file)
	if err != nil {
		return nil, err
	}

	appsOwn = map[string]bool{}
	addresses = maps.Clone(addresses)
	present := map[string]bool{}
	for _, line := range lines {
		present[line.text] = true
		if !f.owns(line.text) {
			for _, name := range namesOf(line.text) {
				appsOwn[config.CanonicalHost(name)] = true
				delete(addresses, config.CanonicalHost(name))
			}
		}
	}

	// Adding comes first, so that no name is ever missing.
	wanted := map[string]bool{}
	for _, text := range f.linesFor(addresses) {
		if !present[text] && !wanted[text] {
			err = errors.Join(err, f.add(file, lines, text))
		}
		wanted[text] = true
	}
	for _, line := range lines {
		if f.owns(line.text) && !wanted[line.text] {
			err = errors.Join(err, overwrite(file, line.offset, "#", blank(len(line.text))))
		}
	}
	return appsOwn, err
}

// owns reports whether a line gives an address, and comes from the kubelet or the sidecar.
func (f *hostsFile) owns(text string) bool {
	return len(namesOf(text)) > 0 && (strings.HasSuffix(text, signature) || slices.Contains(f.pod.everSeen, text))
}

// linesFor returns the lines that give an address, as they should be.
func (f *hostsFile) linesFor(addresses map[string]netip.Addr) []string {
	captured := func(name string) bool { return addresses[config.CanonicalHost(name)].IsValid() }
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(addresses)) {
		// Apps add a final dot to spare the cluster's search domains, and glibc matches it literally.
		names := " " + name + " " + name + "."
		lines = append(lines, addresses[name].String()+names+signature)
		if f.ipv6 {
			// A client that asks for IPv6 alone would otherwise go on to DNS.
			lines = append(lines, "::ffff:"+addresses[name].String()+names+signature)
		}
	}
	// Resolvers return the addresses of all lines with a name, so the pod's own alias has to go.
	// The sidecar still has it, and sends the calls there.
	for _, text := range f.pod.lines {
		names := namesOf(text)
		others := slices.DeleteFunc(slices.Clone(names), captured)
		switch len(others) {
		case 0:
		case len(names):
			lines = append(lines, text)
		default:
			lines = append(lines, strings.Fields(text)[0]+" "+strings.Join(others, " ")+signature)
		}
	}
	return lines
}

// add writes a line over a blank one of its length, so that edits do not grow the file, or else at the end.
func (f *hostsFile) add(file *os.File, lines []line, text string) error {
	unused := blank(len(text))
	if i := slices.IndexFunc(lines, func(l line) bool { return l.text == unused }); i >= 0 {
		lines[i].text = text
		return overwrite(file, lines[i].offset, "#"+text[1:], text[:1])
	}
	// What the app wrote last may lack its line break.
	last := &lines[len(lines)-1]
	if last.text != "" && !last.ended {
		text = "\n" + text
		last.ended = true
	}
	end, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = end.WriteString(text + "\n")
	return errors.Join(err, end.Close())
}

// overwrite writes two texts at one offset, the first before the second.
func overwrite(file *os.File, offset int64, first, second string) error {
	if _, err := file.WriteAt([]byte(first), offset); err != nil {
		return err
	}
	_, err := file.WriteAt([]byte(second), offset)
	return err
}

func blank(length int) string { return "#" + strings.Repeat(" ", length-1) }

// line is one line of a hosts file, without its line break.
type line struct {
	offset int64
	text   string
	ended  bool
}

// readLines returns at least one line. The last has no line break, and is usually empty.
func readLines(file *os.File) ([]line, error) {
	content, err := io.ReadAll(io.LimitReader(file, maxHostsFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxHostsFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", file.Name(), maxHostsFileSize>>20)
	}
	var lines []line
	var offset int64
	for text := range strings.SplitSeq(string(content), "\n") {
		lines = append(lines, line{offset: offset, text: text, ended: true})
		offset += int64(len(text)) + 1
	}
	lines[len(lines)-1].ended = false
	return lines, nil
}

// namesOf returns the host names that a line gives an address.
func namesOf(text string) []string {
	entry, _, _ := strings.Cut(text, "#")
	fields := strings.Fields(entry)
	if len(fields) == 0 {
		return nil
	}
	return fields[1:]
}
