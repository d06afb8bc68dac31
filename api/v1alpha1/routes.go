package v1alpha1

// The rules on each take a few paths at a time, as the API server bounds the cost of one rule.

// Route picks some of a destination's calls by method and path, and gives them limits in addition to the
// destination's. If the API tells one of these calls to wait, all calls on the route wait.
//
// +kubebuilder:validation:XValidation:rule="!has(self.each) || has(self.paths) && [0, 1, 2, 3, 4, 5, 6, 7].all(i, i >= size(self.paths) || self.paths[i].indexOf('{' + self.each + '}') >= 0)",message="each must name a segment that every one of the route's paths has, as each: id does for /channels/{id}",fieldPath=".each"
// +kubebuilder:validation:XValidation:rule="!has(self.each) || !has(self.paths) || [8, 9, 10, 11, 12, 13, 14, 15].all(i, i >= size(self.paths) || self.paths[i].indexOf('{' + self.each + '}') >= 0)",message="each must name a segment that every one of the route's paths has, as each: id does for /channels/{id}",fieldPath=".each"
type Route struct {
	// name identifies the route, and is unique within the destination. An edit keeps the count of what the route has
	// spent, as long as the name stays the same.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Name string `json:"name"`

	// methods limit the route to these HTTP methods, written in capitals. Without them, it matches every method.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=32
	// +kubebuilder:validation:items:Pattern=`^[A-Z][-A-Z]*$`
	Methods []string `json:"methods,omitempty"`

	// paths limit the route to calls whose path starts with one of these prefixes. Write each from the start of the
	// URL's path. Whole segments are compared, and a segment written as * or {name} matches any one segment. Without
	// paths, the route matches every path.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=160
	// +kubebuilder:validation:items:Pattern=`^(/([^/?#*{} ]*|\*|\{[-_a-zA-Z0-9]+\}))+$`
	Paths []string `json:"paths,omitempty"`

	// rates are the most that the pods may send on this route. Each call counts as one request here, whatever its
	// cost.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4
	Rates []Rate `json:"rates,omitempty"`

	// maxConcurrent is the most calls on this route that may be in flight at once.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	MaxConcurrent int32 `json:"maxConcurrent,omitempty"`

	// cost is the number of requests that each call counts as in the destination's rates. With 0, the call uses none
	// of them. It always counts as one call towards the destination's maxConcurrent.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000000
	Cost *int64 `json:"cost,omitempty"`

	// priority is the priority of the route's calls. It overrides the priority of the pod.
	// +optional
	Priority Priority `json:"priority,omitempty"`

	// each gives every value of one path segment its own copy of the route's limits. For example, each: id with the
	// path /channels/{id} limits each channel separately. The manager sees only a keyed hash of the value.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[-_a-zA-Z0-9]+$`
	Each string `json:"each,omitempty"`
}
