package harness

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// FleetOptions describe one installation of the operator.
type FleetOptions struct {
	// Name names the installation and the namespace of its policies and pods.
	Name string
	// Managers is how many replicas start.
	Managers int
	// AllNamespaces makes the managers watch the whole cluster, which then suits no other fleet.
	AllNamespaces bool
	// MoreNamespaces are served besides the one with the fleet's name.
	MoreNamespaces []string
	// ClusterPolicies makes the managers serve those, which one fleet of a cluster may at a time.
	ClusterPolicies bool
	// ManagerArgs are added to the command line of every manager.
	ManagerArgs []string
	// Launcher is put before the command line of every manager and sidecar, as in taskset -c 0.
	Launcher []string
}

// Fleet is the operator and the pods of its namespaces. Several fleets can share a cluster.
// It is safe for concurrent use.
type Fleet struct {
	FleetOptions
	*Cluster

	dir      string
	webhook  *service
	lifetime context.Context
	end      context.CancelFunc

	mirrorMu sync.Mutex
	// mirrored is the version of the ConfigMap that each namespace's file holds.
	mirrored map[string]string

	mu       sync.Mutex
	managers []*Manager
	pods     []*Pod
}

// Install starts a fleet with no policy and no pod, which the caller closes.
func (c *Cluster) Install(ctx context.Context, options FleetOptions) (_ *Fleet, err error) {
	f := &Fleet{FleetOptions: options, Cluster: c, mirrored: map[string]string{}}
	f.dir, err = c.workspace.NewDir(f.Name)
	if err != nil {
		return nil, err
	}
	if f.webhook, err = newService(f.endpoints(func(m *Manager) string { return m.webhookAddress })); err != nil {
		return nil, err
	}
	f.lifetime, f.end = context.WithCancel(context.Background())
	go func() {
		for Sleep(f.lifetime, 3*time.Second) == nil {
			for _, namespace := range f.namespaces() {
				_ = f.mirrorConfig(f.lifetime, namespace) // Like a kubelet, keep the last copy while there is no newer.
			}
		}
	}()
	if err := f.install(ctx); err != nil {
		f.Close()
		return nil, fmt.Errorf("install %s: %w", f.Name, err)
	}
	return f, nil
}

func (f *Fleet) install(ctx context.Context) error {
	manifests, err := f.manifests()
	if err != nil {
		return err
	}
	err = f.CreateNamespace(ctx, f.system(), nil)
	for _, namespace := range f.namespaces() {
		err = errors.Join(err, f.CreateNamespace(ctx, namespace, f.NamespaceLabels()))
	}
	if err != nil {
		return err
	}
	if err := errors.Join(f.create(ctx, manifests...), f.writeKubeconfig(ctx, f.system(), f.file("kubeconfig"))); err != nil {
		return err
	}
	for range f.Managers {
		if _, err := f.StartManager(ctx); err != nil {
			return err
		}
	}
	_, err = f.Leader(ctx)
	return err
}

// Close kills the fleet's processes.
func (f *Fleet) Close() {
	f.end()
	f.webhook.close()
	f.mu.Lock()
	pods, managers := slices.Clone(f.pods), slices.Clone(f.managers)
	f.mu.Unlock()
	for _, pod := range pods {
		pod.Kill()
		pod.service.close()
	}
	for _, manager := range managers {
		manager.Kill()
	}
}

// NamespaceLabels are the labels of a namespace whose pods pass through this fleet's webhook.
func (f *Fleet) NamespaceLabels() map[string]string { return map[string]string{fleetLabel: f.Name} }

// Apply creates or edits a policy, given as YAML, and waits until it is in force.
func (f *Fleet) Apply(ctx context.Context, manifest string) error {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &object); err != nil {
		return fmt.Errorf("read the policy: %w", err)
	}
	name := object.GetName()
	if object.GetKind() == v1alpha1.ClusterKind {
		name = config.ClusterPrefix + name
	} else {
		object.SetNamespace(f.Name)
	}
	if err := f.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(&object), client.FieldOwner("harness")); err != nil {
		return fmt.Errorf("apply the policy: %w", err)
	}
	return f.AwaitStatus(ctx, name, func(status v1alpha1.RateLimitPolicyStatus) bool {
		return status.ObservedGeneration == object.GetGeneration() && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
	})
}

// Status reads a policy's status. A cluster policy's name has their prefix.
func (f *Fleet) Status(ctx context.Context, name string) (v1alpha1.RateLimitPolicyStatus, error) {
	if name, isCluster := strings.CutPrefix(name, config.ClusterPrefix); isCluster {
		var policy v1alpha1.ClusterRateLimitPolicy
		err := f.Client.Get(ctx, client.ObjectKey{Name: name}, &policy)
		return policy.Status, err
	}
	var policy v1alpha1.RateLimitPolicy
	err := f.Client.Get(ctx, client.ObjectKey{Namespace: f.Name, Name: name}, &policy)
	return policy.Status, err
}

// AwaitStatus waits until a policy's status is as wanted.
func (f *Fleet) AwaitStatus(ctx context.Context, name string, wanted func(v1alpha1.RateLimitPolicyStatus) bool) error {
	return Await(ctx, "the status of "+name, func() error {
		status, err := f.Status(ctx, name)
		if err != nil || wanted(status) {
			return err
		}
		text, _ := yaml.Marshal(status)
		return fmt.Errorf("it is still\n%s", text)
	})
}

// Logs is the end of the log of every manager and of the first few sidecars.
func (f *Fleet) Logs() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var logs strings.Builder
	for i, manager := range f.managers {
		fmt.Fprintf(&logs, "manager %d:\n%s", i, manager.LogTail())
	}
	for _, pod := range f.pods[:min(len(f.pods), 4)] {
		fmt.Fprintf(&logs, "%s:\n%s", pod.Name, pod.LogTail())
	}
	return logs.String()
}

// mirrorConfig copies a namespace's ConfigMap to the file that its sidecars read.
func (f *Fleet) mirrorConfig(ctx context.Context, namespace string) error {
	f.mirrorMu.Lock()
	defer f.mirrorMu.Unlock()
	var configMap corev1.ConfigMap
	if err := f.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: config.MapName}, &configMap); err != nil {
		return fmt.Errorf("read the compiled config: %w", err)
	}
	if configMap.ResourceVersion == f.mirrored[namespace] {
		return nil
	}
	f.mirrored[namespace] = configMap.ResourceVersion
	return writeFile(f.configFile(namespace), []byte(configMap.Data[config.MapKey]))
}

func (f *Fleet) configFile(namespace string) string { return f.file(namespace + "-" + config.MapKey) }

func (f *Fleet) namespaces() []string { return append([]string{f.Name}, f.MoreNamespaces...) }

func (f *Fleet) system() string { return f.Name + "-system" }

func (f *Fleet) file(name string) string { return filepath.Join(f.dir, name) }

// Policy is the YAML of a policy that selects every pod and has one destination. Each field is one
// line of that destination, such as "maxConcurrent: 2".
func Policy(name, host string, fields ...string) string {
	return fmt.Sprintf(`apiVersion: egress-pacer.io/v1alpha1
kind: RateLimitPolicy
metadata: {name: %s}
spec:
  podSelector: {}
  destinations:
  - name: api
    hosts: [%q]%s
`, name, host, strings.Join(append([]string{""}, fields...), "\n    "))
}

// ClusterPolicy is like Policy, for the cluster kind. Each of spec is one more line of the spec, and
// they must include a namespaceSelector.
func ClusterPolicy(name, host string, spec []string, fields ...string) string {
	return strings.NewReplacer(
		"kind: "+v1alpha1.Kind, "kind: "+v1alpha1.ClusterKind,
		"spec:", strings.Join(append([]string{"spec:"}, spec...), "\n  "),
	).Replace(Policy(name, host, fields...))
}
