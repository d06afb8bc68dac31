package v1alpha1

// Priority says which calls go first: High, Normal or Low.
//
// +kubebuilder:validation:Enum=High;Normal;Low
type Priority string

// PriorityRule gives some of a policy's pods a priority.
type PriorityRule struct {
	// priority is the priority of the selected pods' calls. A route that has a priority overrides it.
	// +required
	Priority Priority `json:"priority"`

	// podSelector picks pods by their labels. Without it, the rule applies to every pod of the policy.
	// +optional
	PodSelector *PodSelector `json:"podSelector,omitempty"`

	// namespaceSelector picks pods by the labels of their namespace. Only a ClusterRateLimitPolicy may set it. Without
	// it, the rule applies in every namespace of the policy.
	// +optional
	NamespaceSelector *PodSelector `json:"namespaceSelector,omitempty"`
}
