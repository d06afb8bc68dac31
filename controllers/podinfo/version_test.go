package podinfo_test

import (
	"strings"
	"testing"
	"testing/quick"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

func TestAnImageHasAVersion(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("3f", 32)
	for _, c := range []struct{ image, manager, want string }{
		{"example.com/pacer:0.3.0", "0.3.0", "0.3.0"},
		{"example.com/pacer:v0.2.0", "0.3.0", "0.2.0"},
		{"example.com/pacer:0.3.0-rc.1" + digest, "0.3.0-rc.1", "0.3.0-rc.1"},
		{"pacer:dev", "0.3.0+dev", "0.3.0_dev"},
		{"pacer:stable", "0.3.0", "0.3.0_stable"},
		{"localhost:5000/pacer", "0.3.0", "0.3.0_latest"},
		{"localhost:5000/pacer" + digest, "0.3.0", "0.3.0_3f3f3f3f3f3f"},
		{"pacer:dev" + digest, "dev", "dev_3f3f3f3f3f3f"},
	} {
		if got := podinfo.VersionOf(c.image, c.manager); got != c.want {
			t.Errorf("%s under manager %s: got %s, want %s", c.image, c.manager, got, c.want)
		}
	}
}

func TestEveryVersionIsALabelValueOfItsOwn(t *testing.T) {
	valid := func(image, manager string) bool {
		version := podinfo.VersionOf(image, manager)
		return version != "" && len(content.IsLabelValue(version)) == 0
	}
	if err := quick.Check(valid, nil); err != nil {
		t.Error(err)
	}
	long := strings.Repeat("x", 127)
	seen := map[string]bool{}
	for _, tag := range []string{"", "_", "a", "a-", "a.", long + "1", long + "2", "1.2.3-" + long, "1.2.3-a-"} {
		for _, manager := range []string{"", "(devel)", "0.3.0+dirty"} {
			if !valid("pacer:"+tag, manager) {
				t.Errorf("tag %q under manager %q gives %q", tag, manager, podinfo.VersionOf("pacer:"+tag, manager))
			}
		}
		version := podinfo.VersionOf("pacer:"+tag, "0.3.0")
		if seen[version] {
			t.Errorf("two tags give %s", version)
		}
		seen[version] = true
	}
}

func TestVersionsAreOrderedOnlyByRelease(t *testing.T) {
	for _, c := range []struct {
		sidecar, wanted string
		want            podinfo.Age
	}{
		{"0.2.0", "0.2.0", podinfo.Current},
		{"0.2.0_dev", "0.2.0_dev", podinfo.Current},
		{"0.1", "0.2.0", podinfo.Older},
		{"0.1", "dev_latest", podinfo.Older},
		{"0.9.0", "0.10.0", podinfo.Older},
		{"0.2.0-rc.1", "0.2.0", podinfo.Older},
		{"0.2.0_latest", "0.3.0_latest", podinfo.Older},
		{"0.3.0", "0.2.0", podinfo.Newer},
		{"0.2.0_b", "0.2.0_a", podinfo.Different},
		{"dev_a", "0.2.0", podinfo.Different},
	} {
		if got := podinfo.AgeOf(c.sidecar, c.wanted); got != c.want {
			t.Errorf("%s beside %s: got %s, want %s", c.sidecar, c.wanted, got, c.want)
		}
	}
}
