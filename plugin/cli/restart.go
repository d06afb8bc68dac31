package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/plugin/cluster"
	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
	"github.com/egress-pacer/egress-pacer/plugin/restart"
	"github.com/egress-pacer/egress-pacer/plugin/status"
)

const (
	// rolloutTimeout is as long as a Deployment's default progress deadline.
	rolloutTimeout = 10 * time.Minute
	// A policy that was just applied is read every policyPoll, until the manager has seen it or policyWait is over.
	policyPoll = 200 * time.Millisecond
	policyWait = 10 * time.Second
)

func newRestart() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart POLICY",
		Short: "Restart the workloads whose pods lack a sidecar or need a newer one",
		Long: "Restart rolls Deployments, StatefulSets and DaemonSets as `kubectl rollout restart` does, one at a time and with your own rights.\n" +
			"It checks that the new pods have the sidecar, and stops at the first rollout that fails. It never deletes a pod.\n" +
			"The workloads of cluster:NAME are restarted in all of its namespaces, or only in the one that --namespace names.\n" +
			"The exit code is 1 if a workload needs a restart that it did not get.",
		Example: "  kubectl pacer restart openai --dry-run\n  kubectl pacer restart clusterpacing/shop --skip statefulset/db",
		Args:    argument("a policy's name"),
	}
	var options restart.Options
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "Show what would be restarted, and change nothing")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", rolloutTimeout, "How long to wait for each rollout")
	cmd.Flags().StringSliceVar(&options.Skip, "skip", nil, "Workloads to leave alone, as in deployment/web or shop/deployment/web")
	kube := addKubeFlags(cmd)
	cmd.ValidArgsFunction = kube.completeFirst(policyNames)
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Timeout <= 0 {
			return errors.New("--timeout must be longer than zero")
		}
		client, err := kube.client()
		if err != nil {
			return err
		}
		options.Progress = cmd.ErrOrStderr()
		restart.AwaitManagers(cmd.Context(), client.Kube, options.Progress)
		name := policyName(args[0])
		policy, err := awaitInForce(cmd.Context(), client, name, min(policyWait, options.Timeout))
		if err != nil {
			return err
		}
		namespaces, err := namespacesToRestart(cmd.Context(), client, policy, name, *kube.Namespace)
		if err != nil {
			return err
		}
		report, err := restart.Run(cmd.Context(), client.Kube, policy, namespaces, options)
		if err != nil {
			return err
		}
		return errors.Join(output.print(cmd, report), report.Err())
	}
	return cmd
}

// namespacesToRestart returns where the workloads of a policy are restarted. name is what the user
// called the policy, and only is the value of --namespace.
func namespacesToRestart(ctx context.Context, client *cluster.Client, policy *v1alpha1.RateLimitPolicy, name, only string) ([]string, error) {
	if !policy.IsCluster() {
		return []string{policy.Namespace}, nil
	}
	// A user who meant a namespace's own policy, and forgot -n, must not restart the whole cluster.
	if only == "" && !strings.HasPrefix(name, config.ClusterPrefix) {
		return nil, fmt.Errorf("nothing was restarted, because namespace %s has no policy %s; to use the cluster policy of that name, "+
			"write %s for all of its namespaces, or name one with -n", client.Namespace, name, config.ClusterPrefix+name)
	}
	return client.NamespacesOf(ctx, policy.Name, only)
}

// awaitInForce reads a policy once the manager has put its latest edit in force.
func awaitInForce(ctx context.Context, client *cluster.Client, name string, wait time.Duration) (*v1alpha1.RateLimitPolicy, error) {
	if name == "" {
		return nil, errors.New("the policy's name is empty")
	}
	deadline := time.Now().Add(wait)
	for {
		listing, err := client.Policies(ctx, name)
		if err != nil {
			return nil, err
		}
		policy := &listing.Policies[0]
		why := status.NotInForce(policy)
		seen := policy.Status.ObservedGeneration >= policy.Generation
		if seen && why == "" {
			return policy, nil
		}
		if seen || time.Now().After(deadline) {
			why = cmp.Or(why, "the manager has not seen the policy's latest edit; to find out why, run: kubectl pacer check")
			return nil, fmt.Errorf("nothing was restarted, because %s", words.Plain(why))
		}
		time.Sleep(policyPoll)
	}
}
