package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
	"github.com/egress-pacer/egress-pacer/controllers/hub"
	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// Versions are those of the manager, and of the sidecar that it gives to new pods.
type Versions struct{ Manager, Sidecar string }

// describeSidecars brings status.sidecars up to date, and counts the running sidecars of each age.
// restart is the command that restarts the policy's workloads.
func describeSidecars(status *v1alpha1.RateLimitPolicyStatus, versions Versions, pods []hub.Pod, restart string) map[podinfo.Age]int32 {
	counts := map[podinfo.Age]int32{}
	outdated := map[string]bool{}
	// Many pods share a version, and comparing two is slow.
	ages := map[string]podinfo.Age{}
	for _, pod := range pods {
		if !running(pod) || !podinfo.Injected(pod.Pod) {
			continue
		}
		version := podinfo.SidecarVersion(pod.Pod)
		if ages[version] == "" {
			ages[version] = podinfo.AgeOf(version, versions.Sidecar)
		}
		counts[ages[version]]++
		if ages[version].Outdated() {
			outdated[pod.Workload()] = true
		}
	}
	status.Sidecars = &v1alpha1.Sidecars{
		ManagerVersion: versions.Manager,
		Version:        versions.Sidecar,
		Older:          counts[podinfo.Older],
		Different:      counts[podinfo.Different],
		Newer:          counts[podinfo.Newer],
		Workloads:      firstOf(slices.Sorted(maps.Keys(outdated)), v1alpha1.MaxOutdatedWorkloads),
	}
	status.Sidecars.Message = sidecarsMessage(status.Sidecars, restart)
	return counts
}

func sidecarsMessage(sidecars *v1alpha1.Sidecars, restart string) string {
	var sentences []string
	release, _, _ := strings.Cut(sidecars.ManagerVersion, "+")
	if podinfo.AgeOf(sidecars.Version, release) == podinfo.Older {
		sentences = append(sentences, fmt.Sprintf("New pods get sidecar %s, which is older than the manager (%s), because its --image says so.",
			sidecars.Version, sidecars.ManagerVersion))
	}
	if sidecars.Newer > 0 {
		sentences = append(sentences, fmt.Sprintf("%s a sidecar that is newer than the manager's %s, as after a rollback.", podsHave(sidecars.Newer), sidecars.Version))
	}
	if sidecars.Older > 0 {
		sentences = append(sentences, fmt.Sprintf("%s a sidecar that is older than the manager's %s.", podsHave(sidecars.Older), sidecars.Version))
	}
	if sidecars.Different > 0 {
		sentences = append(sentences, fmt.Sprintf("%s another build of the sidecar than the manager's %s.", podsHave(sidecars.Different), sidecars.Version))
	}
	if len(sidecars.Workloads) > 0 {
		sentences = append(sentences, "To update: "+restart)
	}
	return strings.Join(sentences, " ")
}

func podsHave(count int32) string {
	if count == 1 {
		return "1 pod has"
	}
	return fmt.Sprintf("%d pods have", count)
}
