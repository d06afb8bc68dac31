package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/egress-pacer/egress-pacer/plugin/check"
)

const (
	// checkTimeout ends the checks that still wait for the API server, as Unknown.
	checkTimeout = time.Minute

	exitFailed  = exitCode(1)
	exitUnknown = exitCode(2)
)

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Test the installation from end to end, and give the cure for each fault",
		Long: "Check finds every installation in the cluster, and tests its managers, webhook, certificate, image and store.\n" +
			"It changes nothing. To prove that pods get a sidecar, it submits one as a dry run, in the namespace of -n if that is served.\n" +
			"The exit code is 1 if a check failed, 2 if none failed but one could not be made, and otherwise 0.",
		Example: "  kubectl pacer check\n" +
			"  kubectl pacer check -n shop -o json",
		Args: cobra.NoArgs,
	}
	kube := addKubeFlags(cmd)
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := kube.client()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), checkTimeout)
		defer cancel()
		report, err := check.Run(ctx, client)
		if err != nil {
			return err
		}
		if err := output.print(cmd, report); err != nil {
			return err
		}
		switch report.Outcome {
		case check.Failed:
			return exitFailed
		case check.Unknown:
			return exitUnknown
		default:
			return nil
		}
	}
	return cmd
}
