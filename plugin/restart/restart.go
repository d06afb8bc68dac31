// Package restart gives a policy's pods the present sidecar, by restarting their workloads.
//
// It restarts one workload at a time, only while that workload is healthy and at rest, and only if a
// new pod would be better off than the old one. It stops at the first restart that goes wrong. It
// never deletes a pod.
package restart

import (
	"context"
	"fmt"
	"io"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/compile"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

const repairOrSkip = "repair it, or leave it out with --skip"

// Options say how to restart.
type Options struct {
	// DryRun changes nothing.
	DryRun bool
	// Timeout bounds the wait for each rollout.
	Timeout time.Duration
	// Skip names the workloads to leave alone, as in deployment/web or shop/deployment/web.
	Skip []string
	// Progress receives a line for each step.
	Progress io.Writer
}

// run is one use of the command.
type run struct {
	Options
	kube      kubernetes.Interface
	policy    *v1alpha1.RateLimitPolicy
	diagnoser *podinfo.Diagnoser
	// version is that of the sidecar that new pods get. It is empty if nothing says.
	version string
	// warnedOfNoTrial is set once the user has been told that new pods cannot be tried.
	warnedOfNoTrial bool
}

// Run restarts the workloads in these namespaces that need it. An error means that it changed
// nothing. What became of each workload is in the report.
func Run(ctx context.Context, kube kubernetes.Interface, policy *v1alpha1.RateLimitPolicy, namespaces []string, options Options) (*Report, error) {
	compiled := compile.Policies([]v1alpha1.RateLimitPolicy{*policy})
	r := &run{Options: options, kube: kube, policy: policy, diagnoser: &podinfo.Diagnoser{Policy: &compiled.Policies[0]}}
	groups, err := r.findGroups(ctx, namespaces)
	if err != nil {
		return nil, err
	}
	if err := r.checkSkips(groups); err != nil {
		return nil, err
	}
	r.version = r.findVersion(ctx, groups)

	report := &Report{Namespace: policy.Namespace, Policy: compile.Name(policy), DryRun: r.DryRun, Version: r.version, Items: []Item{}}
	steps := r.plan(ctx, groups, report)
	stoppedBy := r.brokenSidecar(groups)
	if stoppedBy == "" && len(steps) > 0 && !r.DryRun {
		stoppedBy = r.awaitEarlierRestarts(ctx, groups)
	}
	for i, s := range steps {
		if stoppedBy != "" {
			report.add(s.item.ended(NotStarted, stoppedBy))
			continue
		}
		if r.DryRun {
			report.add(s.item.ended(WouldRestart, s.caution))
			continue
		}
		item := r.take(ctx, s, fmt.Sprintf("[%d/%d] %s", i+1, len(steps), r.nameOf(s.item)))
		report.add(item)
		if item.Result == Failed {
			stoppedBy = "the rollout of " + r.nameOf(item) + " failed; " + repairOrSkip
		}
	}
	return report, nil
}

// take carries out one step. title starts each line of progress.
func (r *run) take(ctx context.Context, s step, title string) Item {
	// Minutes may have passed since the plan, so all that it rests on is read again.
	w, pods, err := r.look(ctx, s.workload)
	if err != nil {
		return s.item.ended(Skipped, err.Error())
	}
	if r.mustWait(w, pods) {
		r.say("%s: waiting until all of its pods are updated and available", title)
		if pods, err = r.awaitRollout(ctx, w, title); err != nil {
			return s.item.ended(Failed, "it was left alone, because its last rollout "+err.Error())
		}
	}
	needy, _ := r.inNeed(pods)
	if len(needy) == 0 {
		return s.item.ended(Updated, "another rollout replaced its pods")
	}
	w, err = r.prepare(ctx, needy[0])
	if err != nil {
		return s.item.ended(Skipped, err.Error())
	}

	r.say("%s: restarting, because %s", title, s.item.Reason)
	if err := w.restart(ctx, r.kube, nil); err != nil {
		return s.item.ended(Failed, err.Error())
	}
	pods, err = r.awaitRollout(ctx, w, title)
	if err != nil {
		return s.item.ended(Failed, "the rollout "+err.Error())
	}
	if needy, reason := r.inNeed(pods); len(needy) > 0 {
		return s.item.ended(Failed, fmt.Sprintf("it was restarted, but in the new pod %s %s; %s", needy[0].Name, reason, seeCheck))
	}
	r.say("%s: done", title)
	return s.item.ended(Restarted, "")
}

// nameOf names a workload, with its namespace if the policy spans several.
func (r *run) nameOf(item Item) string { return item.name(r.policy.IsCluster()) }

func (r *run) say(format string, args ...any) {
	fmt.Fprintln(r.Progress, words.Plain(fmt.Sprintf(format, args...)))
}
