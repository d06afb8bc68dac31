package inject

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A restore from a backup and `kubectl debug --copy-to` both create a pod from one that was injected before.
func TestACopyOfAPodFromVersion01IsLeftAsItIs(t *testing.T) {
	pod := load(t, "released")
	got, warnings := Pod(pod, under(byAlias), testOptions)
	if diff := cmp.Diff(load(t, "released"), got); diff != "" || len(warnings) > 0 {
		t.Errorf("warnings = %q, and the pod changed (-before +after):\n%s", warnings, diff)
	}
}
