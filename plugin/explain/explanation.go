package explain

import "github.com/egress-pacer/egress-pacer/api/v1alpha1"

// Reasons of problems and doubts, besides those of the PodsPaced condition.
const (
	reasonNoPolicy    = "NoPolicy"
	reasonNotSelected = "NotSelected"
	reasonNoHost      = "HostNotListed"
	reasonNoPath      = "PathNotListed"
	reasonPortRefused = "PortRefused"
	reasonTunnelled   = "Tunnelled"
	reasonNotInForce  = "NotInForce"
	reasonObserve     = "Observe"
	reasonBypassed    = "Bypassed"
	reasonNotRouted   = "NotRouted"
	reasonNotStarted  = "NotStarted"
)

// Explanation is the answer for one pod. Its JSON form is the output of `explain -o json`.
type Explanation struct {
	Namespace string `json:"namespace"`
	// Pod is empty in the answer for a workload's template.
	Pod string `json:"pod,omitempty"`
	// Workload is the pod's top owner, as in Deployment/web.
	Workload string `json:"workload"`
	// SidecarVersion is empty if the pod has no sidecar. SidecarOutdated is set if new pods get a later one.
	SidecarVersion  string `json:"sidecarVersion,omitempty"`
	SidecarOutdated bool   `json:"sidecarOutdated,omitempty"`
	// Host is that of the URL asked about, if any.
	Host string `json:"host,omitempty"`
	// Ending says what happened to a pod that has finished or failed.
	Ending string `json:"ending,omitempty"`
	// Paced is set if the pod has no problem and is not in doubt, and a call from its workload to one
	// of the destinations has been seen.
	Paced        bool          `json:"paced"`
	Destinations []Destination `json:"destinations,omitempty"`
	Problems     []Problem     `json:"problems,omitempty"`
	// Doubts say where there is no evidence that a pod which is set up right is paced.
	Doubts []Problem `json:"doubts,omitempty"`
	Notes  []string  `json:"notes,omitempty"`
}

// Destination is one that the pod's calls belong to.
type Destination struct {
	Policy string   `json:"policy"`
	Name   string   `json:"name"`
	Hosts  []string `json:"hosts"`
	Paths  []string `json:"paths,omitempty"`
	// Called is set if a call from the pod's workload to this destination has passed through a sidecar.
	Called bool           `json:"called"`
	State  v1alpha1.State `json:"state,omitempty"`
	Queued int64          `json:"queued,omitempty"`
	// RetryIn is what is left of a wait that the API ordered.
	RetryIn string `json:"retryIn,omitempty"`
	// Charges are set if the question is about a URL.
	Charges []Charge `json:"charges,omitempty"`
}

// Problem keeps the pod from being paced, or as a doubt, from being shown to be.
type Problem struct {
	Policy string `json:"policy,omitempty"`
	Reason string `json:"reason"`
	// Message gives the cause and the cure.
	Message string `json:"message"`
}

// isTemplate reports whether the answer is about a pod that has yet to be made.
func (e Explanation) isTemplate() bool { return e.Pod == "" }

func called(d Destination) bool    { return d.Called }
func notCalled(d Destination) bool { return !d.Called }
