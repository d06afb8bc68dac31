package restart_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

func TestWorkloadsGetTheirSidecarOnce(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "once"})
	s.deployment("web")
	s.workload(s.Name, "StatefulSet/db", "", "")
	s.workload(s.Name, "DaemonSet/agent", "", "")
	s.workload(s.Name, "DaemonSet/node", "", "hostNetwork: true")
	s.applyPolicy()
	s.deployment("late")
	status, err := s.Status(t.Context(), "api")
	must(t, err)
	outcome{stdout: meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionPodsPaced).Message}.says(t, "kubectl pacer restart -n once api")

	before := s.podNames(s.Name)
	s.expect("-n once api --dry-run", 0, results{"web": "WouldRestart", "db": "WouldRestart", "agent": "WouldRestart", "node": "Ignored hostNetwork"})
	s.restart("-n once api --skip deployment/wbe").says(t, "--skip deployment/wbe names no workload")
	if after := s.podNames(s.Name); !slices.Equal(before, after) {
		t.Errorf("pods %v became %v", before, after)
	}
	s.expect("-n once api --skip statefulset/db", 0, results{"web": "Restarted", "db": "Ignored --skip", "agent": "Restarted", "node": "Ignored"}).
		says(t, "[2/2] Deployment/web: restarting, because there is no sidecar")
	s.restart("-n once pacing/api").says(t, "StatefulSet/db   1      Restarted", "1 workload restarted; 3 already up to date")
	s.expect("-n once api", 0, results{"node": "Ignored"})
}

func TestAnUpgradeIsShownAndRolledOutButARollbackIsNot(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "upgrade"})
	s.applyPolicy()
	s.deployment("web")
	s.upgrade("0.3.0")
	must(t, s.AwaitStatus(t.Context(), "api", func(status v1alpha1.RateLimitPolicyStatus) bool {
		return status.Sidecars.Older == 1 && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionPodsPaced)
	}))
	older, err := s.RunningManagers()[0].Metric(t.Context(), `egress_pacer_sidecars{age="older"`)
	if err != nil || older != 1 {
		t.Errorf("the metric counts %v older sidecars: %v", older, err)
	}
	s.expect("-n upgrade api", 0, results{"web": "Restarted"}).says(t, "the sidecar is 0.2.0, not 0.3.0")
	s.expect("-n upgrade api", 0, results{})

	s.upgrade("0.2.0")
	s.expect("-n upgrade api", 0, results{"web": "Ignored newer than 0.2.0"})

	s.deployment("proxied")
	must(t, s.Apply(t.Context(), harness.Policy("api", "api.example.com", "capture: ProxyEnv")))
	s.expect("-n upgrade api", 0, results{"web": "Restarted", "proxied": "Restarted"}).says(t, "the pod has no proxy variables")
}

// It runs alone, because a stopping manager holds up the command in every namespace.
func TestAnUpgradeThatIsUnderWayIsWaitedFor(t *testing.T) {
	s := installAlone(t, harness.FleetOptions{Name: "handover"})
	s.applyPolicy()
	s.deployment("web")
	s.create("handover-system", `{apiVersion: v1, kind: Pod, spec: {containers: [{name: manager, image: manager}]},
		metadata: {name: old, labels: {app.kubernetes.io/name: egress-pacer}, finalizers: [example.com/stopping]}}`)
	s.kubectl("-n handover-system delete pod old --wait=false")
	finishUpgrade := sync.OnceFunc(func() {
		s.upgrade("0.3.0")
		s.kubectl(`-n handover-system patch pod old --type=merge --patch={"metadata":{"finalizers":null}}`)
	})
	s.onProgress = func(string) { finishUpgrade() }
	s.expect("-n handover api", 0, results{"web": "Restarted"}).says(t, "Waiting for the old managers", "not 0.3.0")
}

func TestWhatCannotBeRolledIsLeftAloneWithItsCure(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "alone"})
	s.workload(s.Name, "Deployment/paused", "paused: true", "")
	s.workload(s.Name, "StatefulSet/manual", "updateStrategy: {type: OnDelete}", "")
	s.workload(s.Name, "DaemonSet/agent", "updateStrategy: {type: OnDelete}", "")
	s.workload(s.Name, "StatefulSet/staged", "updateStrategy: {rollingUpdate: {partition: 1}}", "")
	s.workload(s.Name, "Deployment/single", "strategy: {type: Recreate}", "")
	s.deployment("web")
	pod := func(name, metadata string) {
		s.create(s.Name, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: {containers: [{name: app, image: app}]}}", name, metadata))
	}
	const owner = "ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: u, controller: true}]"
	pod("bare", "")
	pod("out", `annotations: {egress-pacer.io/inject: "false"}`)
	pod("a", fmt.Sprintf(owner, "batch/v1", "Job", "import"))
	pod("b", fmt.Sprintf(owner, "batch/v1", "Job", "report-29979000"))
	pod("c", fmt.Sprintf(owner, "example.com/v1", "StatefulSet", "custom"))
	s.applyPolicy()

	want := results{
		"paused": "Skipped rollout resume deployment/paused",
		"manual": "Skipped OnDelete",
		"agent":  "Skipped OnDelete",
		"staged": "Skipped partition 1",
		"single": "Skipped all of its pods at once; once that is safe, restart it: kubectl -n alone rollout restart deployment/single",
		"bare":   "Skipped from its manifest",
		"import": "Skipped delete the Job",
		"report": "Skipped the next run",
		"custom": "Skipped delete pod c",
		"out":    "Ignored egress-pacer.io/inject",
		"web":    "Restarted",
	}
	others := func() []string {
		return slices.DeleteFunc(s.podNames(s.Name), func(name string) bool { return name >= "web" })
	}
	before := others()
	s.expect("-n alone api", 1, want).says(t, "error: 9 workloads could not be restarted")
	if after := others(); !slices.Equal(before, after) {
		t.Errorf("pods %v became %v", before, after)
	}
}

func TestAStuckRolloutSparesTheRest(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "stuck"})
	first := s.deployment("first")
	second := s.deployment("second")
	s.applyPolicy()
	first.stuck.Store(true)
	s.expect("-n stuck api --timeout 3s", 1, results{"first": "Failed did not finish within 3s", "second": "NotStarted Deployment/first"})
	s.expect("-n stuck api --timeout 1s", 1, results{"first": "Failed it was left alone", "second": "NotStarted"})
	if second.rolled.Load() != 1 {
		t.Error("the second workload was restarted")
	}
	s.onProgress = func(string) { first.stuck.Store(false) }
	s.expect("-n stuck api", 0, results{"first": "Updated", "second": "Restarted"})
	if generation := first.rolled.Load(); generation != 2 {
		t.Errorf("the first workload was restarted %d times", generation-1)
	}
}

func TestARolloutThatStartsAfterThePlanIsWaitedFor(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "meanwhile"})
	s.deployment("first")
	second := s.deployment("second")
	s.applyPolicy()
	startRollout := sync.OnceFunc(func() {
		second.stuck.Store(true)
		s.kubectl("-n meanwhile set image deployment/second app=app:2")
	})
	s.onProgress = func(line string) {
		startRollout()
		if strings.Contains(line, "Deployment/second") {
			second.stuck.Store(false)
		}
	}
	s.expect("-n meanwhile api", 0, results{"first": "Restarted", "second": "Updated"})
}

func TestAWorkloadThatIsShortOfPodsIsLeftAlone(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "short"})
	s.deployment("healthy")
	s.deployment("sick")
	s.applyPolicy()
	s.kubectl(`-n short patch deployment sick --subresource=status --type=merge --patch={"status":{"readyReplicas":0,"availableReplicas":0}}`)
	before := s.podNames(s.Name)
	s.expect("-n short api --dry-run", 0, results{"sick": "WouldRestart waited for first", "healthy": "WouldRestart"})
	s.expect("-n short api --timeout 1s", 1, results{"sick": "Failed it was left alone", "healthy": "NotStarted Deployment/sick"})
	if after := s.podNames(s.Name); !slices.Equal(before, after) {
		t.Errorf("pods %v became %v", before, after)
	}
}

func TestASecondRunDoesNotBreakASecondWorkload(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "unready"})
	s.deployment("first").unready.Store(true)
	s.deployment("second")
	s.applyPolicy()
	s.expect("-n unready api --timeout 3s", 1, results{"first": "Failed did not finish", "second": "NotStarted"})
	s.expect("-n unready api --timeout 2s", 1, results{"second": "NotStarted an earlier rollout of Deployment/first"})
	s.expect("-n unready api --skip deployment/first", 0, results{"first": "Ignored", "second": "Restarted"})
}

// The stuck workload cannot be tried, as when its extra pod has filled a quota. It must not be passed over for that.
func TestAHalfFinishedRestartHoldsUpTheNextRun(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "half"})
	s.kubectl("create priorityclass half --value=1")
	s.workload(s.Name, "Deployment/first", "", "priorityClassName: half").unready.Store(true)
	s.create(s.Name, `{apiVersion: v1, kind: Pod, spec: {containers: [{name: app, image: app}]}, metadata: {name: first-old,
		labels: {app: first, pod-template-hash: old}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: first-old, uid: u, controller: true}]}}`)
	s.deployment("second")
	s.applyPolicy()
	s.expect("-n half api --timeout 3s", 1, results{"first": "Failed did not finish", "second": "NotStarted"})

	s.kubectl("delete priorityclass half")
	must(t, harness.Await(t.Context(), "the trial pod to be refused", func() error {
		if plan := s.restart("-n half api --dry-run"); !strings.Contains(plan.stdout, "was refused in a dry run") {
			return errors.New(plan.stdout)
		}
		return nil
	}))
	s.expect("-n half api --timeout 2s", 1, results{"first": "Skipped was refused", "second": "NotStarted an earlier rollout of Deployment/first"})
}

func TestABrokenSidecarIsReplacedButNeverSpread(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "broken"})
	s.deployment("web")
	s.applyPolicy()
	s.deployment("new")
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name = s.Name, s.podNames(s.Name)[0]
	const waiting = `{"status":{"initContainerStatuses":[{"name":"egress-pacer","state":{"waiting":{"reason":"ImagePullBackOff"}}}]}}`
	must(t, s.Client.Status().Patch(t.Context(), pod, client.RawPatch(types.MergePatchType, []byte(waiting))))
	s.expect("-n broken api", 1, results{"new": "Failed ImagePullBackOff", "web": "NotStarted cannot pull the sidecar's image"})
	s.upgrade("0.1.9")
	s.expect("-n broken api", 0, results{"new": "Restarted", "web": "Restarted"})
}

func TestNothingIsRestartedInVain(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "vain"})
	web := s.deployment("web")
	s.applyPolicy()
	s.RunningManagers()[0].Stop()
	s.expect("-n vain api", 1, results{"web": "Skipped failed calling webhook"})
	s.kubectl("label namespace vain harness.egress-pacer.io/fleet-")
	s.awaitWebhook("")
	s.expect("-n vain api", 1, results{"web": "Skipped the webhook is down or skips this namespace"})
	s.create(s.Name, harness.Policy("unseen", "api.example.com"))
	s.restart("-n vain unseen --timeout 1s").says(t, "nothing was restarted, because the manager has not seen the policy")
	s.restart("-n vain missing").says(t, `"missing" not found`)
	if web.rolled.Load() != 1 {
		t.Error("the workload was restarted")
	}
}

func TestTheUsersOwnRightsCount(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "rights"})
	for _, name := range []string{"first", "second", "third"} {
		s.deployment(name)
	}
	s.applyPolicy()
	grant := func(role, verb, resource string) {
		s.kubectl("-n rights create role " + role + " --verb=" + verb + " --resource=" + resource)
		s.kubectl("-n rights create rolebinding " + role + " --user=dev --role=" + role)
	}
	awaitRight := func(right string) {
		must(t, harness.Await(t.Context(), "the right", func() error {
			_, err := s.Kubectl(t.Context(), "-n", "rights", "--as=dev", "auth", "can-i", right, "deployments/first")
			return err
		}))
	}
	grant("read", "get,list", "pods,deployments,ratelimitpolicies")
	awaitRight("get")
	const refused = `Skipped cannot patch resource "deployments"`
	s.expect("-n rights api --as dev --dry-run", 1, results{"first": refused, "second": refused, "third": refused})

	grant("roll", "patch", "deployments")
	awaitRight("patch")
	s.expect("-n rights api --as dev --skip deployment/second,deployment/third", 0, results{"first": "Restarted", "second": "Ignored", "third": "Ignored"}).
		says(t, "you may not create pods")

	// With no trial pod, only the first restart can show that the webhook is away.
	s.kubectl("label namespace rights harness.egress-pacer.io/fleet-")
	s.awaitWebhook("")
	s.expect("-n rights api --as dev", 1, results{"second": "Failed there is no sidecar", "third": "NotStarted"})
}

func TestAClusterPolicyCoversTheNamespacesThatItIsInForceIn(t *testing.T) {
	s := install(t, harness.FleetOptions{Name: "wide", MoreNamespaces: []string{"wide-b", "wide-c"}, ClusterPolicies: true})
	must(t, s.CreateNamespace(t.Context(), "wide-unserved", nil))
	for name, namespace := range map[string]string{"a": "wide", "b": "wide-b", "c": "wide-c", "unserved": "wide-unserved"} {
		s.workload(namespace, "Deployment/"+name, "", "")
	}
	const notC = "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [wide-c]}]}"
	must(t, s.Apply(t.Context(), harness.ClusterPolicy("shared", "api.example.com", []string{notC})))
	s.restart("shared").says(t, "nothing was restarted", "write cluster:shared for all of its namespaces")
	s.expect("shared -n wide-b --dry-run", 0, results{"b": "WouldRestart"})
	s.expect("cluster:shared --dry-run", 0, results{"a": "WouldRestart", "b": "WouldRestart"})
	s.restart("cluster:shared -n wide-c").says(t, "does not apply in namespace wide-c")
	s.expect("cluster:shared -n wide-b", 0, results{"b": "Restarted"})
	s.expect("clusterpacing/shared", 0, results{"a": "Restarted"}).says(t, "wide/Deployment/a: done")
}
