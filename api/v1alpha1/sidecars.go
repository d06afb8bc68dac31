package v1alpha1

// MaxOutdatedWorkloads is how many workloads Sidecars names.
const MaxOutdatedWorkloads = 10

// Sidecars compares the sidecars of the selected pods with the one that the manager gives to new pods.
// A pod keeps its sidecar until it is replaced. Another version alone does not make it unpaced.
type Sidecars struct {
	// managerVersion is the version of the manager that wrote this status.
	ManagerVersion string `json:"managerVersion"`
	// version is the version of the sidecar that new pods get.
	Version string `json:"version"`
	// older counts the running pods whose sidecar is older than that.
	// +optional
	Older int32 `json:"older,omitempty"`
	// different counts those whose sidecar is another build that is not known to be older or newer,
	// as with development tags.
	// +optional
	Different int32 `json:"different,omitempty"`
	// newer counts those whose sidecar is newer, as after a rollback.
	// +optional
	Newer int32 `json:"newer,omitempty"`
	// workloads names the first ten workloads that have an older or a different sidecar.
	// +optional
	// +listType=atomic
	Workloads []string `json:"workloads,omitempty"`
	// message says what differs and what to do. It is absent if nothing differs.
	// +optional
	Message string `json:"message,omitempty"`
}
