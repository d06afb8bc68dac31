// Package version says which version the manager, the sidecar and the plugin are.
package version

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
)

// stamped is set by the linker, to what hack/version.sh prints.
var stamped string

// Current returns this program's version, as in 0.2.0 for a release or 0.2.0+dev for another build.
// A program that make did not build has the version that Go recorded, or else "dev".
func Current() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return "dev"
}

// AddFlag adds --version, which prints the version and ends the program.
func AddFlag(flags *flag.FlagSet) {
	flags.BoolFunc("version", "print the version and exit", func(string) error {
		fmt.Println(Current())
		os.Exit(0)
		return nil
	})
}
