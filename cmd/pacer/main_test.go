package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestIncompleteFlagsNameWhatIsMissing(t *testing.T) {
	const alone = "--config c --listen :1 --state-dir s "
	for args, want := range map[string]string{
		alone:                             "<nil>",
		"--config c --state-dir s":        "--listen",
		alone + "policy.yaml":             `"policy.yaml"`,
		alone + "--manager m:1":           "--token-file",
		alone + "--app a=:2":              "--trust-dir",
		alone + "--memory-limit 256":      "in bytes",
		alone + "--memory-limit -1":       "in bytes",
		alone + "--memory-limit 33554432": "<nil>",
	} {
		if _, err := parseOptions(strings.Fields(args)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}

func TestTheHelperNeverFailsItsPod(t *testing.T) {
	missing := t.TempDir() + "/missing"
	if err := prepareTrust([]string{"--ca", missing, "--dir", missing}); err != nil {
		t.Error(err)
	}
}
