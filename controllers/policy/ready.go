package policy

import (
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/api/v1alpha1"
)

// describePublication sets the conditions that say whether a policy is in force.
func describePublication(status *v1alpha1.RateLimitPolicyStatus, failure error) {
	ready := metav1.Condition{
		Type: v1alpha1.ConditionReady, ObservedGeneration: status.ObservedGeneration,
		Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonInForce, Message: "The policy is in force.",
	}
	stalled, isStalled := errors.AsType[*stalledError](failure)
	if failure != nil {
		ready.Status = metav1.ConditionFalse
		ready.Reason = v1alpha1.ReasonPublishFailed
		ready.Message = failure.Error()
	}
	if _, noStore := errors.AsType[*noStoreError](failure); noStore {
		ready.Reason = v1alpha1.ReasonNoStore
	}
	if isStalled {
		ready.Reason = stalled.reason
	}
	meta.SetStatusCondition(&status.Conditions, ready)
	if !isStalled {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionStalled)
		return
	}
	condition := ready
	condition.Type = v1alpha1.ConditionStalled
	condition.Status = metav1.ConditionTrue
	meta.SetStatusCondition(&status.Conditions, condition)
}
