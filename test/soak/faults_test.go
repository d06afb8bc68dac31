//go:build e2e

package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/egress-pacer/egress-pacer/test/internal/cluster"
)

type kill struct {
	pod string
	at  time.Time
}

// disturb causes the faults in random order, a few seconds apart, in whole rounds until a time.
func (s *soak) disturb(faults []func(), until time.Time) {
	for done := false; !done; done = time.Now().After(until) {
		for _, index := range rand.Perm(len(faults)) {
			time.Sleep(time.Second + rand.N(4*time.Second))
			faults[index]()
		}
	}
}

func (s *soak) note(format string, args ...any) {
	s.t.Helper()
	s.t.Log(time.Now().Format(time.StampMilli), fmt.Sprintf(format, args...))
}

func (s *soak) scale() {
	replicas := 1 + rand.N(mostChurnPods)
	s.note("scaling the churn to %d pods", replicas)
	s.batch.Kubectl(s.t, "scale", "deployment/churn", fmt.Sprint("--replicas=", replicas))
	s.batch.AwaitRollout(s.t, "churn")
}

func (s *soak) killSidecar() {
	pods := s.batch.Pods(s.t)
	pod := &pods[rand.N(len(pods))]
	s.kill(s.batch, pod.Labels["app"], pod, "egress-pacer")
}

func (s *soak) killLeader() {
	s.kill(s.release.Managers(), s.release.Name, s.release.Leader(s.t), "manager")
}

// kill sends SIGKILL to a container and waits until it is back. The kubelet would back off from
// restarting it a second time, so a pod that has been through this before is replaced.
func (s *soak) kill(ns *cluster.Namespace, deployment string, pod *corev1.Pod, container string) {
	s.kills = append(s.kills, kill{pod.Name, s.cluster.Kill(s.t, pod, container)})
	s.note("killed %s in %s", container, pod.Name)
	if slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), restarted) {
		cluster.Must(s.t, s.cluster.Delete(s.t.Context(), pod))
	}
	time.Sleep(3 * time.Second)
	ns.AwaitRollout(s.t, deployment)
}

func restarted(status corev1.ContainerStatus) bool { return status.RestartCount > 0 }

func (s *soak) stopLeader() {
	leader := s.release.Leader(s.t)
	s.note("stopping the leader %s", leader.Name)
	cluster.Must(s.t, s.cluster.Delete(s.t.Context(), leader))
	s.release.Settle(s.t)
}

func (s *soak) stopManagers() {
	s.note("stopping all managers")
	s.release.Upgrade(s.t, cluster.Chart, "replicas=0")
	time.Sleep(rand.N(10 * time.Second))
	s.release.Upgrade(s.t, cluster.Chart)
}
