package podinfo

import (
	"strings"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
)

// OldSidecar starts the message for a pod whose sidecar is too old for its policy.
const OldSidecar = "the pod's sidecar is from a release that ignores the policy's"

// FromSidecar reports whether an entry in status may rest on what a sidecar said. Any other rests on
// the pod object alone, so that a Diagnoser knows better whether it still holds.
func FromSidecar(entry v1alpha1.UnpacedPod) bool {
	switch entry.Reason {
	case v1alpha1.ReasonTLSRefused, v1alpha1.ReasonUnreachable, v1alpha1.ReasonNoCalls, v1alpha1.ReasonNotCaptured, v1alpha1.ReasonPortInUse:
		return true
	case v1alpha1.ReasonNeedsRestart:
		return strings.HasPrefix(entry.Message, OldSidecar)
	default:
		return false
	}
}

// CuredByRollout reports whether an entry in status needs nothing but what RestartCommand does.
func CuredByRollout(entry v1alpha1.UnpacedPod) bool {
	problem := Problem{Reason: entry.Reason, Message: entry.Message}
	return problem.CuredByRestart() && strings.Contains(entry.Message, rolloutRestart)
}
