package inject

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// Path is where the manager serves the webhook.
const Path = "/inject-pod"

// readTimeout leaves time to answer before the API server gives up on the webhook.
const readTimeout = 2 * time.Second

// +kubebuilder:webhook:path=/inject-pod,name=inject.egress-pacer.io,mutating=true,groups="",versions=v1,resources=pods,verbs=create,failurePolicy=ignore,reinvocationPolicy=IfNeeded,sideEffects=None,timeoutSeconds=3,admissionReviewVersions=v1
// +kubebuilder:rbac:groups="",resources=limitranges;resourcequotas,verbs=list;watch

type webhook struct {
	options          Options
	cached, uncached client.Reader
}

// NewWebhook returns the handler that injects new pods. It never refuses one.
func NewWebhook(options Options, cached, uncached client.Reader) admission.Handler {
	return &webhook{options: options, cached: cached, uncached: freshReader{uncached}}
}

func (w *webhook) Handle(ctx context.Context, request admission.Request) admission.Response {
	if request.Operation != admissionv1.Create {
		return admission.Allowed("")
	}
	response, err := w.admit(ctx, request)
	if err != nil {
		log.FromContext(ctx).Error(err, "Admitted a pod without a sidecar")
		response = admission.Allowed("").WithWarnings("not paced: " + err.Error())
	}
	for i, warning := range response.Warnings {
		response.Warnings[i] = podinfo.SidecarName + ": " + warning
	}
	return response
}

func (w *webhook) admit(ctx context.Context, request admission.Request) (response admission.Response, err error) {
	// The server would answer a panic by refusing the pod, whatever the failure policy.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("inject the pod: %v", cause)
		}
	}()
	var pod corev1.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return admission.Response{}, fmt.Errorf("read the pod: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	namespace, err := w.read(ctx, request.Namespace, &pod)
	if err != nil {
		return admission.Response{}, err
	}
	injected, warnings := Pod(&pod, namespace, w.options)
	response = admission.Allowed("").WithWarnings(warnings...)
	if injected == &pod {
		return response, nil
	}
	if err := w.tunnelRefused(ctx, request.Namespace, injected); err != nil {
		return admission.Response{}, err
	}
	response.Patches, err = patch(&pod, injected)
	return response, err
}

// read fetches as much of the namespace as the pod's injection depends on.
func (w *webhook) read(ctx context.Context, name string, pod *corev1.Pod) (Namespace, error) {
	settings, _ := readSettings(pod)
	if podinfo.Declined(pod) || podinfo.Injected(pod) {
		return Namespace{}, nil
	}
	scope := []client.ListOption{client.InNamespace(name), client.UnsafeDisableDeepCopy}
	set, err := w.known(ctx, name)
	if err != nil {
		return Namespace{}, err
	}
	policies := set.selecting(pod)
	if len(policies) == 0 {
		if err := w.refresh(ctx, set, pod); err != nil && !settings.forced {
			return Namespace{}, err
		}
		policies = set.selecting(pod)
	}
	if len(policies) == 0 && !settings.forced {
		return Namespace{}, nil
	}

	var ranges corev1.LimitRangeList
	if err := w.cached.List(ctx, &ranges, scope...); err != nil {
		return Namespace{}, fmt.Errorf("list limit ranges: %w", err)
	}
	var quotas corev1.ResourceQuotaList
	if err := w.cached.List(ctx, &quotas, scope...); err != nil {
		return Namespace{}, fmt.Errorf("list resource quotas: %w", err)
	}
	return Namespace{Policies: policies, LimitRanges: ranges.Items, Quotas: quotas.Items}, nil
}
