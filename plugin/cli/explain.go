package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/plugin/cluster"
	"github.com/egress-pacer/egress-pacer/plugin/explain"
	"github.com/egress-pacer/egress-pacer/plugin/probe"
)

const clusterHidden = "your rights do not show cluster policies, so this leaves out any that pace the pod; " +
	"the ConfigMap " + config.MapName + " lists them"

func newExplain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain POD|KIND/NAME [URL]",
		Short: "Say whether a pod or a workload is paced and by which policy, or why not and what cures it",
		Long: "Explain reads the pods and the policies that apply in their namespace. It changes nothing, and does not call the URL.\n" +
			"KIND is deploy, sts, ds, rs, job, cronjob or pod, in any spelling that kubectl takes.",
		Example: "  kubectl pacer explain deploy/crawler\n" +
			"  kubectl pacer explain crawler-5d9c7b-x2x8q https://api.github.com/search/code",
	}
	kube := addKubeFlags(cmd)
	cmd.ValidArgsFunction = kube.completeFirst(podNames)
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) < 1 || len(args) > 2 {
			return errors.New("explain takes a pod's name or a workload such as deploy/web, and optionally a URL")
		}
		subject, err := cluster.ParseReference(args[0])
		if err != nil {
			return err
		}
		var address *url.URL
		if len(args) == 2 {
			address, err = probe.ParseURL(args[1])
			if err != nil {
				return err
			}
		}
		client, err := kube.client()
		if err != nil {
			return err
		}
		answer, err := explainSubject(cmd.Context(), client, subject, address)
		if err != nil {
			return err
		}
		return output.print(cmd, answer)
	}
	return cmd
}

func explainSubject(ctx context.Context, client *cluster.Client, subject cluster.Reference, address *url.URL) (fmt.Stringer, error) {
	listing, err := client.Policies(ctx, "")
	if err != nil {
		return nil, err
	}
	var notes []string
	if listing.ClusterHidden {
		notes = append(notes, clusterHidden)
	}
	if subject.Kind == cluster.KindPod {
		pod, err := client.Pod(ctx, subject.Name)
		if err != nil {
			return nil, err
		}
		answer := explain.Pod(time.Now(), pod, listing.Policies, address)
		answer.Notes = append(answer.Notes, notes...)
		return answer, nil
	}
	pods, next, err := client.PodsOf(ctx, subject)
	if err != nil {
		return nil, err
	}
	answer := explain.Workload(time.Now(), explain.Subject{Kind: subject.Kind, Name: subject.Name, Pods: pods, Next: next}, listing.Policies, address)
	answer.Notes = notes
	return answer, nil
}
