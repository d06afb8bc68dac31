package inject

import (
	"context"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
)

// oneFormOfList is an API server that serves either lists at an exact revision or plain ones.
type oneFormOfList struct {
	client.Reader
	exact bool
}

func (o oneFormOfList) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	asked := new(client.ListOptions).ApplyOptions(options).AsListOptions()
	if exact := asked.ResourceVersionMatch != ""; exact != o.exact {
		return apierrors.NewBadRequest("this form of list is not served")
	}
	return o.Reader.List(ctx, list, options...)
}

func (s *apiServer) testEitherFormOfListSeesANewPolicy(t *testing.T) {
	for _, exact := range []bool{true, false} {
		namespace := fmt.Sprint("exact-", exact)
		s.addNamespace(t, namespace)
		var known v1alpha1.RateLimitPolicyList
		for i := range pageSize + 2 {
			app := fmt.Sprint("app-", i)
			handler := NewWebhook(testOptions, behind{s, known.Items}, oneFormOfList{s, exact})
			request := creation(t, namespace, app)
			s.addPolicy(t, namespace, app, app)
			if response := handler.Handle(t.Context(), request); len(response.Patches) == 0 {
				t.Fatalf("%s: the pod of policy %d got no sidecar; warnings: %q", namespace, i, response.Warnings)
			}
			must(t, freshReader{s}.List(t.Context(), &known, client.InNamespace(namespace)))
		}
	}
}
