package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
)

// Cluster is a real API server and etcd, with the policy's CRD installed.
type Cluster struct {
	// Client is an administrator's.
	Client client.Client

	workspace *Workspace
	env       *envtest.Environment
	dir       string
}

// StartCluster starts a control plane, which the caller stops.
func (w *Workspace) StartCluster() (*Cluster, error) {
	if _, err := exec.LookPath(asset("kube-apiserver")); err != nil {
		return nil, fmt.Errorf("KUBEBUILDER_ASSETS must name a folder with etcd, kube-apiserver and kubectl: %w", err)
	}
	log.SetLogger(logr.Discard())
	dir, err := w.NewDir("cluster")
	if err != nil {
		return nil, err
	}
	c := &Cluster{workspace: w, dir: dir, env: &envtest.Environment{
		UseExistingCluster:       new(false),
		CRDDirectoryPaths:        []string{filepath.Join(w.root, "config", "crd", "bases")},
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: patience},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: patience,
		// Stopping is a crash: a graceful API server would serve its watches for another minute.
		ControlPlaneStopTimeout: time.Millisecond,
	}}
	c.env.ControlPlane.Etcd = &envtest.Etcd{Path: w.tether("etcd"), DataDir: filepath.Join(dir, "etcd")}
	c.env.ControlPlane.APIServer = &envtest.APIServer{Path: w.tether("kube-apiserver"), CertDir: dir}
	if err := c.start(); err != nil {
		c.Stop()
		return nil, fmt.Errorf("start the control plane: %w", err)
	}
	return c, nil
}

func (c *Cluster) start() error {
	config, err := c.env.Start()
	if err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	if c.Client, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	return writeFile(c.Kubeconfig(), c.env.KubeConfig)
}

// Stop kills the control plane.
func (c *Cluster) Stop() { _ = c.env.Stop() } // The error says that it had to kill.

// KillAPIServer kills the API server and leaves etcd running.
func (c *Cluster) KillAPIServer() { _ = c.env.ControlPlane.APIServer.Stop() }

// RestartAPIServer brings a killed API server back, at the same address and with the same keys.
func (c *Cluster) RestartAPIServer() error { return c.env.ControlPlane.APIServer.Start() }

// TokenKeyFile is the key that the API server signs service-account tokens with.
func (c *Cluster) TokenKeyFile() string { return filepath.Join(c.dir, "sa-signer.key") }

// Kubeconfig is the path of an administrator's credentials.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

// Kubectl runs kubectl as an administrator, with the product's plugin installed.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	kubectl := exec.CommandContext(ctx, asset("kubectl"), args...)
	kubectl.Env = []string{"HOME=" + c.dir, "KUBECONFIG=" + c.Kubeconfig(), "PATH=" + c.workspace.Program("")}
	output, err := kubectl.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("kubectl %v: %w\n%s", args, err, output)
	}
	return string(output), nil
}

// CreateNamespace makes a namespace with its default service account.
func (c *Cluster) CreateNamespace(ctx context.Context, name string, labels map[string]string) error {
	return c.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, serviceAccount(name))
}

func (c *Cluster) create(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := c.Client.Create(ctx, object); err != nil {
			return fmt.Errorf("create %T %s: %w", object, object.GetName(), err)
		}
	}
	return nil
}

// token issues a token of a namespace's default service account.
func (c *Cluster) token(ctx context.Context, namespace string, spec authenticationv1.TokenRequestSpec) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: spec}
	if err := c.Client.SubResource("token").Create(ctx, serviceAccount(namespace), request); err != nil {
		return "", fmt.Errorf("request a token in %s: %w", namespace, err)
	}
	return request.Status.Token, nil
}

// writeKubeconfig writes credentials with the rights of a namespace's default service account.
func (c *Cluster) writeKubeconfig(ctx context.Context, namespace, path string) error {
	token, err := c.token(ctx, namespace, authenticationv1.TokenRequestSpec{})
	if err != nil {
		return err
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: c.env.Config.Host, CertificateAuthorityData: c.env.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"local": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "local"}},
		CurrentContext: "local",
	}, path)
}

func serviceAccount(namespace string) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}}
}

func asset(name string) string { return os.Getenv("KUBEBUILDER_ASSETS") + "/" + name }
