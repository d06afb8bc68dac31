// Package policyfile reads policies of both kinds with no cluster. It defaults and validates
// them by running the API server's own libraries on the CRD, and reports every mistake at once.
package policyfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// Mistake is one thing wrong with a file.
type Mistake struct {
	File string
	// Line is zero, and Field empty, for a mistake that has none.
	Line    int
	Field   string
	Message string
}

func (m Mistake) String() string {
	place := m.File
	if m.Line > 0 {
		place = fmt.Sprintf("%s:%d", m.File, m.Line)
	}
	if m.Field != "" {
		place += ": " + m.Field
	}
	return place + ": " + m.Message
}

// Mistakes is the error for files that the API server would refuse.
type Mistakes []Mistake

func (m Mistakes) Error() string {
	if len(m) == 1 {
		return m[0].String()
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d mistakes", len(m))
	for _, mistake := range m {
		text.WriteString("\n  " + mistake.String())
	}
	return text.String()
}

// Set collects the policies of several files. The zero value is empty.
type Set struct {
	policies []v1alpha1.RateLimitPolicy
	mistakes Mistakes
	// places says where each name was seen, by namespace.
	places map[string]map[string]string
}

// AddPath reads a file, the manifests in a directory, or stdin for "-".
func (s *Set) AddPath(path string, stdin io.Reader) {
	if path == "-" {
		s.Add("stdin", stdin)
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		s.addFile(path)
	}
	for _, entry := range entries {
		if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
			s.addFile(filepath.Join(path, entry.Name()))
		}
	}
}

func (s *Set) addFile(path string) {
	file, err := os.Open(path)
	if err != nil {
		s.mistakes = append(s.mistakes, Mistake{File: path, Message: errors.Unwrap(err).Error()})
		return
	}
	defer file.Close()
	s.Add(path, file)
}

// Add reads YAML or JSON documents. Objects of other kinds are passed over.
func (s *Set) Add(name string, content io.Reader) {
	documents, mistakes := split(name, content)
	for _, d := range documents {
		mistakes = append(mistakes, s.addDocument(d)...)
	}
	slices.SortStableFunc(mistakes, func(a, b Mistake) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field))
	})
	s.mistakes = append(s.mistakes, slices.Compact(mistakes)...)
}

func (s *Set) addDocument(d document) Mistakes {
	kind, _ := d.object["kind"].(string)
	version, _ := d.object["apiVersion"].(string)
	if kind == "List" || kind == v1alpha1.Kind+"List" || kind == v1alpha1.ClusterKind+"List" {
		items, mistakes := d.items()
		for _, item := range items {
			mistakes = append(mistakes, s.addDocument(item)...)
		}
		return mistakes
	}
	if !meantAsPolicy(version, kind, d.object["spec"]) {
		return nil
	}
	var mistakes Mistakes
	meant := meantKind(kind)
	if kind != meant {
		mistakes = append(mistakes, d.mistake("kind", "must be "+meant))
	}
	want := v1alpha1.GroupVersion.String()
	if version != want {
		mistakes = append(mistakes, d.mistake("apiVersion", "must be "+want))
	}
	if _, hasSpec := d.object["spec"]; kind == "" && !hasSpec {
		return Mistakes{d.mistake("kind", "is missing: this is not a Kubernetes manifest")}
	}
	policy, problems := admit(meant, d.object)
	for _, problem := range problems {
		mistakes = append(mistakes, d.mistake(problem.Field, problem.ErrorBody()))
	}
	mistakes = slices.Concat(mistakes, d.repeatedKeys(), s.claimName(d, policy))
	if len(mistakes) == 0 {
		s.policies = append(s.policies, *policy)
	}
	return mistakes
}

// meantKind returns the kind of policy that a kind, which may be misspelt, is closer to.
func meantKind(kind string) string {
	if strings.HasPrefix(strings.ToLower(kind), "cluster") {
		return v1alpha1.ClusterKind
	}
	return v1alpha1.Kind
}

// meantAsPolicy tells a policy with a mistake in its kind or apiVersion from an object of another kind. Other
// projects have a RateLimitPolicy too, in groups of their own.
func meantAsPolicy(version, kind string, spec any) bool {
	group, _, hasGroup := strings.Cut(strings.ToLower(version), "/")
	fields, _ := spec.(map[string]any)
	_, hasDestinations := fields["destinations"]
	return kind == "" || group == v1alpha1.GroupVersion.Group || strings.EqualFold(kind, meantKind(kind)) && (!hasGroup || hasDestinations)
}

func (s *Set) claimName(d document, policy *v1alpha1.RateLimitPolicy) Mistakes {
	if policy.Name == "" {
		return nil
	}
	name := compile.Name(policy)
	for namespace, place := range s.places[name] {
		if namespace == policy.Namespace || namespace == "" || policy.Namespace == "" {
			return Mistakes{d.mistake("metadata.name", fmt.Sprintf("%q is also the name of the policy at %s", policy.Name, place))}
		}
	}
	if s.places == nil {
		s.places = map[string]map[string]string{}
	}
	if s.places[name] == nil {
		s.places[name] = map[string]string{}
	}
	s.places[name][policy.Namespace] = fmt.Sprintf("%s:%d", d.file, d.line("metadata.name"))
	return nil
}

// Compile gives the config of one namespace, or every mistake found. Policies that name no
// namespace belong to any, and so do cluster policies, as no file shows a namespace's labels. With
// namespace empty, the others must all name the same one.
func (s *Set) Compile(namespace string) (*config.Config, error) {
	if len(s.mistakes) > 0 {
		return nil, s.mistakes
	}
	var chosen []v1alpha1.RateLimitPolicy
	var namespaces []string
	now := metav1.Now()
	for _, policy := range s.policies {
		if policy.Namespace != "" && namespace != "" && policy.Namespace != namespace {
			continue
		}
		if policy.Namespace != "" && !slices.Contains(namespaces, policy.Namespace) {
			namespaces = append(namespaces, policy.Namespace)
		}
		if policy.CreationTimestamp.IsZero() {
			policy.CreationTimestamp = now
		}
		chosen = append(chosen, policy)
	}
	switch {
	case len(s.policies) == 0:
		return nil, fmt.Errorf("found no %s of %s", v1alpha1.Kind, v1alpha1.GroupVersion)
	case len(chosen) == 0:
		return nil, fmt.Errorf("found no %s in namespace %q", v1alpha1.Kind, namespace)
	case len(namespaces) > 1:
		return nil, fmt.Errorf("a config covers one namespace, and these policies are in %s: choose one with -n", strings.Join(namespaces, ", "))
	}
	compiled := compile.Policies(chosen)
	compact, err := json.Marshal(compiled)
	if err != nil {
		return nil, err
	}
	if len(compact) > config.MaxSize {
		return nil, fmt.Errorf("the policies compile to %d KiB, and a namespace holds %d KiB", len(compact)>>10, config.MaxSize>>10)
	}
	return compiled, compiled.Check()
}
