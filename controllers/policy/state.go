package policy

import (
	"fmt"
	"time"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	// stateLingers is how long a state outlasts its last sign, which keeps it from flickering.
	stateLingers = 5 * time.Second
	// refusalLingers is how long a block or a spent quota stands when no call tests it.
	refusalLingers = 15 * time.Minute
)

// states are ordered from best to worst.
var states = []v1alpha1.State{v1alpha1.Idle, v1alpha1.Flowing, v1alpha1.Pacing, v1alpha1.CoolingDown, v1alpha1.Exhausted, v1alpha1.Blocked}

// stands reports whether a refusal by the API still holds. It does until calls have succeeded for a while without another.
func stands(now time.Time, seen *observation, v permit.Verdict) bool {
	at := seen.Latest[v].At
	return !at.IsZero() && seen.Latest[permit.OK].At.Sub(at) < stateLingers &&
		(now.Sub(at) < refusalLingers || seen.Summary.Cooldown > 0)
}

// stateOf returns a destination's state, and the message that goes with it.
func stateOf(now time.Time, seen *observation) (v1alpha1.State, string) {
	spent := spentBudget(seen)
	switch {
	case stands(now, seen, permit.Blocked):
		return v1alpha1.Blocked, fmt.Sprintf(
			"Calls are blocked before they reach the API (%s). Pacing cannot help: ask the API's owner to let them through.", seen.Latest[permit.Blocked].Reason)
	case stands(now, seen, permit.Exhausted):
		return v1alpha1.Exhausted, fmt.Sprintf(
			"A billing or plan quota is spent (%s). Raise it or wait for it to reset; `kubectl pacer resume %s` ends a wait early.",
			seen.Latest[permit.Exhausted].Reason, seen.Target.Policy.Name)
	case coolingDown(seen):
		return v1alpha1.CoolingDown, advice(seen)
	case spent.SpentFor > permit.BackSoon:
		return v1alpha1.Exhausted, spentMessage(now, spent)
	case spent.SpentFor > 0 || seen.Summary.Queued > 0 || now.Sub(seen.QueuedAt) < stateLingers:
		return v1alpha1.Pacing, advice(seen)
	case seen.Summary.InFlight > 0 || now.Sub(lastCall(seen)) < stateLingers:
		return v1alpha1.Flowing, advice(seen)
	}
	return v1alpha1.Idle, advice(seen)
}

// advice warns of a setting that keeps a destination from working as it is written, or is empty.
func advice(seen *observation) string {
	pods := "pods that both select"
	if seen.Target.Policy.IsCluster() {
		pods += " in namespace " + seen.rivalsIn
	}
	switch {
	case seen.tunnel != nil && seen.tunnelled.TakesEveryPath() && seen.shadowedBy == nil:
		return fmt.Sprintf("Tunnelled: in %s, %s has tls: Tunnel on a host of %s, "+
			"so only new connections are paced there and answers go unread.", pods, seen.tunnel.ID, seen.tunnelled.ID)
	case seen.tunnel != nil && !seen.tunnelled.TakesEveryPath():
		return fmt.Sprintf("Tunnelled: in %s, %s has tls: Tunnel on a host of %s, "+
			"whose paths and limits therefore do not apply. Remove the tunnel or the paths.", pods, seen.tunnel.ID, seen.tunnelled.ID)
	case seen.shadowedBy != nil:
		return fmt.Sprintf("Shadowed: in %s, the destination %s takes calls to a host and path that this one names too.", pods, seen.shadowedBy.ID)
	case seen.Summary.UnsharedCredentials:
		return "Credentials are never reused, so nothing that the API says carries over between calls. If they spend one quota, set partition.by to None."
	}
	return zoneAdvice(seen.Target.Destination)
}
