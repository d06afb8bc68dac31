package inject

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// tunnelRefused has an injected pod's sidecar tunnel the hosts for which earlier pods of its workload
// refused the pacer's certificate. An argument is in force before the first call, as a message from
// the leader might not be. This runs on every pass, since another webhook may rewrite the images.
func (w *webhook) tunnelRefused(ctx context.Context, namespace string, pod *corev1.Pod) error {
	if !podinfo.Injected(pod) {
		return nil
	}
	set, err := w.known(ctx, namespace)
	if err != nil {
		return err
	}
	policies := set.applying()
	// Whichever policy remembers a refusal, it is a fact about the client.
	var args []string
	for i := range policies {
		for _, refusal := range policies[i].Status.TLSRefusals {
			if len(refusal.MissingTrustFiles) > 0 {
				// The sidecar finds this client itself, and can then say which files to list.
				continue
			}
			for _, container := range podinfo.Refusing(pod, &refusal) {
				args = append(args, option("tunnel", container+"="+refusal.Host))
			}
		}
	}
	slices.Sort(args)
	sidecar := podinfo.Sidecar(pod)
	for _, arg := range args {
		sidecar.Args = appendNew(sidecar.Args, arg)
	}
	return nil
}
