package podinfo

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// recordVariable holds the record on the sidecar's container, where no one can edit it and any
// copy of the pod keeps it.
const recordVariable = "PACER_INJECTION"

// Record is what a pod's policies made of it. An edit that needs another record needs a restart.
type Record struct {
	// HostsFiles is set if the sidecar owns the apps' hosts files. Those of version 0.1 do not.
	HostsFiles bool `json:"hostsFiles,omitempty"`
	// HostsOnly is set if no policy asked for proxy variables.
	HostsOnly bool `json:"hostsOnly,omitempty"`
	// Bypass lists the entries of NO_PROXY, for the apps that are given one.
	Bypass []string `json:"bypass"`
}

// Variable returns the record as a variable for the sidecar's container.
func (r Record) Variable() corev1.EnvVar {
	text, _ := json.Marshal(r) // Strings and booleans always encode.
	return corev1.EnvVar{Name: recordVariable, Value: string(text)}
}

// ReadRecord returns the record of an injected pod. A missing or damaged one reads as empty.
func ReadRecord(pod *corev1.Pod) Record {
	var r Record
	_ = json.Unmarshal([]byte(Value(Sidecar(pod), recordVariable)), &r)
	return r
}

// isNote reports whether a variable of the sidecar is one that the webhook left for this package.
func isNote(variable corev1.EnvVar) bool {
	return variable.Name == recordVariable || variable.Name == VersionVariable
}
