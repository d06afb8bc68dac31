package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/plugin/cluster"
)

// completionTimeout keeps an unreachable cluster from freezing the shell.
const completionTimeout = 3 * time.Second

// kubeFlags are kubectl's own flags for choosing a cluster, a user and a namespace.
type kubeFlags struct{ *genericclioptions.ConfigFlags }

func addKubeFlags(cmd *cobra.Command) kubeFlags {
	f := kubeFlags{genericclioptions.NewConfigFlags(true)}
	f.CacheDir = nil
	f.AddFlags(cmd.Flags())
	cobra.CheckErr(errors.Join(
		cmd.RegisterFlagCompletionFunc("namespace", f.complete(namespaceNames)),
		cmd.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			raw, _ := f.ToRawKubeConfigLoader().RawConfig()
			return slices.Sorted(maps.Keys(raw.Contexts)), cobra.ShellCompDirectiveNoFileComp
		}),
	))
	return f
}

func (f kubeFlags) client() (*cluster.Client, error) {
	restConfig, err := f.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	namespace, _, err := f.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	return cluster.New(restConfig, namespace)
}

// lister gives names to complete. A failure completes nothing.
type lister func(context.Context, *cluster.Client) []string

func (f kubeFlags) complete(list lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		client, err := f.client()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		return slices.DeleteFunc(list(ctx, client), func(name string) bool { return !strings.HasPrefix(name, prefix) }),
			cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFirst completes a command's first argument only.
func (f kubeFlags) completeFirst(list lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return f.complete(list)(cmd, args, prefix)
	}
}

func policyNames(ctx context.Context, client *cluster.Client) (names []string) {
	listing, _ := client.Policies(ctx, "")
	for _, policy := range listing.Policies {
		names = append(names, compile.Name(&policy))
	}
	return names
}

func podNames(ctx context.Context, client *cluster.Client) (names []string) {
	if pods, err := client.Core.Pods(client.Namespace).List(ctx, metav1.ListOptions{}); err == nil {
		for _, pod := range pods.Items {
			names = append(names, pod.Name)
		}
	}
	return names
}

func namespaceNames(ctx context.Context, client *cluster.Client) (names []string) {
	if namespaces, err := client.Core.Namespaces().List(ctx, metav1.ListOptions{}); err == nil {
		for _, namespace := range namespaces.Items {
			names = append(names, namespace.Name)
		}
	}
	return names
}

// bareName takes the name from an argument such as pod/web-0, as `kubectl get -o name` prints it.
// Any other kind stays, and is refused as a name.
func bareName(argument string, kinds ...string) string {
	kindAndGroup, name, found := strings.Cut(argument, "/")
	kind, _, _ := strings.Cut(strings.ToLower(kindAndGroup), ".")
	if found && name != "" && slices.Contains(kinds, kind) {
		return name
	}
	return argument
}

// policyName takes a policy's name from an argument. If the argument states the kind, the name gets that kind's prefix.
func policyName(argument string) string {
	if name := bareName(argument, "clusterratelimitpolicy", "clusterratelimitpolicies", "clusterpacing"); name != argument {
		return config.ClusterPrefix + name
	}
	if name := bareName(argument, "ratelimitpolicy", "ratelimitpolicies", "pacing"); name != argument {
		return cluster.OwnPrefix + name
	}
	return argument
}
