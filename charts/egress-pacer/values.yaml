image:
  # The image's name, without a scheme or a tag. One image holds both the manager and the sidecar.
  # @schema {pattern: '^([^/@\s]+/)*[^/@:\s]+$'}
  repository: egress-pacer
  # The image's tag. If it is empty, the chart's appVersion is used.
  # @schema {type: [string, integer], pattern: '^[-\w.]*(@sha256:[0-9a-f]{64})?$'}
  tag: ""
  # A digest that pins the image, in the form sha256:….
  # @schema {pattern: '^(sha256:[0-9a-f]{64})?$'}
  digest: ""
  # The image pull policy of the manager and of the sidecar.
  # @schema {enum: [Always, IfNotPresent, Never]}
  pullPolicy: IfNotPresent
  # The names of the Secrets with which the manager's image is pulled. They must be in the release's namespace.
  # @schema {items: {type: [string]}}
  pullSecrets: []

sidecar:
  # The names of the pull secrets to add to each pod that gets a sidecar.
  # They must exist in every namespace that has such pods.
  # @schema {items: {type: [string]}}
  pullSecrets: []
  # The sidecar's requests and limits, which a pod can override with annotations.
  # A CPU limit must be at least 10m, and a memory limit at least 32Mi.
  resources:
    requests: {cpu: 10m, memory: 24Mi}
    limits: {memory: 256Mi}
  # Whether each sidecar logs one line for every call. A change applies to new pods only.
  logCalls: false

# The only namespaces in which to pace pods. If the list is empty, all namespaces are served.
# With a list, the manager gets no rights to pods or ConfigMaps in other namespaces.
# Each namespace must already exist, and cannot be kube-system or the release's own.
# @schema {uniqueItems: true, items: {type: [string], pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}}
watchNamespaces: []

# Whether this release serves ClusterRateLimitPolicies. Only one release in a cluster may do so.
# If it is not set, it takes the value of crd.install.
# @schema {type: [boolean, "null"]}
clusterPolicies: null

store:
  # The name of a Secret with the url and hashKey of the store, which is the Valkey or Redis server through which
  # clusters share quotas. The Secret must be in the release's namespace. Only policies with scope: Global need it.
  secretName: ""
  # This cluster's name, which is required with store.secretName. Each cluster that uses the store needs a different name.
  # @schema {pattern: '^([a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?)?$'}
  clusterName: ""

webhook:
  # What happens to a new pod while no manager answers. With Ignore, it starts without a sidecar and is not paced.
  # With Fail, it cannot be created, even if no policy selects it.
  # @schema {enum: [Ignore, Fail]}
  failurePolicy: Ignore
  # Namespaces whose pods never get a sidecar. The release's own namespace and kube-system are always excluded.
  # @schema {items: {type: [string]}}
  excludeNamespaces: []

# The number of managers. All of them inject sidecars, and one is elected to pace the calls.
# @schema {minimum: 0}
replicas: 2
# The manager's log level.
# @schema {enum: [info, debug]}
logLevel: info
# The manager's requests and limits.
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}
# Extra labels for the manager's pods.
podLabels: {}
# Extra annotations for the manager's pods.
podAnnotations: {}
# The name of the manager's PriorityClass.
priorityClassName: ""
# The labels that a node must have to run a manager.
nodeSelector: {kubernetes.io/os: linux}
# The manager's tolerations.
# @schema {items: {type: [object]}}
tolerations: []
# The manager's affinity. If it is empty, the managers prefer to run on different nodes.
affinity: {}
# The manager's topology spread constraints.
# @schema {items: {type: [object]}}
topologySpreadConstraints: []

crd:
  # Whether the chart installs and upgrades the CRDs. Uninstalling the chart keeps the CRDs and all policies.
  install: true

rbac:
  # Whether the built-in edit role may write RateLimitPolicies. The admin role always may, and the view role may read them.
  aggregateToEdit: false

networkPolicy:
  # Whether to create a NetworkPolicy that admits traffic only to the manager's ports for the webhook (9443),
  # the sidecars (9444) and metrics (8080).
  enabled: false
  # The NetworkPolicy peers that may scrape the metrics. If the list is empty, any peer may.
  # @schema {items: {type: [object]}}
  metricsFrom: []

monitoring:
  # Whether to create a ServiceMonitor, so that the Prometheus Operator scrapes the managers.
  serviceMonitor: false
  # Whether to create a PrometheusRule with the alerts.
  alerts: false
  # Whether to create a ConfigMap with the dashboard. It has the label that Grafana's dashboard sidecar looks for.
  dashboard: false
  # Extra labels for the ServiceMonitor, the PrometheusRule and the dashboard, such as a label that your Prometheus selects on.
  labels: {}
