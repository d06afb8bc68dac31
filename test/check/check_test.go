package check_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/plugin/check"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

// The cases run in turn, and each undoes its fault.
func TestCheck(t *testing.T) {
	w := newWorld(t)
	w.expect(t, "releases", check.Failed, "not installed")
	w.Fleet = w.install(t, "shop")
	must(t, w.Apply(t.Context(), harness.Policy("api", "api.example.com")))

	t.Run("healthy", w.testHealthy)
	t.Run("kinds", w.testKinds)
	t.Run("releases", w.testReleases)
	t.Run("webhook", w.testWebhook)
	t.Run("image", w.testImage)
	t.Run("rights", w.testRights)
	t.Run("store", w.testStore)
	t.Run("healthy again", w.testHealthy)

	// A manager that runs would repair the faults that follow.
	w.RunningManagers()[0].Kill()
	t.Run("dead manager", w.testDeadManager)
	t.Run("reports on the store", w.testStoreReports)
	t.Run("managers", w.testManagers)
	must(t, w.Client.Delete(t.Context(), w.get(t, "v1", "Pod", "manager"), client.GracePeriodSeconds(0)))
	t.Run("no managers", w.testNoManagers)
	t.Run("certificate", w.testCertificate)
	t.Run("CRDs", w.testCRDs)
}

func (w *world) testHealthy(t *testing.T) {
	w.expectAllOK(t, "shop")
	var pods corev1.PodList
	must(t, w.Client.List(t.Context(), &pods, client.InNamespace("shop")))
	if len(pods.Items) > 0 {
		t.Errorf("the check left the pod %s", pods.Items[0].Name)
	}
}

func (w *world) testKinds(t *testing.T) {
	w.add(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ratelimitpolicies.kuadrant.io},
  spec: {group: kuadrant.io, scope: Namespaced, names: {kind: RateLimitPolicy, plural: ratelimitpolicies},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	w.expectOnly(t, "kind-name", check.Warning, "in kuadrant.io. `kubectl get ratelimitpolicies` lists only those of egress-pacer.io.")
	if listed, err := w.Kubectl(t.Context(), "get", "ratelimitpolicies", "-n", "shop", "-o", "name"); !strings.Contains(listed, "egress-pacer.io/api") {
		t.Errorf("kubectl disagrees: %q, %v", listed, err)
	}
}

func (w *world) testReleases(t *testing.T) {
	t.Run("a policy that no release serves", func(t *testing.T) {
		w.add(t, strings.Replace(harness.Policy("stray", "api.example.com"), "{name: stray}", "{name: stray, namespace: default}", 1))
		w.expectOnly(t, "policies", check.Failed, "There are policies in default, where no installation")
		w.expect(t, "policies", check.Failed, "1 policy is not in force. For default/stray")
	})
	t.Run("labels changed by an overlay", func(t *testing.T) {
		w.edit(t, w.deployment(t), set("/metadata/labels", "{}"))
		w.testHealthy(t)
	})
	t.Run("a webhook that is left over", func(t *testing.T) {
		w.remove(t, w.deployment(t))
		w.expect(t, "managers", check.Failed, "no Deployment runs a manager with --name=shop")
	})
	t.Run("two", func(t *testing.T) {
		w.install(t, "lab", "--cluster-policies")
		w.expectAllOK(t, "lab")
		w.addFlags(t, "--watch-namespaces", "lab", "--cluster-policies")
		w.expect(t, "releases", check.Failed, "Both lab-system/lab and shop-system/shop serve lab,")
		w.expect(t, "releases", check.Failed, "serve cluster policies")
	})
}

func (w *world) testWebhook(t *testing.T) {
	ignore := set("/webhooks/0/failurePolicy", "Ignore")
	nobodyListens := set("/webhooks/0/clientConfig/url", `"https://`+harness.FreeAddress()+`"`)
	t.Run("unreachable and silent", func(t *testing.T) {
		w.edit(t, w.webhook(t), ignore, nobodyListens)
		w.expectOnly(t, "injection", check.Failed, "got no sidecar")
	})
	t.Run("unreachable and refusing", func(t *testing.T) {
		w.edit(t, w.webhook(t), nobodyListens)
		w.expectOnly(t, "injection", check.Failed, "New pods in namespace shop are refused")
	})
	t.Run("edited rules", func(t *testing.T) {
		w.edit(t, w.webhook(t), set("/webhooks/0/rules/0/operations", "[UPDATE]"))
		w.expectOnly(t, "injection", check.Failed, "got no sidecar")
	})
	t.Run("another Service", func(t *testing.T) {
		w.edit(t, w.webhook(t), "{op: remove, path: /webhooks/0/clientConfig/url}", set("/webhooks/0/clientConfig/service", "{namespace: old, name: shop}"))
		w.expect(t, "webhook", check.Failed, "calls the Service old/shop")
	})
	t.Run("not registered, under Helm", func(t *testing.T) {
		w.remove(t, w.webhook(t))
		w.edit(t, w.deployment(t), set("/metadata/annotations", "{meta.helm.sh/release-name: mine}"))
		w.expect(t, "webhook", check.Failed, "helm -n shop-system upgrade mine CHART --reuse-values")
	})
	t.Run("no Service", func(t *testing.T) {
		w.remove(t, w.get(t, "v1", "Service", "shop"))
		w.expectOnly(t, "endpoints", check.Failed, "There is no Service")
	})
	t.Run("no ready endpoint", func(t *testing.T) {
		w.edit(t, w.get(t, "discovery.k8s.io/v1", "EndpointSlice", "shop"), set("/endpoints/0/conditions", "{ready: false}"))
		w.expectOnly(t, "endpoints", check.Failed, "no ready endpoint")
	})
	t.Run("a restricted namespace", func(t *testing.T) {
		w.edit(t, w.get(t, "v1", "Namespace", "shop"), set("/metadata/labels/pod-security.kubernetes.io~1enforce", "restricted"))
		w.testHealthy(t)
	})
	t.Run("a full quota is no fault of the webhook", func(t *testing.T) {
		quota := w.add(t, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: full, namespace: shop}, spec: {hard: {pods: "0"}}}`)
		w.setStatus(t, quota, `{hard: {pods: "0"}, used: {pods: "0"}}`)
		w.expectOnly(t, "injection", check.Unknown, "exceeded quota")
	})
}

func (w *world) testImage(t *testing.T) {
	t.Run("pods", func(t *testing.T) {
		pod := w.add(t, "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {nodeName: b, containers: [{name: app, image: app}]}}")
		w.setStatus(t, pod, "{initContainerStatuses: [{name: egress-pacer, state: {waiting: {reason: ImagePullBackOff}}}]}")
		w.expectOnly(t, "image", check.Failed, "shop/web on node b (ImagePullBackOff)")
		w.setStatus(t, pod, "{phase: Running, initContainerStatuses: [{name: egress-pacer, state: {running: {}}}]}")
		w.expect(t, "image", check.OK, "Sidecars run ")
	})
	t.Run("crashes", func(t *testing.T) {
		const crashing = "initContainerStatuses: [{name: egress-pacer, state: {waiting: {reason: CrashLoopBackOff}}}]"
		pod := w.add(t, "{apiVersion: v1, kind: Pod, metadata: {name: crashes, namespace: shop}, spec: {nodeName: b, containers: [{name: app, image: app}]}}")
		for _, phase := range []string{"Pending", "Running"} {
			w.setStatus(t, pod, "{phase: "+phase+", "+crashing+"}")
			w.expectOnly(t, "image", check.Failed, "does not run in 1 pod, such as shop/crashes on node b (CrashLoopBackOff)")
		}
		other := w.add(t, "{apiVersion: v1, kind: Pod, metadata: {name: works, namespace: shop}, spec: {nodeName: a, containers: [{name: app, image: app}]}}")
		w.setStatus(t, other, "{phase: Running, initContainerStatuses: [{name: egress-pacer, state: {running: {}}}]}")
		w.expect(t, "image", check.Warning, "shop/crashes on node b")
	})
	t.Run("no evidence", func(t *testing.T) {
		w.addFlags(t, "--image=another:1")
		w.expectOnly(t, "image", check.Unknown, "no pod runs another:1")
	})
	t.Run("an upgrade to an image that is not there", func(t *testing.T) {
		w.addFlags(t, "--image=gone:1")
		pod := w.add(t, `{apiVersion: v1, kind: Pod, spec: {nodeName: a, containers: [{name: manager, image: "gone:1"}]}, metadata: {name: next, namespace: shop-system,
  labels: {app.kubernetes.io/name: egress-pacer, app.kubernetes.io/instance: egress-pacer}}}`)
		w.setStatus(t, pod, "{containerStatuses: [{name: manager, state: {waiting: {reason: ErrImagePull}}}]}")
		w.expect(t, "image", check.Failed, "The manager next cannot pull gone:1")
	})
	t.Run("never pulled", func(t *testing.T) {
		w.addFlags(t, "--image-pull-policy=Never")
		node := w.add(t, "{apiVersion: v1, kind: Node, metadata: {name: b, labels: {kubernetes.io/os: linux}}}")
		w.setStatus(t, node, "{images: [{names: [docker.io/library/not-"+image+"]}]}")
		w.expectOnly(t, "image", check.Failed, "these nodes lack "+image+": b")
		w.setStatus(t, node, "{images: [{names: [docker.io/library/"+image+"]}]}")
		w.expect(t, "image", check.OK, "Every node holds")
	})
	t.Run("pull secrets", func(t *testing.T) {
		w.addFlags(t, "--image-pull-secrets=here,absent")
		w.add(t, "{apiVersion: v1, kind: Secret, metadata: {name: here, namespace: shop}}")
		w.expectOnly(t, "image", check.Warning, "where there are policies: shop/absent.")
	})
}

// testRights takes each right away from a user who has just those that the manual lists.
func (w *world) testRights(t *testing.T) {
	type right struct{ verb, group, resource, check string }
	rights := []right{
		{"get", "apiextensions.k8s.io", "customresourcedefinitions", "crds"},
		{"list", "admissionregistration.k8s.io", "mutatingwebhookconfigurations", "webhook"},
		{"list", "apps", "deployments", "managers"},
		{"list", "egress-pacer.io", "ratelimitpolicies", "store"},
		{"list", "egress-pacer.io", "clusterratelimitpolicies", "policies"},
		{"list", "", "pods", "image"},
		{"create", "", "pods", "injection"},
		{"get", "coordination.k8s.io", "leases", "leader"},
		{"get", "", "services", "endpoints"},
		{"list", "discovery.k8s.io", "endpointslices", "endpoints"},
		{"get", "", "secrets", "certificate"},
	}
	grant := func(t *testing.T, user string, rights []right) {
		rules := []string{`{verbs: [list], apiGroups: [""], resources: [namespaces, nodes]}`}
		for _, r := range rights {
			rules = append(rules, `{verbs: [`+r.verb+`], apiGroups: ["`+r.group+`"], resources: [`+r.resource+`]}`)
		}
		head := "{apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: " + user + "}, "
		w.add(t, head+"kind: ClusterRole, rules: ["+strings.Join(rules, ",")+"]}")
		w.add(t, head+"kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: "+user+"}, subjects: [{kind: User, name: "+user+"}]}")
	}
	for i, r := range rights {
		user := "no-" + r.verb + "-" + r.resource
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			grant(t, user, slices.Delete(slices.Clone(rights), i, i+1))
			// A lacking right is no failure. The check of the CRDs shows that the other rights have taken effect.
			w.await(t, r.check+" to name the right", func(report check.Report) bool {
				return report.Outcome == check.Unknown && says(report, r.check, check.Unknown, "needs the right to "+r.verb+" ") &&
					(r.check == "crds" || says(report, "crds", check.OK, ""))
			}, "--as", user, "-n", "shop-system")
		})
	}
	grant(t, "listed", rights)
	w.expectAllOK(t, "shop", "--as", "listed")
	if report := w.run(t, "--as", "nobody"); report.Outcome != check.Unknown || notPassing(report) != "crds releases policies" {
		t.Error(report)
	}
}

func (w *world) testCRDs(t *testing.T) {
	crd := w.get(t, "apiextensions.k8s.io/v1", "CustomResourceDefinition", "ratelimitpolicies.egress-pacer.io")
	w.edit(t, crd, "{op: remove, path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/destinations/items/properties/global}")
	w.expect(t, "crds", check.Warning, "it lacks status.destinations.global.")
	must(t, w.Client.Delete(t.Context(), w.get(t, "apiextensions.k8s.io/v1", "CustomResourceDefinition", "clusterratelimitpolicies.egress-pacer.io")))
	w.expect(t, "crds", check.Failed, "does not serve the kind ClusterRateLimitPolicy")
}
