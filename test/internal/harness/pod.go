package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/stream"
)

const managerCAVariable = "PACER_MANAGER_CA"

// Pod is a Pod object, admitted by the real webhook, and the sidecar that a kubelet would run for it.
type Pod struct {
	*Sidecar
	Name string

	fleet   *Fleet
	object  *corev1.Pod
	service *service
	dir     string
}

// NewPod is the object of an app's pod, before admission.
func NewPod(namespace string, labels map[string]string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "app-", Labels: labels},
		Spec:       corev1.PodSpec{ServiceAccountName: "default", Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}

// StartPods starts pods that reach the managers through the Service.
func (f *Fleet) StartPods(ctx context.Context, count int) ([]*Pod, error) {
	return startEach(ctx, count, func(ctx context.Context) (*Pod, error) { return f.StartPod(ctx, "") })
}

func startEach(ctx context.Context, count int, start func(context.Context) (*Pod, error)) ([]*Pod, error) {
	pods := make([]*Pod, count)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i := range pods {
		group.Go(func() (err error) {
			pods[i], err = start(ctx)
			return err
		})
	}
	return pods, group.Wait()
}

// StartPod starts a pod that dials the given manager address, or the Service if that is empty.
func (f *Fleet) StartPod(ctx context.Context, manager string) (*Pod, error) {
	return f.startPod(ctx, NewPod(f.Name, map[string]string{"app": "caller"}), manager)
}

// StartWorkload starts pods that belong to the workload Pod/NAME- in one of the fleet's namespaces.
// Their label app is the name.
func (f *Fleet) StartWorkload(ctx context.Context, namespace, name string, count int) ([]*Pod, error) {
	template := NewPod(namespace, map[string]string{"app": name})
	template.GenerateName = name + "-"
	return startEach(ctx, count, func(ctx context.Context) (*Pod, error) { return f.startPod(ctx, template, "") })
}

func (f *Fleet) startPod(ctx context.Context, template *corev1.Pod, manager string) (p *Pod, err error) {
	p = &Pod{fleet: f}
	p.object, err = f.Admit(ctx, template)
	if err != nil {
		return nil, err
	}
	p.Name = p.object.Name
	p.dir, err = f.workspace.NewDir(p.Name)
	if err != nil {
		return nil, err
	}
	var labels strings.Builder
	for key, value := range p.object.Labels {
		fmt.Fprintf(&labels, "%s=%q\n", key, value)
	}
	labelsFile := filepath.Join(p.dir, "labels")
	if err := errors.Join(writeFile(labelsFile, []byte(labels.String())), p.RenewToken(ctx), f.mirrorConfig(ctx, template.Namespace)); err != nil {
		return nil, err
	}
	if p.service, err = newService(f.endpoints(func(m *Manager) string { return m.StreamAddress })); err != nil {
		return nil, err
	}
	p.Sidecar, err = f.workspace.startSidecar(ctx, f.Launcher, Command{
		Dir: p.dir,
		Env: []string{managerCAVariable + "=" + ManagerCA(p.object)},
		Args: []string{
			"--config", f.configFile(template.Namespace), "--manager", cmp.Or(manager, p.service.address()),
			"--token-file", p.TokenFile(), "--labels-file", labelsFile,
		},
	})
	if err != nil {
		p.service.close()
		return nil, err
	}
	f.mu.Lock()
	f.pods = append(f.pods, p)
	f.mu.Unlock()
	return p, f.MarkRunning(ctx, p.object, 0)
}

// Admit creates a pod, and sees to it that the webhook gave it a sidecar.
func (f *Fleet) Admit(ctx context.Context, template *corev1.Pod) (pod *corev1.Pod, err error) {
	// The API server takes a moment to notice a new webhook, and then its CA.
	err = Await(ctx, "an injected pod", func() error {
		pod = template.DeepCopy()
		if err := f.Client.Create(ctx, pod); err != nil || podinfo.Injected(pod) {
			return err
		}
		return errors.Join(errors.New("the webhook added no sidecar"), f.Client.Delete(ctx, pod))
	})
	return pod, err
}

// MarkRunning writes the status that a kubelet would, once a pod's sidecar is up.
func (c *Cluster) MarkRunning(ctx context.Context, pod *corev1.Pod, restarts int32) error {
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase = corev1.PodRunning
	pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{
		Name: pod.Spec.InitContainers[0].Name, Ready: true, Started: new(true), RestartCount: restarts,
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
	}}
	return c.Client.Status().Patch(ctx, pod, patch)
}

// PodToken issues the token that a kubelet would project into a pod's sidecar.
func (c *Cluster) PodToken(ctx context.Context, pod *corev1.Pod) (string, error) {
	return c.token(ctx, pod.Namespace, authenticationv1.TokenRequestSpec{
		Audiences:      []string{stream.Audience},
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	})
}

// ManagerCA is the certificate that the webhook gave an injected pod to check the manager against.
func ManagerCA(pod *corev1.Pod) string {
	for _, variable := range pod.Spec.InitContainers[0].Env {
		if variable.Name == managerCAVariable {
			return variable.Value
		}
	}
	return ""
}

// TokenFile is the path of the pod's token.
func (p *Pod) TokenFile() string { return filepath.Join(p.dir, "token") }

// RenewToken replaces the pod's token with a new one.
func (p *Pod) RenewToken(ctx context.Context) error {
	token, err := p.fleet.PodToken(ctx, p.object)
	if err != nil {
		return err
	}
	return writeFile(p.TokenFile(), []byte(token))
}

// SetFault breaks or heals the pod's way to the Service. Its way to the API stays whole.
func (p *Pod) SetFault(fault Fault) { p.service.setFault(fault) }

// Restart starts an exited sidecar again, and counts that in the pod's status.
func (p *Pod) Restart(ctx context.Context) error {
	if err := p.Sidecar.Restart(ctx); err != nil {
		return err
	}
	return p.fleet.MarkRunning(ctx, p.object, p.object.Status.InitContainerStatuses[0].RestartCount+1)
}

// Delete stops the sidecar cleanly and removes the Pod object.
func (p *Pod) Delete(ctx context.Context) error {
	p.Stop()
	p.service.close()
	return p.fleet.Client.Delete(ctx, p.object)
}
