package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Image is the one that the managers inject.
const Image = "egress-pacer:harness"

// ReadyManager is the status of a manager's pod that is ready, as YAML.
const ReadyManager = `{phase: Running, conditions: [{type: Ready, status: "True"}], containerStatuses: [{name: manager, state: {running: {}}}]}`

// StandIns returns the YAML of the objects by which `kubectl pacer check` would know a fleet of one
// manager: its pod, which needs the status ReadyManager, and its Deployment, Service and endpoints.
func (f *Fleet) StandIns() (pod string, others []string, err error) {
	manifests, err := os.ReadFile(filepath.Join(f.workspace.root, "config", "manager", "manager.yaml"))
	if err != nil {
		return "", nil, err
	}
	args := slices.Clone(f.ManagerArgs)
	if f.ClusterPolicies {
		args = append(args, "--cluster-policies")
	}
	if !f.AllNamespaces {
		args = append(args, "--watch-namespaces="+strings.Join(f.namespaces(), ","))
	}
	rename := strings.NewReplacer(
		`namespace: "egress-pacer"`, "namespace: "+f.system(),
		"  name: egress-pacer\n", "  name: "+f.Name+"\n",
		"--name=egress-pacer", "--name="+f.Name,
		"--cluster-policies", strings.Join(args, "\n            - "),
		"--image=$(SIDECAR_IMAGE)", "--image="+Image,
		"replicas: 2", "replicas: 1")
	for manifest := range strings.SplitSeq(rename.Replace(string(manifests)), "\n---\n") {
		if strings.Contains(manifest, "\nkind: Deployment\n") || strings.Contains(manifest, "\nkind: Service\n") {
			others = append(others, manifest)
		}
	}
	endpoints := fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}],
  ports: [{name: webhook, port: 9443}, {name: stream, port: 9444}],
  metadata: {name: %[1]s, namespace: %[2]s, labels: {kubernetes.io/service-name: %[1]s}}}`, f.Name, f.system())
	pod = fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {nodeName: a, containers: [{name: manager, image: %q}]},
  metadata: {name: manager, namespace: %s, labels: {app.kubernetes.io/name: egress-pacer, app.kubernetes.io/instance: egress-pacer}}}`, Image, f.system())
	return pod, append(others, endpoints), nil
}
