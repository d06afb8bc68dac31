package v1alpha1

// PodSelector is a Kubernetes label selector for pods or namespaces, with limits on its size.
//
// +structType=atomic
type PodSelector struct {
	// matchLabels are the labels that a pod or namespace must have, each with the given value.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(key, !format.qualifiedName().validate(key).hasValue())",message="each key must be a label name, such as app or example.com/team"
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`

	// matchExpressions are further conditions on the labels. All of them must be met.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitempty"`
}

// LabelValue is the value of a label.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="self.matches('^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$')",message="must be a label value: letters, digits, '-', '_' and '.'"
type LabelValue string

// LabelRequirement is one condition on the labels of a pod or namespace.
//
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",message="In and NotIn need values; Exists and DoesNotExist take none",fieldPath=".values"
type LabelRequirement struct {
	// key is the label's name.
	// +required
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="!format.qualifiedName().validate(self).hasValue()",message="must be a label name, such as app or example.com/team"
	Key string `json:"key"`

	// operator says how the label is tested. In and NotIn compare it with values. Exists and DoesNotExist ask only
	// whether it is set.
	// +required
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator string `json:"operator"`

	// values are the label values for In and NotIn.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Values []LabelValue `json:"values,omitempty"`
}
