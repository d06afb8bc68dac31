package check

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/config/crd"
)

const (
	policyResource = "ratelimitpolicies"
	installCRDs    = "Install or upgrade the Helm release that has crd.install=true, or apply config/crd."
)

// checkCRDs compares the cluster's CRDs with those that the plugin was built with.
func (c *checker) checkCRDs(ctx context.Context, groups []*restmapper.APIGroupResources) []Result {
	var faults []Result
	for _, manifest := range [][]byte{crd.RateLimitPolicy, crd.ClusterRateLimitPolicy} {
		var built apiextensionsv1.CustomResourceDefinition
		utilruntime.Must(yaml.Unmarshal(manifest, &built))
		if r := c.checkCRD(ctx, groups, &built); r.Outcome != OK {
			faults = append(faults, r)
		}
	}
	if len(faults) > 0 {
		return slices.Compact(faults)
	}
	return []Result{result(OK, "Both kinds of policy are installed, with every field that this plugin knows.")}
}

func (c *checker) checkCRD(ctx context.Context, groups []*restmapper.APIGroupResources, built *apiextensionsv1.CustomResourceDefinition) Result {
	if !slices.Contains(groupsWith(groups, built.Spec.Names.Kind), built.Spec.Group) {
		return result(Failed, "The API server does not serve the kind %s.", built.Spec.Names.Kind).cure(installCRDs, "")
	}
	var installed apiextensionsv1.CustomResourceDefinition
	body, err := c.kube.Discovery().RESTClient().Get().
		AbsPath("/apis", apiextensionsv1.SchemeGroupVersion.String(), "customresourcedefinitions", built.Name).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &installed)
	}
	if err != nil {
		return unreadable(err, "get customresourcedefinitions")
	}
	if installed.DeletionTimestamp != nil {
		return result(Failed, "The CRD %s is being deleted, and every policy of its kind with it.", built.Name).
			cure("Wait until it is gone, install it again, and apply your policies again.", "")
	}
	if missing := missingFields("", schemaOf(built), schemaOf(&installed)); len(missing) > 0 {
		return result(Warning, "The CRD %s is older than this plugin: it lacks %s.", built.Name, some(missing)).
			cure("Unless the managers are as old, parts of their status are being dropped. "+installCRDs, "")
	}
	return Result{Outcome: OK}
}

func schemaOf(definition *apiextensionsv1.CustomResourceDefinition) apiextensionsv1.JSONSchemaProps {
	for _, version := range definition.Spec.Versions {
		if version.Name == v1alpha1.GroupVersion.Version {
			return *version.Schema.OpenAPIV3Schema
		}
	}
	return apiextensionsv1.JSONSchemaProps{}
}

// missingFields returns the paths of the fields that one schema has and another lacks.
func missingFields(path string, want, have apiextensionsv1.JSONSchemaProps) []string {
	if want.Items != nil && have.Items != nil {
		return missingFields(path, *want.Items.Schema, *have.Items.Schema)
	}
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(want.Properties)) {
		field := strings.TrimPrefix(path+"."+name, ".")
		if present, ok := have.Properties[name]; ok {
			missing = append(missing, missingFields(field, want.Properties[name], present)...)
		} else {
			missing = append(missing, field)
		}
	}
	return missing
}

// checkKindName finds other projects' kinds named RateLimitPolicy, such as Kuadrant's.
func checkKindName(groups []*restmapper.APIGroupResources) Result {
	ours := v1alpha1.GroupVersion.Group
	others := slices.DeleteFunc(groupsWith(groups, v1alpha1.Kind), func(group string) bool { return group == ours })
	if len(others) == 0 {
		return result(OK, "No other kind is named %s.", v1alpha1.Kind)
	}
	r := result(Warning, "Another kind is named %s, in %s.", v1alpha1.Kind, some(others))
	// kubectl settles a bare name with this same mapper.
	meant, err := restmapper.NewDiscoveryRESTMapper(groups).ResourceFor(schema.GroupVersionResource{Resource: policyResource})
	if err == nil {
		r.Message += " `kubectl get " + policyResource + "` lists only those of " + meant.Group + "."
	}
	return r.cure("In commands and scripts, write `pacing` for Egress Pacer's kind and `"+policyResource+"."+others[0]+"` for the other.", "")
}

// groupsWith returns the API groups that have a kind.
func groupsWith(groups []*restmapper.APIGroupResources, kind string) []string {
	var names []string
	for _, group := range groups {
		resources := slices.Concat(slices.Collect(maps.Values(group.VersionedResources))...)
		if slices.ContainsFunc(resources, func(r metav1.APIResource) bool { return r.Kind == kind }) {
			names = append(names, group.Group.Name)
		}
	}
	return names
}
