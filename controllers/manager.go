// Package controllers puts the manager together. All of the product's Kubernetes I/O is in the
// packages below it.
package controllers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/certificate"
	"github.com/egress-pacer/egress-pacer/controllers/hub"
	"github.com/egress-pacer/egress-pacer/controllers/inject"
	"github.com/egress-pacer/egress-pacer/controllers/lease"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/controllers/policy"
	"github.com/egress-pacer/egress-pacer/controllers/store"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/version"
)

// streamPort is the port of the manager's Service that sidecars dial.
const streamPort = "9444"

// Options are the manager's settings; `manager --help` explains each.
type Options struct {
	Namespace, Name string
	WatchNamespaces []string
	SkipNamespaces  []string
	ClusterPolicies bool
	ExtraDNSNames   []string
	CertDir         string
	ShutdownDelay   time.Duration
	Sidecar         inject.Options
	// Store is nil unless quotas are shared with other clusters.
	Store *store.Settings

	WebhookAddress, StreamAddress, MetricsAddress, HealthAddress, ProfileAddress string
}

// Run runs a manager until ShutdownDelay after stop ends, or until it loses its lease. The process must then end.
func Run(stop context.Context, restConfig *rest.Config, options Options) error {
	ctx := outlast(stop, options.ShutdownDelay)
	keeper := &certificate.Keeper{Namespace: options.Namespace, Name: options.Name, ExtraDNSNames: options.ExtraDNSNames, Dir: options.CertDir}
	lock, err := lease.New(restConfig, options.Namespace, options.Name)
	if err != nil {
		return err
	}
	mgr, err := newManager(restConfig, options, keeper, lock)
	if err != nil {
		return fmt.Errorf("make the manager: %w", err)
	}
	listener, err := hub.Listen(options.StreamAddress, keeper.Serve)
	if err != nil {
		return err
	}
	defer listener.Close()

	options.Sidecar.ManagerAddress, options.Sidecar.ManagerCA = net.JoinHostPort(keeper.DNSName(), streamPort), keeper.CA
	versions := policy.Versions{Manager: version.Current(), Sidecar: podinfo.VersionOf(options.Sidecar.Image, version.Current())}
	options.Sidecar.Version = versions.Sidecar
	options.Sidecar.ClusterPolicies = options.ClusterPolicies
	injector := &webhook.Admission{Handler: inject.NewWebhook(options.Sidecar, mgr.GetClient(), mgr.GetAPIReader())}
	mgr.GetWebhookServer().Register(inject.Path, draining(stop, injector))
	h := &hub.Hub{Cache: mgr.GetCache(), Lease: lock}
	reach := policy.Reach{
		Served:  options.ClusterPolicies,
		Watched: options.WatchNamespaces,
		Skipped: append([]string{options.Namespace, metav1.NamespaceSystem}, options.SkipNamespaces...),
	}
	globalKeys, err := addStore(mgr, h, options.Store)
	if err != nil {
		return fmt.Errorf("set up the store: %w", err)
	}
	err = errors.Join(
		policy.Setup(mgr, h, keeper, reach, globalKeys, versions),
		keeper.Setup(ctx, mgr),
		h.WatchPods(ctx),
		mgr.Add(&hub.Server{Hub: h, Client: mgr.GetClient(), Listener: listener}),
		addChecks(ctx, mgr, keeper, options),
	)
	if err != nil {
		return fmt.Errorf("set up the manager: %w", err)
	}
	return mgr.Start(ctx)
}

// addStore has the leader share Global quotas through a store, if there is one.
func addStore(mgr manager.Manager, h *hub.Hub, settings *store.Settings) (keys policy.GlobalKeys, err error) {
	if settings == nil {
		return keys, nil
	}
	link, err := store.NewLink(settings, h.Global())
	if err != nil {
		return nil, err
	}
	return settings, mgr.Add(link)
}

func newManager(restConfig *rest.Config, options Options, keeper *certificate.Keeper, lock *lease.Lock) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	host, digits, splitErr := net.SplitHostPort(options.WebhookAddress)
	port, portErr := strconv.Atoi(digits)
	if splitErr != nil || portErr != nil {
		return nil, fmt.Errorf("the webhook's address %q is not HOST:PORT", options.WebhookAddress)
	}
	return manager.New(restConfig, manager.Options{
		Scheme:                 scheme,
		Cache:                  cacheOptions(options, keeper),
		Metrics:                metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress: options.HealthAddress,
		PprofBindAddress:       options.ProfileAddress,
		WebhookServer:          webhook.NewServer(webhook.Options{Host: host, Port: port, TLSOpts: []func(*tls.Config){keeper.Serve}}),

		LeaderElection:                      true,
		LeaderElectionID:                    options.Name,
		LeaderElectionResourceLockInterface: lock,
		LeaderElectionReleaseOnCancel:       true,
		LeaseDuration:                       new(lease.Duration),
		RenewDeadline:                       new(lease.RenewDeadline),
		RetryPeriod:                         new(lease.RetryPeriod),
	})
}

// cacheOptions keeps the cache to what the manager needs, which is also all that it may read.
func cacheOptions(options Options, keeper *certificate.Keeper) cache.Options {
	named := func(name string) fields.Selector { return fields.OneTermEqualSelector("metadata.name", name) }
	cached := cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.ConfigMap{}: {Field: named(config.MapName)},
			&corev1.Secret{}:    {Field: named(keeper.SecretName()), Namespaces: map[string]cache.Config{options.Namespace: {}}},
			&corev1.Pod{}: {Transform: func(object any) (any, error) {
				if pod, isPod := object.(*corev1.Pod); isPod {
					return podinfo.Trim(pod), nil
				}
				return object, nil
			}},
		},
	}
	if len(options.WatchNamespaces) > 0 {
		cached.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range options.WatchNamespaces {
			cached.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return cached
}

// addChecks makes a manager ready once it can admit pods. A standby caches all that the leader
// does, so that it admits as fast and takes over at once.
func addChecks(ctx context.Context, mgr manager.Manager, keeper *certificate.Keeper, options Options) error {
	kinds := []client.Object{&v1alpha1.RateLimitPolicy{}, &corev1.ConfigMap{}, &corev1.LimitRange{}, &corev1.ResourceQuota{}}
	if options.ClusterPolicies {
		kinds = append(kinds, &v1alpha1.ClusterRateLimitPolicy{}, &corev1.Namespace{})
	}
	for _, kind := range kinds {
		if _, err := mgr.GetCache().GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	return errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("certificate", keeper.Ready),
		mgr.AddReadyzCheck("webhook", mgr.GetWebhookServer().StartedChecker()),
		mgr.AddReadyzCheck("cache", func(request *http.Request) error {
			if !mgr.GetCache().WaitForCacheSync(request.Context()) {
				return errors.New("the cache is not filled yet")
			}
			return nil
		}),
	)
}
