package fleet

import "github.com/egress-pacer/egress-pacer/pacer/config"

// ClusterWide is the namespace in the IDs of cluster policies.
const ClusterWide = ""

// PolicyID names a policy's object.
type PolicyID struct {
	Namespace string
	Name      string
}

// IDOf returns the ID of a policy in a namespace's config.
func IDOf(namespace string, policy *config.Policy) PolicyID {
	if policy.IsCluster() {
		namespace = ClusterWide
	}
	return PolicyID{Namespace: namespace, Name: policy.ObjectName()}
}

// String returns a name that tells the policy from every other, and is the same in every cluster.
func (p PolicyID) String() string { return p.Namespace + "/" + p.Name }

// Qualify returns the name of a pod or workload as the policy's status spells it. A cluster policy
// puts the namespace first.
func (p PolicyID) Qualify(namespace, name string) string {
	if p.Namespace == ClusterWide {
		return namespace + "/" + name
	}
	return name
}

// Quota returns the ID of the quota of one of the policy's destinations.
func (p PolicyID) Quota(destination string) QuotaID {
	return QuotaID{Policy: p, Destination: destination}
}

// QuotaID names one destination's quota in the whole cluster. The stream uses the shorter
// destination ID, since a sidecar sees only its own namespace's config.
type QuotaID struct {
	Policy      PolicyID
	Destination string
}

// WholeQuota is the share of one who has a quota to itself. Every share is a fraction of it.
const WholeQuota = 1.0

// Shared reports whether the leader grants the permits for a destination.
func Shared(target *config.Target) bool {
	return target.Scope == config.Fleet && !target.Policy.Observe
}

// DefaultShare is the share of a member that no leader has given one.
func DefaultShare(target *config.Target) float64 {
	return WholeQuota / float64(max(target.Policy.Pods, 1))
}
