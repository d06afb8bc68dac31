package podinfo

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
)

const (
	// VersionLabel marks a pod that has a sidecar, and gives the sidecar's version.
	VersionLabel = AnnotationPrefix + "sidecar-version"
	// VersionVariable holds the same version on the sidecar's container, where no one can edit it.
	VersionVariable = "PACER_SIDECAR_VERSION"
	// firstRelease stands for the version of a sidecar from before pods were told theirs.
	firstRelease = "0.1"
	// buildMark parts a release from the name of one build, since a label cannot hold the usual plus sign.
	buildMark = "_"
	// shortHash is how many hexadecimal digits of a digest or a hash a version holds.
	shortHash = 12
)

var notInLabels = regexp.MustCompile(`[^-_.0-9A-Za-z]`)

// VersionOf returns the version of a sidecar's image, as a valid label value. A tag such as 0.2.0 is
// the version. Any other image is taken for a build of the manager's release, and is named by its
// digest or its tag, as in 0.2.0_dev.
func VersionOf(image, managerVersion string) string {
	name, digest, _ := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(path.Base(name), ":")
	if _, err := version.ParseSemantic(tag); err == nil {
		return labelValue(strings.TrimPrefix(tag, "v"))
	}
	_, digits, _ := strings.Cut(digest, ":")
	build := cmp.Or(digits[:min(len(digits), shortHash)], tag, "latest")
	release, _, _ := strings.Cut(managerVersion, "+")
	return labelValue(release + buildMark + build)
}

// labelValue makes any text valid as a label's value. Text that it has to change ends in a hash, so
// that two versions never become one.
func labelValue(text string) string {
	if len(content.IsLabelValue(text)) == 0 {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	suffix := "-" + hex.EncodeToString(sum[:])[:shortHash]
	text = notInLabels.ReplaceAllString(text, "-")
	text = text[:min(len(text), content.LabelValueMaxLength-len(suffix))]
	return strings.TrimLeft(text+suffix, "-_.")
}

// SidecarVersion returns the version of a pod's sidecar, or "" if it has none.
func SidecarVersion(pod *corev1.Pod) string {
	if !Injected(pod) {
		return ""
	}
	return cmp.Or(Value(Sidecar(pod), VersionVariable), firstRelease)
}

// Age says how one sidecar's version stands to another.
type Age string

// The ages. Different is for two builds that cannot be put in order, such as 0.2.0_a and 0.2.0_b.
const (
	Current   Age = "current"
	Older     Age = "older"
	Different Age = "different"
	Newer     Age = "newer"
)

// Ages lists every Age.
var Ages = []Age{Current, Older, Different, Newer}

// Outdated reports whether a sidecar of this age is to be replaced. A newer one, which a rollback
// leaves behind, is not.
func (a Age) Outdated() bool { return a == Older || a == Different }

// AgeOf compares a sidecar's version with the one that new pods get.
func AgeOf(sidecar, wanted string) Age {
	switch {
	case sidecar == wanted:
		return Current
	case sidecar == firstRelease:
		return Older
	case wanted == firstRelease:
		return Newer
	}
	has, wants := releaseOf(sidecar), releaseOf(wanted)
	switch {
	case has == nil || wants == nil || has.EqualTo(wants):
		return Different
	case has.LessThan(wants):
		return Older
	default:
		return Newer
	}
}

// releaseOf returns the release that a version is a build of, or nil if it names none.
func releaseOf(text string) *version.Version {
	text, _, _ = strings.Cut(text, buildMark)
	release, err := version.ParseSemantic(text)
	if err != nil {
		return nil
	}
	return release
}

// VersionRemark says how a pod's sidecar differs from the one that new pods get, and what to do.
// It is empty if they are the same, or if the policy's status does not say.
func VersionRemark(pod *corev1.Pod, sidecars *v1alpha1.Sidecars, policy string) string {
	if sidecars == nil || !Injected(pod) {
		return ""
	}
	has := SidecarVersion(pod)
	cure := Restart(pod)
	if Rolls(pod) {
		cure = restartIt + RestartCommand(pod.Namespace, policy)
	}
	switch AgeOf(has, sidecars.Version) {
	case Older:
		return fmt.Sprintf("the pod's sidecar is version %s, which is older than the manager's %s; to update it, %s", has, sidecars.Version, cure)
	case Different:
		return fmt.Sprintf("the pod's sidecar is version %s, but the manager's is %s; to update it, %s", has, sidecars.Version, cure)
	case Newer:
		return fmt.Sprintf("the pod's sidecar is version %s, which is newer than the manager's %s; to go back too, %s", has, sidecars.Version, Restart(pod))
	default:
		return ""
	}
}
