package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/egress-pacer/egress-pacer/controllers"
	"github.com/egress-pacer/egress-pacer/controllers/inject"
	"github.com/egress-pacer/egress-pacer/controllers/store"
	"github.com/egress-pacer/egress-pacer/pacer/version"
)

// parseFlags reads the command line. controller-runtime adds --kubeconfig.
func parseFlags() (options controllers.Options, level slog.Level, err error) {
	flag.StringVar(&options.Namespace, "namespace", "", "the manager's own namespace (required)")
	flag.StringVar(&options.Name, "name", "egress-pacer", "the name of the manager's Service, Lease and webhook configuration; its Secret is NAME-tls")
	flag.Func("watch-namespaces", "the namespaces to serve, separated by commas (default all)", list(&options.WatchNamespaces))
	flag.BoolVar(&options.ClusterPolicies, "cluster-policies", false, "serve ClusterRateLimitPolicies, which only one installation in a cluster may")
	flag.Func("skip-namespaces", "the namespaces that the webhook skips and cluster policies leave out, besides kube-system and the manager's own", list(&options.SkipNamespaces))
	flag.Func("extra-dns-names", "further names for the manager's certificate, separated by commas", list(&options.ExtraDNSNames))
	flag.StringVar(&options.CertDir, "cert-dir", os.TempDir(), "a folder that the manager may write to")
	flag.StringVar(&options.WebhookAddress, "webhook-address", ":9443", "where the webhook listens")
	flag.StringVar(&options.StreamAddress, "stream-address", ":9444", "where sidecars connect")
	flag.StringVar(&options.MetricsAddress, "metrics-address", ":8080", "where /metrics is served, or 0 for nowhere")
	flag.StringVar(&options.HealthAddress, "health-address", ":8081", "where /healthz and /readyz are served")
	flag.StringVar(&options.ProfileAddress, "pprof-address", "", "where /debug/pprof is served (default nowhere)")
	flag.DurationVar(&options.ShutdownDelay, "shutdown-delay", 0, "how long to go on after SIGTERM, while the Service stops sending here")
	flag.TextVar(&level, "log-level", slog.LevelInfo, "info or debug")
	clusterName := flag.String("cluster-name", "", "this cluster's name among those that share a store")
	storeDir := flag.String("store-dir", "", "the folder with the store's Secret, for scope: Global (default no store)")

	sidecar := &options.Sidecar
	flag.StringVar(&sidecar.Image, "image", "", "the sidecar's image (required)")
	flag.StringVar((*string)(&sidecar.PullPolicy), "image-pull-policy", string(corev1.PullIfNotPresent), "the sidecar's pull policy")
	flag.Func("image-pull-secrets", "the sidecar's pull secrets, separated by commas", list(&sidecar.PullSecrets))
	resources := flag.String("sidecar-resources", "{}", "the sidecar's requests and limits, as JSON")
	flag.BoolVar(&sidecar.LogCalls, "sidecar-log-calls", false, "have sidecars log a line for each call")
	version.AddFlag(flag.CommandLine)
	flag.Parse()
	if options.Namespace == "" || sidecar.Image == "" {
		return options, level, errors.New("--namespace and --image are required")
	}
	sidecar.Resources, err = inject.ParseResources(*resources)
	if err != nil {
		return options, level, fmt.Errorf("--sidecar-resources: %w", err)
	}
	if *storeDir != "" {
		options.Store, err = store.Load(*clusterName, *storeDir)
	}
	return options, level, err
}

func list(values *[]string) func(string) error {
	return func(value string) error {
		*values = append(*values, strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })...)
		return nil
	}
}
