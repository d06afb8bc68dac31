// Package cli is the command line of `kubectl pacer`: flags, help and exit codes.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/egress-pacer/egress-pacer/pacer/version"
)

// completionHook is the name under which kubectl looks for a plugin's completions.
const completionHook = "kubectl_complete-pacer"

// exitCode ends the program with a code, which may be zero, and no further message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Main runs the plugin and returns its exit code. args begins with the program's name.
func Main(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	program := strings.TrimSuffix(filepath.Base(args[0]), ".exe")
	args = args[1:]
	if program == completionHook {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	err := root.ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(streams.ErrOut, "error:", err)
		return 1
	}
	return 0
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-pacer",
		Short:         "See and steer how pods' calls to rate-limited APIs are paced",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl pacer"},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help' for usage", err, cmd.CommandPath())
	})
	root.AddCommand(newStatus(), newTop(), newExplain(), newCheck(), newRestart(), newResume(), newRun(), newProbe(), newRender(), newVersion())
	return root
}

// build is the output of version.
type build struct {
	Version string `json:"version"`
}

func (b build) String() string { return "kubectl pacer " + b.Version + "\n" }

func newVersion() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the plugin's version", Args: cobra.NoArgs}
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return output.print(cmd, build{version.Current()})
	}
	return cmd
}

// outputFormat is the value of -o.
type outputFormat string

func addOutputFlag(cmd *cobra.Command) *outputFormat {
	var format outputFormat
	cmd.Flags().VarP(&format, "output", "o", "Output format: json")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveNoFileComp)))
	return &format
}

func (f *outputFormat) isJSON() bool   { return *f == "json" }
func (f *outputFormat) String() string { return string(*f) }
func (f *outputFormat) Type() string   { return "string" }

func (f *outputFormat) Set(value string) error {
	*f = outputFormat(strings.ToLower(value))
	if !f.isJSON() {
		return errors.New("the only format is json")
	}
	return nil
}

// print writes a result as JSON or in its own words.
func (f *outputFormat) print(cmd *cobra.Command, result fmt.Stringer) error {
	if f.isJSON() {
		return writeJSON(cmd.OutOrStdout(), result)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), result.String())
	return err
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// argument requires exactly one argument, and says what it should be.
func argument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one argument: %s", cmd.Name(), what)
		}
		return nil
	}
}
