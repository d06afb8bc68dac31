package inject

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

const registration = `
metadata: {name: inject}
webhooks:
- name: inject.egress-pacer.io
  admissionReviewVersions: [v1]
  sideEffects: None
  reinvocationPolicy: IfNeeded
  clientConfig: {service: {name: manager, namespace: default, path: ` + Path + `}}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
`

// apiServer is a real one, with a client and a cache for it.
type apiServer struct {
	client.Client
	cache       cache.Cache
	environment *envtest.Environment
}

func startAPIServer(t testing.TB) *apiServer {
	log.SetLogger(logr.Discard())
	scheme := runtime.NewScheme()
	must(t, corev1.AddToScheme(scheme))
	must(t, v1alpha1.AddToScheme(scheme))
	var hook admissionregistrationv1.MutatingWebhookConfiguration
	must(t, yaml.Unmarshal([]byte(registration), &hook))
	s := &apiServer{environment: &envtest.Environment{
		CRDDirectoryPaths:        []string{"../../config/crd/bases"},
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlaneStopTimeout:  2 * time.Minute,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: time.Minute},
		WebhookInstallOptions:    envtest.WebhookInstallOptions{MutatingWebhooks: []*admissionregistrationv1.MutatingWebhookConfiguration{&hook}},
	}}
	config, err := s.environment.Start()
	must(t, err)
	t.Cleanup(func() { must(t, s.environment.Stop()) })
	s.Client, err = client.New(config, client.Options{Scheme: scheme})
	must(t, err)
	s.cache, err = cache.New(config, cache.Options{Scheme: scheme})
	must(t, err)
	go s.cache.Start(t.Context()) //nolint:errcheck // It fails only when started twice.
	s.cache.WaitForCacheSync(t.Context())
	return s
}

func (s *apiServer) addNamespace(t testing.TB, name string) {
	labels := map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	must(t, s.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}))
}

func (s *apiServer) addPolicy(t testing.TB, namespace, name, app string) {
	must(t, s.Create(t.Context(), &v1alpha1.RateLimitPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: v1alpha1.RateLimitPolicySpec{
			PodSelector:  v1alpha1.PodSelector{MatchLabels: map[string]v1alpha1.LabelValue{"app": v1alpha1.LabelValue(app)}},
			Destinations: []v1alpha1.Destination{{Name: "api", Hosts: []v1alpha1.Host{v1alpha1.Host(name + ".example.com")}, Capture: "HostAliases"}},
		},
	}))
}

func eventually(t testing.TB, done func() bool) {
	t.Helper()
	must(t, wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil }))
}

func creation(t testing.TB, namespace, app string) admission.Request {
	pod := load(t, "crowded")
	pod.Labels["app"] = app
	delete(pod.Annotations, podinfo.ExcludeAnnotation)
	return admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
		Operation: admissionv1.Create, Namespace: namespace, Object: runtime.RawExtension{Raw: []byte(toJSON(t, pod))},
	}}
}

// behind is a cache that has stopped at the given policies.
type behind struct {
	client.Reader
	policies []v1alpha1.RateLimitPolicy
}

func (b behind) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if policies, ok := list.(*v1alpha1.RateLimitPolicyList); ok {
		policies.Items = b.policies
		return nil
	}
	return b.Reader.List(ctx, list, options...)
}

func TestWebhookOnAnAPIServer(t *testing.T) {
	s := startAPIServer(t)
	at := s.environment.WebhookInstallOptions
	server := webhookserver.NewServer(webhookserver.Options{Host: at.LocalServingHost, Port: at.LocalServingPort, CertDir: at.LocalServingCertDir})
	server.Register(Path, &admission.Webhook{Handler: NewWebhook(testOptions, behind{Reader: s}, s)})
	go server.Start(t.Context()) //nolint:errcheck // A server that did not start fails the wait below.
	s.addNamespace(t, "shop")
	for i := range pageSize {
		s.addPolicy(t, "shop", fmt.Sprint("first-page-", i), "absent")
	}
	s.addPolicy(t, "shop", "one", "web")
	s.addPolicy(t, "shop", "two", "web")
	create := func(name, app string) (*corev1.Pod, error) {
		pod := load(t, name)
		pod.Labels = map[string]string{"app": app}
		return pod, s.Create(t.Context(), pod, client.DryRunAll)
	}
	eventually(t, func() bool {
		pod, err := create("plain", "web")
		return err == nil && podinfo.Injected(pod)
	})

	t.Run("policies that the cache lacks inject a valid, restricted, Guaranteed pod", func(t *testing.T) {
		pod, err := create("crowded", "web")
		must(t, err)
		if !podinfo.Injected(pod) || pod.Status.QOSClass != corev1.PodQOSGuaranteed || strings.Count(fmt.Sprint(podinfo.Sidecar(pod).Args), "--first-host=") != 2 {
			t.Errorf("got:\n%s", toYAML(t, pod))
		}
	})
	t.Run("other pods are left alone", func(t *testing.T) {
		pod, err := create("plain", "other")
		must(t, err)
		if len(pod.Spec.InitContainers) > 0 || len(pod.Annotations) > 0 {
			t.Errorf("got:\n%s", toYAML(t, pod))
		}
	})
	t.Run("a change that the cache lacks selects the pod", func(t *testing.T) {
		first := func(namespace string) *v1alpha1.RateLimitPolicy {
			return &v1alpha1.RateLimitPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "p0"}}
		}
		for namespace, change := range map[string]func(string){
			"edited": func(namespace string) {
				widen := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"podSelector":{"matchLabels":{"app":"web"}}}}`))
				must(t, s.Patch(t.Context(), first(namespace), widen))
			},
			"replaced": func(namespace string) {
				must(t, s.Delete(t.Context(), first(namespace)))
				s.addPolicy(t, namespace, "p0", "web")
			},
			"added-past-the-page": func(namespace string) { s.addPolicy(t, namespace, "z", "web") },
		} {
			s.addNamespace(t, namespace)
			for i := range pageSize {
				s.addPolicy(t, namespace, fmt.Sprint("p", i), "absent")
			}
			var known v1alpha1.RateLimitPolicyList
			must(t, s.List(t.Context(), &known, client.InNamespace(namespace)))
			handler := NewWebhook(testOptions, behind{s, known.Items}, s)
			before := handler.Handle(t.Context(), creation(t, namespace, "web"))
			change(namespace)
			if after := handler.Handle(t.Context(), creation(t, namespace, "web")); len(before.Patches) > 0 || len(after.Patches) == 0 {
				t.Errorf("%s: %d patches before and %d after; warnings: %q", namespace, len(before.Patches), len(after.Patches), after.Warnings)
			}
		}
	})
	t.Run("a cluster policy or a label that has only just come", s.testClusterPoliciesAheadOfTheCache)
	t.Run("a new policy is seen whether or not lists go straight to etcd", s.testEitherFormOfListSeesANewPolicy)
	t.Run("a LimitRange that admits the app admits the sidecar", func(t *testing.T) {
		must(t, s.Create(t.Context(), &corev1.LimitRange{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "range"},
			Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
				Type: corev1.LimitTypeContainer, Min: amounts("cpu=50m memory=32Mi"), Max: amounts("cpu=1 memory=200Mi ephemeral-storage=1Gi"),
				DefaultRequest: amounts("cpu=500m memory=100Mi"), MaxLimitRequestRatio: amounts("cpu=3 memory=3 ephemeral-storage=2"),
			}}},
		}))
		eventually(t, func() bool {
			pod, err := create("plain", "web")
			must(t, err)
			return podinfo.Injected(pod) && !named(pod, "app").Resources.Limits.Cpu().IsZero()
		})
	})
	for name, c := range map[string]struct{ most, app string }{
		"little-cpu":    {"cpu=200m", "cpu=50m"},
		"little-memory": {"memory=128Mi", "memory=16Mi"},
		"all-storage":   {"ephemeral-storage=1Gi", "ephemeral-storage=1Gi"},
	} {
		t.Run("a maximum for whole pods admits the sidecar of an app with "+name, func(t *testing.T) {
			s.addNamespace(t, name)
			s.addPolicy(t, name, "one", "web")
			must(t, s.Create(t.Context(), &corev1.LimitRange{
				ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "range"},
				Spec:       corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypePod, Max: amounts(c.most)}}},
			}))
			pod := plain(t, `metadata: {labels: {app: web}, namespace: `+name+`}`)
			pod.Spec.Containers[0].Resources.Limits = amounts(c.app)
			must(t, s.Create(t.Context(), pod, client.DryRunAll))
			if !podinfo.Injected(pod) {
				t.Errorf("got:\n%s", toYAML(t, pod))
			}
		})
	}
	t.Run("it fails open, and says so", func(t *testing.T) {
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		garbled := creation(t, "shop", "web")
		garbled.Object.Raw = []byte(`{"spec": 1}`)
		for _, response := range []admission.Response{
			NewWebhook(testOptions, s, s).Handle(ended, creation(t, "shop", "web")),
			NewWebhook(testOptions, s, s).Handle(t.Context(), garbled),
			NewWebhook(Options{ManagerCA: func() string { panic("a fault") }}, s, s).Handle(t.Context(), creation(t, "shop", "web")),
		} {
			if !response.Allowed || len(response.Patches) > 0 || !mentions(response.Warnings, "not paced") {
				t.Errorf("got %+v", response)
			}
		}
	})
}

// BenchmarkAdmission times the handler among 1,000 policies, in one namespace and in a hundred.
func BenchmarkAdmission(b *testing.B) {
	s := startAPIServer(b)
	s.addNamespace(b, "one")
	for i := range 1000 {
		if i < 100 {
			s.addNamespace(b, fmt.Sprint("spread-", i))
		}
		s.addPolicy(b, "one", fmt.Sprint("p", i), fmt.Sprint("app-", i))
		s.addPolicy(b, fmt.Sprint("spread-", i%100), fmt.Sprint("p", i), fmt.Sprint("app-", i))
	}
	handler := NewWebhook(testOptions, s.cache, s)
	for _, namespace := range []string{"one", "spread-0"} {
		for _, app := range []string{"app-0", "unselected"} {
			request := creation(b, namespace, app)
			eventually(b, func() bool { return len(handler.Handle(b.Context(), request).Warnings) == 0 })
			b.Run(namespace+"/"+app, func(b *testing.B) {
				var times []time.Duration
				for b.Loop() {
					start := time.Now()
					response := handler.Handle(b.Context(), request)
					times = append(times, time.Since(start))
					if (len(response.Patches) == 0) != (app == "unselected") {
						b.Fatalf("got %+v", response)
					}
				}
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
				b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
			})
		}
	}
}
