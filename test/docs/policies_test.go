package docs

import (
	"cmp"
	"context"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

// admit asks the API server whether it would store a policy. As with kubectl, an unknown field is an error.
func admit(ctx context.Context, cluster *harness.Cluster, manifest string) error {
	content, err := yaml.YAMLToJSONStrict([]byte(manifest))
	if err != nil {
		return err
	}
	var policy unstructured.Unstructured
	if err := policy.UnmarshalJSON(content); err != nil {
		return err
	}
	// The guides' tests store policies of the same names at the same time.
	policy.SetName(policy.GetName() + "-dry-run")
	if policy.GetKind() == v1alpha1.Kind {
		policy.SetNamespace("default")
	}
	return cluster.Client.Create(ctx, &policy, client.DryRunAll, client.FieldValidation("Strict"))
}

func TestAPIServerAcceptsEveryWholePolicy(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster(t)
	pages, _ := projectFiles(t)
	var first string
	for _, path := range pages {
		for _, policy := range readPage(t, path).Policies() {
			first = cmp.Or(first, policy)
			if err := admit(t.Context(), cluster, policy); err != nil {
				t.Errorf("%s: %v\n%s", path, err, policy)
			}
		}
	}
	misspelt := strings.Replace(first, "\nspec:\n", "\nspec:\n  moed: Observe\n", 1)
	if err := admit(t.Context(), cluster, misspelt); err == nil || !strings.Contains(err.Error(), "spec.moed") {
		t.Errorf("a misspelt field gave %v", err)
	}
}
