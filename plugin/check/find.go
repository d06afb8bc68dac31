package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

const (
	webhookName = "inject.egress-pacer.io"

	listWebhooks = "list mutatingwebhookconfigurations"
)

// search is the outcome of looking for installations.
type search struct {
	installations []*installation
	// deploymentErr and webhookErr are set if that kind could not be listed in the whole cluster.
	deploymentErr, webhookErr error
}

// findInstallations looks for managers and for webhooks, as either may have lost the other.
func (c *checker) findInstallations(ctx context.Context) *search {
	s := &search{}
	s.installations, s.deploymentErr = c.listManagers(ctx, metav1.NamespaceAll, podinfo.ManagerSelector)
	if s.deploymentErr != nil {
		// A failure here adds nothing to the one that is reported.
		s.installations, _ = c.listManagers(ctx, c.namespace, podinfo.ManagerSelector)
	}
	configurations, err := c.kube.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		s.webhookErr = err
		for _, in := range s.installations {
			in.webhookErr = err
		}
		return s
	}
	for _, configuration := range configurations.Items {
		for _, webhook := range configuration.Webhooks {
			if webhook.Name == webhookName {
				c.addWebhook(ctx, s, &configuration, &webhook)
			}
		}
	}
	slices.SortFunc(s.installations, func(a, b *installation) int { return cmp.Compare(a.String(), b.String()) })
	return s
}

func (c *checker) listManagers(ctx context.Context, namespace, selector string) ([]*installation, error) {
	deployments, err := c.kube.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	var installations []*installation
	for _, deployment := range deployments.Items {
		if in := fromDeployment(&deployment); in != nil {
			installations = append(installations, in)
		}
	}
	return installations, nil
}

// addWebhook gives a webhook to the managers that keep its CA bundle, which are those of its name.
func (c *checker) addWebhook(ctx context.Context, s *search, configuration *admissionv1.MutatingWebhookConfiguration, webhook *admissionv1.MutatingWebhook) {
	sameName := func(in *installation) bool { return in.name == configuration.Name }
	if !slices.ContainsFunc(s.installations, sameName) {
		in := &installation{name: configuration.Name, release: configuration.Annotations[releaseAnnotation]}
		if service := webhook.ClientConfig.Service; service != nil {
			in.namespace = service.Namespace
		}
		// An overlay may have changed the managers' labels.
		unlabelled, err := c.listManagers(ctx, in.namespace, "")
		in.deploymentErr = err
		if i := slices.IndexFunc(unlabelled, sameName); i >= 0 {
			in = unlabelled[i]
		}
		s.installations = append(s.installations, in)
	}
	for _, in := range s.installations {
		if sameName(in) {
			in.webhook = webhook
		}
	}
}

// blindSpot returns the result that says why an installation may have been missed, if one may.
func (s *search) blindSpot() (Result, bool) {
	switch {
	case s.webhookErr != nil:
		return unreadable(s.webhookErr, listWebhooks), true
	case s.deploymentErr != nil:
		return unreadable(s.deploymentErr, "list deployments in all namespaces"), true
	default:
		return Result{}, false
	}
}

// check finds installations that get in each other's way.
func (s *search) check() []Result {
	var faults []Result
	var names []string
	for i, in := range s.installations {
		names = append(names, in.String())
		for _, other := range s.installations[:i] {
			faults = append(faults, conflicts(other, in)...)
		}
	}
	if unknown, isBlind := s.blindSpot(); isBlind {
		return append(faults, unknown)
	}
	switch {
	case len(faults) > 0:
		return faults
	case len(names) == 0:
		return []Result{result(Failed, "Egress Pacer is not installed in this cluster.").cure("Install it, or choose another --context.", "")}
	case len(names) == 1:
		return []Result{result(OK, "There is one installation, %s.", names[0])}
	default:
		return []Result{result(OK, "No two of the installations serve the same policies: %s.", strings.Join(names, ", "))}
	}
}

func conflicts(a, b *installation) []Result {
	if a.deployment == nil || b.deployment == nil {
		return nil
	}
	var faults []Result
	shared := slices.DeleteFunc(slices.Concat(a.watched(), b.watched()), func(name string) bool { return !a.watches(name) || !b.watches(name) })
	if len(a.watched())+len(b.watched()) == 0 {
		shared = []string{"every namespace"}
	}
	if len(shared) > 0 {
		slices.Sort(shared)
		faults = append(faults, result(Failed, "Both %s and %s serve %s, so they overwrite each other's config and status there.", a, b, some(slices.Compact(shared))).
			cure("Give each release watchNamespaces of its own, or uninstall one.", ""))
	}
	if a.servesClusterPolicies() && b.servesClusterPolicies() {
		faults = append(faults, result(Failed, "Both %s and %s serve cluster policies, so each hands out their whole quotas.", a, b).
			cure(b.set("clusterPolicies=false")))
	}
	return faults
}
