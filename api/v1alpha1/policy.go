package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RateLimitPolicy paces the calls that selected pods make to outside APIs.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=pacing
// +kubebuilder:printcolumn:name="Hosts",type=string,JSONPath=`.status.hosts`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Pods",type=string,JSONPath=`.status.pods`
// +kubebuilder:printcolumn:name="Rate",type=string,JSONPath=`.status.rate`
// +kubebuilder:printcolumn:name="429s",type=integer,JSONPath=`.status.throttled`
// +kubebuilder:printcolumn:name="Queued",type=integer,JSONPath=`.status.queued`
// +kubebuilder:printcolumn:name="Retry-At",type=string,JSONPath=`.status.retryAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RateLimitPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec selects the pods, names the APIs that they call, and sets any limits.
	// +required
	// +kubebuilder:validation:XValidation:rule="!has(self.priorities) || self.priorities.all(rule, !has(rule.namespaceSelector))",message="a namespaceSelector needs a ClusterRateLimitPolicy; a RateLimitPolicy covers only its own namespace",fieldPath=".priorities"
	Spec RateLimitPolicySpec `json:"spec"`

	// status shows whether the pods are paced, how fast they call each API, and which limits apply.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status RateLimitPolicyStatus `json:"status,omitzero"`
}

// RateLimitPolicyList is a list of policies.
//
// +kubebuilder:object:root=true
type RateLimitPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RateLimitPolicy `json:"items"`
}

// RateLimitPolicySpec is the part of a policy that users write.
type RateLimitPolicySpec struct {
	// podSelector picks the pods whose calls are paced. {} picks every pod in the policy's namespace, or in the
	// namespaces that a cluster policy selects. A pod gets its sidecar when it is created, so restart the pods that
	// are already running.
	// +required
	PodSelector PodSelector `json:"podSelector"`

	// destinations are the APIs to pace. Each has a quota of its own. If several destinations match a call, the one
	// with the most specific host takes it, and then the one with the longest path. In a tie, a cluster policy wins
	// over a namespace's policy, and an older policy wins over a newer one.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:XValidation:rule="self.all(a, a.tls != 'Tunnel' || self.all(b, !has(b.paths) || [0, 1, 2].all(i, i >= size(a.hosts) || !(a.hosts[i] in b.hosts))))",message="one host has both tls: Tunnel and, in another destination, paths, which cannot be seen through a tunnel; remove one of the two"
	// +kubebuilder:validation:XValidation:rule="self.all(a, !has(a.paths) || self.all(b, b.tls != 'Tunnel' || [0, 1, 2].all(i, i >= size(a.hosts) || !(a.hosts[i] in b.hosts))))",message="one host has both tls: Tunnel and, in another destination, paths, which cannot be seen through a tunnel; remove one of the two"
	Destinations []Destination `json:"destinations"`

	// priorities decide which pods' calls go first when calls have to wait. A pod gets its priority from the first
	// rule that selects it. Pods that no rule selects are Normal.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	Priorities []PriorityRule `json:"priorities,omitempty"`

	// mode is Enforce or Observe. Enforce paces and retries calls. Observe only counts and reports them, so use it to
	// try a policy safely.
	// +optional
	// +kubebuilder:default=Enforce
	// +kubebuilder:validation:Enum=Enforce;Observe
	Mode string `json:"mode,omitempty"`
}
