package inject

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// routeApps sends each container that starts after the sidecar through it.
func (in *injection) routeApps() {
	spec := &in.pod.Spec
	// Placing a helper moves the init containers, so this works from copies.
	for _, app := range podinfo.Apps(in.pod.DeepCopy()) {
		position := initIndex(in.pod, app.Name)
		startsEarlier := position >= 0 && position < initIndex(in.pod, podinfo.SidecarName)
		if startsEarlier || !podinfo.Routed(in.pod, app.Name) {
			continue
		}
		route, variables := in.routeOf(app)

		// A helper runs as late as it can, to see the files that init containers write before it.
		if initIndex(in.pod, helperName(app.Name)) < 0 {
			if position < 0 {
				position = len(spec.InitContainers)
			}
			spec.InitContainers = slices.Insert(spec.InitContainers, position, in.helper(app, route))
		}
		describeRoute(in.container(helperName(app.Name)), route)
		mirror(in.container(helperName(app.Name)), app, variables)
		setVariables(in.container(app.Name), variables)
		mountTrust(in.container(app.Name), route)
		in.mountHostsFile(in.container(app.Name))
	}
}

func (in *injection) container(name string) *corev1.Container {
	if i := initIndex(in.pod, name); i >= 0 {
		return &in.pod.Spec.InitContainers[i]
	}
	containers := in.pod.Spec.Containers
	return &containers[slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })]
}

// setVariables overrides the variables that do not have these values yet.
func setVariables(app *corev1.Container, variables []corev1.EnvVar) {
	for _, variable := range variables {
		current := podinfo.Variable(app.Env, variable.Name)
		if current == nil || *current != variable {
			app.Env = append(app.Env, variable)
		}
	}
}

func mounts(container *corev1.Container, dir string) bool {
	return slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.MountPath == dir })
}

// withoutSkipped leaves out the variables that the pod's annotation switches off.
func (in *injection) withoutSkipped(variables []corev1.EnvVar) []corev1.EnvVar {
	return slices.DeleteFunc(variables, func(variable corev1.EnvVar) bool {
		return slices.Contains(in.settings.skippedEnv, strings.ToUpper(variable.Name))
	})
}
