package docs

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/egress-pacer/egress-pacer/test/internal/manual"
)

const root = "../.."

var (
	// notOurs are the folders that hold what tools build or fetch, or data that cites other projects.
	notOurs = []string{".git", "bin", "dist", "node_modules", "testdata"}
	// ownFile matches the address at which GitHub shows one of the project's files.
	ownFile = regexp.MustCompile(`^https://github\.com/egress-pacer/egress-pacer/(?:blob|tree)/[^/]+/(.+)`)
	// mention matches a page that a comment, a message or an alert names from the project's root.
	mention = regexp.MustCompile(`\b(?:docs/[\w/-]+|SECURITY|CONTRIBUTING|CHANGELOG)\.md(?:#[\w-]+)?`)
)

// projectFiles returns the Markdown pages, and all other files.
func projectFiles(t *testing.T) (pages, others []string) {
	t.Helper()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(notOurs, entry.Name()):
			return fs.SkipDir
		case filepath.Ext(path) == ".md":
			pages = append(pages, path)
		case entry.Type().IsRegular():
			others = append(others, path)
		}
		return nil
	})
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	return pages, others
}

func readPage(t *testing.T, path string) manual.Page {
	t.Helper()
	page, err := manual.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

// resolver follows links. It keeps the anchors of each page that it has read.
type resolver map[string][]string

// follow returns an error if a link on the page at from leads nowhere. It trusts links to other sites.
func (r resolver) follow(from, link string) error {
	if own := ownFile.FindStringSubmatch(link); own != nil {
		return r.follow(filepath.Join(root, "README.md"), own[1])
	}
	target, err := url.Parse(link)
	if err != nil || target.IsAbs() {
		return err
	}
	path := from
	if target.Path != "" {
		path = filepath.Join(filepath.Dir(from), target.Path)
	}
	if _, err := os.Stat(path); err != nil || target.Fragment == "" {
		return err
	}
	if r[path] == nil {
		page, err := manual.Read(path)
		if err != nil {
			return err
		}
		r[path] = page.Anchors
	}
	if !slices.Contains(r[path], target.Fragment) {
		return fmt.Errorf("no such heading; the page has %s", strings.Join(r[path], " "))
	}
	return nil
}

func TestLinksInPagesResolve(t *testing.T) {
	pages, _ := projectFiles(t)
	links := resolver{}
	for _, path := range pages {
		for _, link := range readPage(t, path).Links {
			if err := links.follow(path, link); err != nil {
				t.Errorf("%s links to %s: %v", strings.TrimPrefix(path, root+"/"), link, err)
			}
		}
	}
}

func TestLinksInCodeAlertsAndTheChartResolve(t *testing.T) {
	_, files := projectFiles(t)
	links := resolver{}
	found := 0
	for _, path := range files {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range mention.FindAllString(string(content), -1) {
			found++
			if err := links.follow(filepath.Join(root, "README.md"), link); err != nil {
				t.Errorf("%s names %s: %v", strings.TrimPrefix(path, root+"/"), link, err)
			}
		}
	}
	if found == 0 {
		t.Error("found no mention of a page")
	}
}

func TestLinksFromTheREADMEReachEveryPage(t *testing.T) {
	pages, _ := projectFiles(t)
	listed := readPage(t, filepath.Join(root, "README.md")).Links
	for _, path := range pages {
		name := strings.TrimPrefix(path, root+"/")
		if strings.HasPrefix(name, "docs/") && !slices.Contains(listed, name) {
			t.Errorf("the README does not list %s", name)
		}
	}
}

func TestLinksAreJudgedAsGitHubWould(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	const page = "# The app's `maxWait`, in 0.1\n## Limits\n## Limits\n```sh\n# A comment\n```\n"
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	for link, resolves := range map[string]bool{
		"#the-apps-maxwait-in-01": true,
		"page.md#limits-1":        true,
		"https://example.com/#x":  true,
		"page.md#limits-2":        false,
		"#a-comment":              false,
		"other.md":                false,
		"https://github.com/egress-pacer/egress-pacer/blob/main/README.md#no-such": false,
	} {
		if err := (resolver{}).follow(path, link); (err == nil) != resolves {
			t.Errorf("%s: got %v, want it to resolve: %t", link, err, resolves)
		}
	}
}
