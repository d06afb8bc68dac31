package podinfo

import (
	"cmp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Route says how a container's calls reach the sidecar.
type Route struct {
	Container string
	// HostsFile is set if the sidecar owns its hosts file.
	HostsFile bool
	// Proxied is set if its proxy variables lead to the sidecar.
	Proxied bool
	// Bypass lists the entries of its NO_PROXY, as far as the pod's spec shows them.
	Bypass []string
}

// Routes returns the route of each of an injected pod's own containers, but for those of a mesh.
func Routes(pod *corev1.Pod) (routes []Route) {
	for _, app := range Apps(pod) {
		if slices.Contains(meshContainers, app.Name) {
			continue
		}
		address, served := ServedAt(Sidecar(pod), app.Name)
		routes = append(routes, Route{
			Container: app.Name,
			HostsFile: HasHostsFile(app),
			Proxied:   served && cmp.Or(Value(app, "HTTPS_PROXY"), Value(app, "https_proxy")) == "http://"+address,
			Bypass:    Words(Value(app, "NO_PROXY")),
		})
	}
	return routes
}

// ServedAt returns the address where the sidecar serves an app as its proxy.
func ServedAt(sidecar *corev1.Container, app string) (string, bool) {
	prefix := "--app=" + app + "="
	for _, arg := range sidecar.Args {
		if address, served := strings.CutPrefix(arg, prefix); served {
			return address, true
		}
	}
	return "", false
}

// HasHostsFile reports whether an app mounts the hosts file that the sidecar keeps for it.
func HasHostsFile(app *corev1.Container) bool {
	return slices.ContainsFunc(app.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == HostsVolume })
}

// InJob reports whether a Job runs the pod.
func InJob(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "Job" && owner.APIVersion == batchv1.SchemeGroupVersion.String()
}
