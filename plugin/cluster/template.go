package cluster

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// maker is what all kinds of workload have in common.
type maker struct {
	object   metav1.Object
	selector *metav1.LabelSelector
	template corev1.PodTemplateSpec
}

// PodsOf returns a workload's pods, and the pod that its template would make before admission.
func (c *Client) PodsOf(ctx context.Context, workload Reference) (pods []corev1.Pod, next *corev1.Pod, err error) {
	m, err := c.readMaker(ctx, workload)
	if err != nil {
		return nil, nil, err
	}
	list, err := c.Core.Pods(c.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(m.selector)})
	if err != nil {
		return nil, nil, err
	}
	// Selectors may overlap, so the owner decides.
	pods = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return !metav1.IsControlledBy(&pod, m.object) && podinfo.Workload(&pod) != workload.Kind+"/"+workload.Name
	})
	next = &corev1.Pod{ObjectMeta: m.template.ObjectMeta, Spec: m.template.Spec}
	next.Name, next.Namespace = "", c.Namespace
	next.OwnerReferences = []metav1.OwnerReference{owner(workload)}
	return pods, next, nil
}

// owner returns an owner from which podinfo can tell a pod's workload, and whether it runs in a Job.
func owner(workload Reference) metav1.OwnerReference {
	// anySchedule stands for the minute that a CronJob adds to the name of each Job.
	const anySchedule = "-30000000"
	owner := metav1.OwnerReference{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: workload.Kind, Name: workload.Name, Controller: new(true)}
	if workload.Kind == kindCronJob {
		owner.Kind, owner.Name = kindJob, workload.Name+anySchedule
	}
	if owner.Kind == kindJob {
		owner.APIVersion = batchv1.SchemeGroupVersion.String()
	}
	return owner
}

// readMaker relies on typed clients, which return an empty object beside an error.
func (c *Client) readMaker(ctx context.Context, workload Reference) (maker, error) {
	apps, batch := c.Kube.AppsV1(), c.Kube.BatchV1()
	var get metav1.GetOptions
	switch workload.Kind {
	case kindDeployment:
		o, err := apps.Deployments(c.Namespace).Get(ctx, workload.Name, get)
		return maker{o, o.Spec.Selector, o.Spec.Template}, err
	case kindStatefulSet:
		o, err := apps.StatefulSets(c.Namespace).Get(ctx, workload.Name, get)
		return maker{o, o.Spec.Selector, o.Spec.Template}, err
	case kindDaemonSet:
		o, err := apps.DaemonSets(c.Namespace).Get(ctx, workload.Name, get)
		return maker{o, o.Spec.Selector, o.Spec.Template}, err
	case kindReplicaSet:
		o, err := apps.ReplicaSets(c.Namespace).Get(ctx, workload.Name, get)
		return maker{o, o.Spec.Selector, o.Spec.Template}, err
	case kindJob:
		o, err := batch.Jobs(c.Namespace).Get(ctx, workload.Name, get)
		return maker{o, o.Spec.Selector, o.Spec.Template}, err
	case kindCronJob:
		o, err := batch.CronJobs(c.Namespace).Get(ctx, workload.Name, get)
		inAnyJob := metav1.LabelSelectorRequirement{Key: batchv1.JobNameLabel, Operator: metav1.LabelSelectorOpExists}
		return maker{o, &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{inAnyJob}}, o.Spec.JobTemplate.Spec.Template}, err
	default:
		return maker{}, fmt.Errorf("a %s has no template", workload.Kind)
	}
}
