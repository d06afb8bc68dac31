package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Condition types.
const (
	// ConditionReady is true while the policy is in force.
	ConditionReady = "Ready"
	// ConditionPodsPaced is true while every selected pod is paced, false if one is known not to be,
	// and unknown if one is only silent. Its reason is then that of the first entry in unpacedPods.
	ConditionPodsPaced = "PodsPaced"
	// ConditionStalled shows only while the policy cannot take effect until a person acts.
	ConditionStalled = "Stalled"
)

// Reasons of the Ready and Stalled conditions.
const (
	// ReasonInForce says that the policy is compiled and published.
	ReasonInForce = "InForce"
	// ReasonConfigConflict says that a ConfigMap the manager did not make holds the config's name.
	ReasonConfigConflict = "ConfigConflict"
	// ReasonConfigTooLarge says that the namespace's policies do not fit in one ConfigMap.
	ReasonConfigTooLarge = "ConfigTooLarge"
	// ReasonPublishFailed says that the API server refused the ConfigMap; the manager tries again.
	ReasonPublishFailed = "PublishFailed"
)

// Reasons of the PodsPaced condition and of entries in unpacedPods.
const (
	// ReasonAllPaced says that every selected pod is paced.
	ReasonAllPaced = "AllPaced"
	// ReasonNoPods says that the selector matches no running pod.
	ReasonNoPods = "NoPods"
	// ReasonNotInjected marks a pod created before the policy, or while the webhook was down.
	ReasonNotInjected = "NotInjected"
	// ReasonOptedOut marks a pod whose annotation declines the sidecar.
	ReasonOptedOut = "OptedOut"
	// ReasonHostNetwork marks a pod on the node's network, which cannot take a sidecar.
	ReasonHostNetwork = "HostNetwork"
	// ReasonWindows marks a Windows pod, which cannot take a sidecar.
	ReasonWindows = "Windows"
	// ReasonPortInUse marks a pod whose app listens on a port that capture: HostAliases needs.
	ReasonPortInUse = "PortInUse"
	// ReasonNotCaptured marks a pod whose calls to a host cannot be led to the sidecar for another reason.
	ReasonNotCaptured = "NotCaptured"
	// ReasonImagePull marks a pod that cannot pull the sidecar's image.
	ReasonImagePull = "ImagePull"
	// ReasonSidecarDown marks a pod whose sidecar has crashed or cannot start, so that its calls fail.
	ReasonSidecarDown = "SidecarDown"
	// ReasonNeedsRestart marks a pod that lacks something that an edit made necessary, such as a newer sidecar.
	ReasonNeedsRestart = "NeedsRestart"
	// ReasonUnreachable marks a pod whose sidecar has no stream to the manager.
	ReasonUnreachable = "Unreachable"
	// ReasonNoCalls marks a pod that has never sent a call through its sidecar.
	ReasonNoCalls = "NoCalls"
	// ReasonTLSRefused marks a pod where a host fell back to a tunnel.
	ReasonTLSRefused = "TLSRefused"
)

// State says what a destination is doing.
//
// +kubebuilder:validation:Enum=Idle;Flowing;Pacing;CoolingDown;Exhausted;Blocked
type State string

// The states, from best to worst.
const (
	// Idle means no recent calls.
	Idle State = "Idle"
	// Flowing means that calls go without waiting.
	Flowing State = "Flowing"
	// Pacing means that calls queue.
	Pacing State = "Pacing"
	// CoolingDown means that the API asked for a wait that is not over, and that holds all of a credential's calls.
	CoolingDown State = "CoolingDown"
	// Exhausted means that the API says a billing or plan quota is spent, or that a budget which all
	// calls spend is spent for more than a minute to come.
	Exhausted State = "Exhausted"
	// Blocked means that a bot challenge or firewall answers in the API's place.
	Blocked State = "Blocked"
)

// Coverage says which calls a wait or a limit concerns: Route, Model, Budget, Credential or Host.
type Coverage string

// The coverages, from narrow to wide.
const (
	// CoversRoute is one credential's calls with one method and path.
	CoversRoute Coverage = "Route"
	// CoversModel is one credential's calls to one model.
	CoversModel Coverage = "Model"
	// CoversBudget is the calls that spend one advertised budget.
	CoversBudget Coverage = "Budget"
	// CoversCredential is all calls with one credential, or all with none.
	CoversCredential Coverage = "Credential"
	// CoversHost is all calls to one host.
	CoversHost Coverage = "Host"
)

// RateLimitPolicyStatus is written by the manager. It never holds a path or a header's value.
type RateLimitPolicyStatus struct {
	// observedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready, PodsPaced and, only while true, Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// hosts names the policy's first hosts.
	// +optional
	Hosts string `json:"hosts,omitempty"`

	// state is the worst of the destinations' states.
	// +optional
	State State `json:"state,omitempty"`

	// pods counts the pods that are paced, of those selected, as in 11/12.
	// +optional
	Pods string `json:"pods,omitempty"`

	// rate is the recent rate of calls to all destinations.
	// +optional
	Rate string `json:"rate,omitempty"`

	// throttled totals the API's rate-limit answers, under any status code, never the pacer's own.
	// +optional
	Throttled int64 `json:"throttled"`

	// queued is the number of calls that wait now.
	// +optional
	Queued int64 `json:"queued"`

	// retryAt is when the longest wait ends, of those that make a destination CoolingDown or Exhausted.
	// +optional
	RetryAt *metav1.Time `json:"retryAt,omitempty"`

	// unpacedPods are the first ten selected pods that are not paced as the policy says.
	// +optional
	// +listType=atomic
	UnpacedPods []UnpacedPod `json:"unpacedPods,omitempty"`

	// sidecars shows the pods whose sidecar is not the version that new pods get.
	// +optional
	Sidecars *Sidecars `json:"sidecars,omitempty"`

	// tlsRefusals are the clients that would not accept the sidecar's certificate, newest first and at
	// most 50. They outlive their pods, so that later pods tunnel these hosts from their first call.
	// +optional
	// +listType=atomic
	TLSRefusals []TLSRefusal `json:"tlsRefusals,omitempty"`

	// destinations has one entry for each destination in the spec.
	// +optional
	// +listType=map
	// +listMapKey=name
	Destinations []DestinationStatus `json:"destinations,omitempty"`

	// resumed is the value of the resume annotation that the stored waits and limits belong to.
	// +optional
	Resumed string `json:"resumed,omitempty"`
}

// MaxUnpacedPods is how many pods a status lists.
const MaxUnpacedPods = 10

// UnpacedPod says why a pod is not paced.
type UnpacedPod struct {
	// name is the pod's name.
	Name string `json:"name"`
	// reason is a stable code for the cause.
	Reason string `json:"reason"`
	// message gives the cause and the cure.
	Message string `json:"message"`
}

// InDoubt reports whether the manager only lacks proof that the pod is paced.
func (p UnpacedPod) InDoubt() bool { return p.Reason == ReasonUnreachable || p.Reason == ReasonNoCalls }

// MaxTLSRefusals is how many refusals a status remembers.
const MaxTLSRefusals = 50

// TLSRefusal says that a client in one image of one workload does not trust the sidecar for one host.
// It is dropped when the workload's image or its trust-files annotation changes.
type TLSRefusal struct {
	// workload is the pod's top owner, as in Deployment/web.
	Workload string `json:"workload"`
	// image is the image of the container that called.
	Image string `json:"image"`
	// host is the host that it called.
	Host string `json:"host"`
	// destination is the name of the host's destination.
	Destination string `json:"destination"`
	// trustFilesHash stands for the pod's trust-files annotation. It is absent if the pod had none.
	// +optional
	TrustFilesHash string `json:"trustFilesHash,omitempty"`
	// missingTrustFiles are the client's own CA files, if the sidecar knows them. Listing them in the
	// trust-files annotation ends the refusal.
	// +optional
	// +listType=atomic
	MissingTrustFiles []string `json:"missingTrustFiles,omitempty"`
	// podCreated is when the pod that first refused was created.
	PodCreated metav1.Time `json:"podCreated"`
	// message gives the cause and the cure.
	Message string `json:"message"`
}

// MaxWorkloads is how many workloads a destination lists in calledBy, and in noCallsFrom.
const MaxWorkloads = 50

// DestinationStatus is the state of one destination, summed over all pods.
type DestinationStatus struct {
	// name is the destination's name.
	Name string `json:"name"`
	// state says what the destination is doing.
	State State `json:"state"`
	// message explains a block or a spent quota, or gives advice on the destination's settings.
	// +optional
	Message string `json:"message,omitempty"`
	// calledBy names the first 50 workloads, such as Deployment/web, whose calls to this destination
	// have passed through a sidecar. A workload is listed for as long as it has a selected pod.
	// +optional
	// +listType=atomic
	CalledBy []string `json:"calledBy,omitempty"`
	// noCallsFrom names the first 50 selected workloads from which no such call has been seen.
	// Either they make none, or their calls go past the sidecar.
	// +optional
	// +listType=atomic
	NoCallsFrom []string `json:"noCallsFrom,omitempty"`
	// spenders are the ten workloads that take the most, largest first. One whose calls have several
	// priorities has an entry for each.
	// +optional
	// +listType=atomic
	Spenders []Spender `json:"spenders,omitempty"`
	// byPriority sums the calls of all workloads at each priority.
	// +optional
	// +listType=atomic
	ByPriority []Spender `json:"byPriority,omitempty"`
	// limit is the limit in force. It is absent while none is known.
	// +optional
	Limit *Limit `json:"limit,omitempty"`
	// heldBy names the limit that holds calls now, as in "declared requests/Day".
	// +optional
	HeldBy string `json:"heldBy,omitempty"`
	// budgets say what is left of each budget. Of more than 16, they are those with the least left.
	// +optional
	// +listType=atomic
	Budgets []Budget `json:"budgets,omitempty"`
	// othersSpending is true while an advertised budget falls faster than the paced calls explain.
	// +optional
	OthersSpending bool `json:"othersSpending,omitempty"`
	// global says how clusters share the quota. It is present only with scope Global and a store.
	// +optional
	Global *GlobalStatus `json:"global,omitempty"`
	// rate is the recent rate of calls, as in 4.75/s or 30/min.
	// +optional
	Rate string `json:"rate,omitempty"`
	// callsPerSecond is the same rate as a number, for programs.
	// +optional
	CallsPerSecond Decimal `json:"callsPerSecond,omitempty"`
	// calls counts the calls sent to the API, retries included.
	Calls int64 `json:"calls"`
	// throttled counts the API's rate-limit answers.
	Throttled int64 `json:"throttled"`
	// retries counts the calls that were sent again.
	Retries int64 `json:"retries"`
	// shed counts the calls that the pacer refused itself.
	Shed int64 `json:"shed"`
	// unmatched counts the calls to these hosts that matched no path, and so went unpaced.
	// +optional
	Unmatched int64 `json:"unmatched,omitempty"`
	// queued is the number of calls that wait now.
	Queued int64 `json:"queued"`
	// inFlight is the number of calls that hold a slot now.
	// +optional
	InFlight int64 `json:"inFlight,omitempty"`
	// partitions is the number of hosts, tenants or credentials with a quota in memory.
	// +optional
	Partitions int64 `json:"partitions,omitempty"`
	// retryAt is when the longest running wait ends.
	// +optional
	RetryAt *metav1.Time `json:"retryAt,omitempty"`
	// waitCovers says which calls that wait holds.
	// +optional
	WaitCovers Coverage `json:"waitCovers,omitempty"`
	// lastThrottle is the API's latest rate-limit answer.
	// +optional
	LastThrottle *Answer `json:"lastThrottle,omitempty"`
	// lastRefusal is the answer that makes the state Blocked or Exhausted.
	// +optional
	LastRefusal *Answer `json:"lastRefusal,omitempty"`
	// waits are the few longest running waits. They outlive a restart of every manager and pod.
	// +optional
	// +listType=atomic
	Waits []Wait `json:"waits,omitempty"`
	// spend is what the rates with a long span have used. It outlives a restart likewise.
	// +optional
	// +listType=atomic
	Spend []Spend `json:"spend,omitempty"`
}

// Limit is the tightest limit on a destination's busiest quota.
type Limit struct {
	// source is Declared, Advertised or Learned.
	Source string `json:"source"`
	// covers says which calls an advertised or learned limit binds.
	// +optional
	Covers Coverage `json:"covers,omitempty"`
	// allows is the limit in words, as in "100/min, 6 at once".
	// +optional
	Allows string `json:"allows,omitempty"`
	// requestsPerSecond is the allowed rate of calls as a number, for programs.
	// +optional
	RequestsPerSecond Decimal `json:"requestsPerSecond,omitempty"`
	// tokensPerSecond is the allowed rate of tokens as a number, for programs.
	// +optional
	TokensPerSecond Decimal `json:"tokensPerSecond,omitempty"`
	// concurrent is the allowed number of calls in flight.
	// +optional
	Concurrent int64 `json:"concurrent,omitempty"`
}

// Answer describes one answer of the API.
type Answer struct {
	// time is when the manager heard of it.
	Time metav1.Time `json:"time"`
	// reason says how the answer was recognised.
	// +optional
	Reason string `json:"reason,omitempty"`
}

// Wait is a pause that the API ordered on one quota.
type Wait struct {
	// quota is an opaque name: a host and keyed hashes of whatever else sets the quota apart.
	// +optional
	Quota string `json:"quota,omitempty"`
	// until is when the wait ends.
	Until metav1.Time `json:"until"`
	// routes are hashes of the kinds of call that wait, where the API paused only one of its buckets.
	// +optional
	// +listType=atomic
	Routes []int64 `json:"routes,omitempty"`
}

// Spend is the use of one declared rate.
type Spend struct {
	// partition is the host or the keyed hash of the tenant. It is empty for the whole destination,
	// and * for every partition that is not listed. A route's rate has ROUTE#EACH#PARTITION, where
	// EACH is the keyed hash of a value, or * for all that are not listed.
	// +optional
	Partition string `json:"partition,omitempty"`
	// per is the rate's span, as in 24h. It is absent for a rate with every.
	// +optional
	Per string `json:"per,omitempty"`
	// every is set for a calendar budget. used then counts the window that ends at refilledAt.
	// +optional
	Every string `json:"every,omitempty"`
	// spread is true if calls are spread over that window.
	// +optional
	Spread bool `json:"spread,omitempty"`
	// tokens is true for a rate of tokens.
	// +optional
	Tokens bool `json:"tokens,omitempty"`
	// used is the number of requests or tokens spent in the span that ends at asOf. A rate with a
	// burst needs only refilledAt, and leaves it zero.
	Used int64 `json:"used"`
	// asOf is when used was counted.
	AsOf metav1.Time `json:"asOf"`
	// refilledAt is when the rate's burst is whole again if nothing more is spent.
	RefilledAt metav1.Time `json:"refilledAt"`
}
