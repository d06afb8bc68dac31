// Package check tests the installations of a cluster, and gives the cure for each fault. It changes
// nothing: besides reading, it only asks about its own rights and submits a pod as a dry run.
//
// A check passes only on evidence. One that cannot get its evidence ends as Unknown.
package check

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/restmapper"

	"github.com/egress-pacer/egress-pacer/plugin/cluster"
)

// checker holds what all checks share. It does not change once the installations are being checked.
type checker struct {
	kube kubernetes.Interface
	// namespace is the user's. The trial pod goes there first.
	namespace string
	policies  policies
	// namespaces has the labels of each namespace that is known.
	namespaces map[string]map[string]string
}

// Run checks every installation. It returns an error only if the API server does not answer at all.
func Run(ctx context.Context, client *cluster.Client) (Report, error) {
	groups, err := restmapper.GetAPIGroupResources(client.Kube.Discovery())
	if err != nil {
		return Report{}, fmt.Errorf("ask the API server for its kinds: %w", err)
	}
	c := &checker{kube: client.Kube, namespace: client.Namespace, policies: readPolicies(ctx, *client)}
	found := c.findInstallations(ctx)
	c.namespaces = c.readNamespaces(ctx, found.installations)

	results := slices.Concat(
		named("crds", c.checkCRDs(ctx, groups)...),
		named("kind-name", checkKindName(groups)),
		named("releases", found.check()...),
		named("policies", c.checkPolicies(found)...),
	)
	// Each waits for a renewal of its lease, so they run side by side.
	each := make([][]Result, len(found.installations))
	var running sync.WaitGroup
	for i, in := range found.installations {
		running.Go(func() { each[i] = c.checkInstallation(ctx, in) })
	}
	running.Wait()
	return newReport(append(results, slices.Concat(each...)...)), nil
}

func (c *checker) checkInstallation(ctx context.Context, in *installation) []Result {
	var results []Result
	if in.deployment == nil {
		results = named("managers", in.noManagers())
	} else {
		managers := c.readManagers(ctx, in)
		leader, leaderTime := c.checkLeader(ctx, in, managers)
		results = slices.Concat(
			named("managers", checkManagers(in, managers)),
			named("leader", leader),
			named("webhook", checkRegistration(in)),
			named("endpoints", c.checkEndpoints(ctx, in)),
			named("certificate", c.checkCertificate(ctx, in)),
			named("injection", c.checkInjection(ctx, in)),
			named("image", c.checkImage(ctx, in, managers)...),
			named("store", c.checkStore(ctx, in, leaderTime)),
		)
	}
	for i := range results {
		results[i].Installation = in.String()
	}
	return results
}

// hasSecret asks only for a Secret's metadata, so that its content stays in the cluster.
func (c *checker) hasSecret(ctx context.Context, namespace, name string) (bool, error) {
	err := c.kube.CoreV1().RESTClient().Get().Namespace(namespace).Resource("secrets").Name(name).
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}
