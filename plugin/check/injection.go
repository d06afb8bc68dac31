package check

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/plugin/cluster"
)

// triedNamespaces is in how many namespaces the trial pod is offered, if they turn it away.
const triedNamespaces = 5

// checkInjection submits a pod as a dry run. The API server then calls the webhook as for any pod,
// and stores nothing. Nothing else shows a webhook that fails under failurePolicy: Ignore.
func (c *checker) checkInjection(ctx context.Context, in *installation) Result {
	var tried []string
	var unknown []Result
	preferred := slices.Concat([]string{c.namespace}, c.policies.namespaces(), slices.Sorted(maps.Keys(c.namespaces)))
	for _, namespace := range c.admitted(in, preferred) {
		if slices.Contains(tried, namespace) || len(tried) == triedNamespaces {
			continue
		}
		tried = append(tried, namespace)
		r := c.tryPod(ctx, in, namespace)
		if r.Outcome != Unknown {
			return r
		}
		unknown = append(unknown, r)
	}
	unknown = append(unknown, result(Unknown, "Could not check: no namespace was found whose pods this webhook sees."))
	return unknown[0].cure("Name a namespace that it serves, and where you may create a pod, with -n.", "")
}

func (c *checker) tryPod(ctx context.Context, in *installation, namespace string) Result {
	var pod corev1.Pod
	answer := c.kube.CoreV1().RESTClient().Post().Namespace(namespace).Resource("pods").Param("dryRun", metav1.DryRunAll).
		WarningHandlerWithContext(rest.NoWarnings{}).Body(trialPod(in)).Do(ctx)
	if err := answer.Into(&pod); err != nil {
		return c.explainRefusal(ctx, in, namespace, err)
	}
	if sidecar := podinfo.Sidecar(&pod); sidecar != nil {
		if !slices.ContainsFunc(sidecar.Args, func(arg string) bool { return strings.HasPrefix(arg, "--manager="+in.serviceHost()+":") }) {
			return result(Unknown, "Could not check: in namespace %s, another installation gave the trial pod its sidecar.", namespace)
		}
		return result(OK, "A trial pod in namespace %s got a sidecar. It was a dry run, so nothing was created.", namespace)
	}
	for _, warning := range answer.Warnings() {
		if cause, isOurs := strings.CutPrefix(warning.Text, podinfo.SidecarName+": "); isOurs {
			return result(Failed, "The webhook answered, but gave a trial pod in namespace %s no sidecar: %s", namespace, cause).
				cure("The managers' log may say more:", in.logs())
		}
	}
	return result(Failed, "A trial pod in namespace %s got no sidecar, so new pods start unpaced.", namespace).cure(unreachableCure, "")
}

const unreachableCure = "Cure the failures above first. If there are none, let the API server reach port 9443 of the managers' pods " +
	"through any firewall or NetworkPolicy, and undo edits to the webhook's rules and selectors."

// explainRefusal tells a webhook that fails closed from a lack of rights, and both from the namespace's own rules.
func (c *checker) explainRefusal(ctx context.Context, in *installation, namespace string, refusal error) Result {
	if strings.Contains(refusal.Error(), `failed calling webhook "`+webhookName+`"`) {
		return result(Failed, "New pods in namespace %s are refused: %v", namespace, refusal).cure(unreachableCure, "")
	}
	if cluster.MayNotCreatePods(ctx, c.kube, namespace) {
		return lacking("create pods in a namespace that " + in.String() + " serves, such as " + namespace)
	}
	return result(Unknown, "Could not check: namespace %s turned the trial pod away: %v", namespace, refusal)
}

// trialPod asks for a sidecar whatever the policies select. It is made to pass common admission
// rules: the restricted Pod Security Standard, quotas that need limits, and lists of allowed registries.
func trialPod(in *installation) *corev1.Pod {
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "kubectl-pacer-check-", Annotations: map[string]string{podinfo.InjectAnnotation: "true"}},
		Spec: corev1.PodSpec{
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name:      "app",
				Image:     in.sidecarImage(),
				Resources: corev1.ResourceRequirements{Requests: size, Limits: size},
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
}
