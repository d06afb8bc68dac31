package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterKind is the kind of a ClusterRateLimitPolicy.
const ClusterKind = "ClusterRateLimitPolicy"

// ClusterRateLimitPolicy is a RateLimitPolicy for the pods of several namespaces, which all share
// its quotas.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=clusterpacing
// +kubebuilder:printcolumn:name="Hosts",type=string,JSONPath=`.status.hosts`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Pods",type=string,JSONPath=`.status.pods`
// +kubebuilder:printcolumn:name="Rate",type=string,JSONPath=`.status.rate`
// +kubebuilder:printcolumn:name="429s",type=integer,JSONPath=`.status.throttled`
// +kubebuilder:printcolumn:name="Queued",type=integer,JSONPath=`.status.queued`
// +kubebuilder:printcolumn:name="Retry-At",type=string,JSONPath=`.status.retryAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterRateLimitPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec selects the pods, names the APIs that they call, and sets any limits.
	// +required
	Spec ClusterRateLimitPolicySpec `json:"spec"`

	// status shows whether the pods are paced, how fast they call each API, and which limits apply. The names of pods
	// and workloads start with their namespace, as in shop/Deployment/web.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status RateLimitPolicyStatus `json:"status,omitzero"`
}

// ClusterRateLimitPolicyList is a list of cluster policies.
//
// +kubebuilder:object:root=true
type ClusterRateLimitPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterRateLimitPolicy `json:"items"`
}

// ClusterRateLimitPolicySpec is a RateLimitPolicy's spec, with the namespaces that it applies in.
type ClusterRateLimitPolicySpec struct {
	// namespaceSelector picks the namespaces that the policy applies in, by their labels. {} picks every namespace
	// that the manager serves.
	// +required
	NamespaceSelector PodSelector `json:"namespaceSelector"`

	RateLimitPolicySpec `json:",inline"`
}

// AsPolicy returns the policy in the form in which code handles both kinds: a RateLimitPolicy that
// keeps ClusterKind as its kind and has no namespace. The two share their memory.
func (c *ClusterRateLimitPolicy) AsPolicy() RateLimitPolicy {
	return RateLimitPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: GroupVersion.String(), Kind: ClusterKind},
		ObjectMeta: c.ObjectMeta,
		Spec:       c.Spec.RateLimitPolicySpec,
		Status:     c.Status,
	}
}

// IsCluster reports whether the policy stands for a ClusterRateLimitPolicy.
func (p *RateLimitPolicy) IsCluster() bool { return p.Kind == ClusterKind }
