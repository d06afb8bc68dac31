package check

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
)

const (
	managerContainer  = "manager"
	defaultName       = "egress-pacer"
	releaseAnnotation = "meta.helm.sh/release-name"
)

// installation is one Helm release or kustomization. It has a Deployment, a webhook or both.
type installation struct {
	// name is that of the Service, the Lease and the webhook configuration.
	namespace, name string
	// release is Helm's name for it, if Helm installed it.
	release string

	deployment *appsv1.Deployment
	flags      flags
	webhook    *admissionv1.MutatingWebhook
	// deploymentErr and webhookErr are set if that part could not be looked for.
	deploymentErr, webhookErr error
}

// fromDeployment returns nil if the Deployment runs no manager.
func fromDeployment(deployment *appsv1.Deployment) *installation {
	for _, container := range deployment.Spec.Template.Spec.Containers {
		if flags := managerFlags(&container); flags != nil {
			return &installation{
				namespace: deployment.Namespace, name: cmp.Or(flags.value("name"), defaultName), release: deployment.Annotations[releaseAnnotation],
				deployment: deployment, flags: flags,
			}
		}
	}
	return nil
}

func (in *installation) String() string { return in.namespace + "/" + in.name }

// serviceHost is the name under which the API server and the sidecars reach the managers.
func (in *installation) serviceHost() string { return in.name + "." + in.namespace + ".svc" }

func (in *installation) sidecarImage() string { return in.flags.value("image") }

// watched returns the only namespaces that the managers serve, or none if they serve all.
func (in *installation) watched() []string { return in.flags.list("watch-namespaces") }

func (in *installation) watches(namespace string) bool {
	return len(in.watched()) == 0 || slices.Contains(in.watched(), namespace)
}

func (in *installation) servesClusterPolicies() bool {
	return in.flags.value("cluster-policies") == "true"
}

func (in *installation) serves(policy *v1alpha1.RateLimitPolicy) bool {
	if policy.IsCluster() {
		return in.servesClusterPolicies()
	}
	return in.watches(policy.Namespace)
}

// admits reports whether the pods of a namespace should get their sidecar from this installation.
func (in *installation) admits(namespace string, namespaceLabels labels.Set) bool {
	if !in.watches(namespace) {
		return false
	}
	if in.webhook == nil {
		skipped := append(in.flags.list("skip-namespaces"), in.namespace, metav1.NamespaceSystem)
		return !slices.Contains(skipped, namespace)
	}
	selector, err := metav1.LabelSelectorAsSelector(in.webhook.NamespaceSelector)
	return err == nil && selector.Matches(namespaceLabels)
}

func (in *installation) kubectl(command string) string {
	return "kubectl -n " + in.namespace + " " + command
}

func (in *installation) logs() string { return in.kubectl("logs deployment/" + in.deployment.Name) }

func (in *installation) restart() string {
	return in.kubectl("rollout restart deployment/" + in.deployment.Name)
}

// reapply gives the cure and the command for an object that is missing or has been changed.
func (in *installation) reapply() (cure, command string) {
	if in.release == "" {
		return "Apply the installation's manifests again.", ""
	}
	return "Restore the release's objects, with the chart that you installed:", in.helmUpgrade()
}

// set gives the cure and the command that change values of the chart.
func (in *installation) set(values ...string) (cure, command string) {
	if in.release == "" {
		return "Give the manifests the effect of the chart's " + strings.Join(values, " and ") + ", and apply them.", ""
	}
	return "Change the release, with the chart that you installed:", in.helmUpgrade() + " --set '" + strings.Join(values, ",") + "'"
}

func (in *installation) helmUpgrade() string {
	return "helm -n " + in.namespace + " upgrade " + in.release + " CHART --reuse-values"
}
