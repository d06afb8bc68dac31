package check

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/egress-pacer/egress-pacer/plugin/internal/words"
)

// The Service's ports for the API server and for the sidecars.
var servicePorts = []string{"webhook", "stream"}

func checkRegistration(in *installation) Result {
	if in.webhookErr != nil {
		return unreadable(in.webhookErr, listWebhooks)
	}
	if in.webhook == nil {
		return result(Failed, "There is no MutatingWebhookConfiguration %s, so no new pod gets a sidecar.", in.name).cure(in.reapply())
	}
	if service := in.webhook.ClientConfig.Service; service != nil && (service.Namespace != in.namespace || service.Name != in.name) {
		return result(Failed, "The webhook calls the Service %s/%s, and not %s.", service.Namespace, service.Name, in).cure(in.reapply())
	}
	if *in.webhook.FailurePolicy == admissionv1.Fail {
		return result(OK, "It is registered. While it does not answer, new pods are refused.")
	}
	return result(OK, "It is registered. While it does not answer, new pods start with no sidecar.")
}

func (c *checker) checkEndpoints(ctx context.Context, in *installation) Result {
	_, err := c.kube.CoreV1().Services(in.namespace).Get(ctx, in.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return result(Failed, "There is no Service %s, so neither the API server nor the sidecars can reach a manager.", in).cure(in.reapply())
	}
	if err != nil {
		return unreadable(err, "get the service "+in.String())
	}
	list, err := c.kube.DiscoveryV1().EndpointSlices(in.namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + in.name})
	if err != nil {
		return unreadable(err, "list endpointslices in namespace "+in.namespace)
	}
	var ready int
	for _, port := range servicePorts {
		ready = readyEndpoints(list.Items, port)
		if ready == 0 {
			return result(Failed, "The Service has no ready endpoint for its port %q.", port).
				cure("If the managers are ready, the Service's selector or ports do not match them. Compare:", in.kubectl("describe service/"+in.name+" deployment/"+in.deployment.Name))
		}
	}
	return result(OK, "The Service has %s.", words.Count(ready, "ready endpoint", "ready endpoints"))
}

func readyEndpoints(all []discoveryv1.EndpointSlice, port string) int {
	ready := 0
	for _, slice := range all {
		if !slices.ContainsFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == port }) {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			// The API asks readers to take an unknown state as ready.
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				ready++
			}
		}
	}
	return ready
}
