package inject

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/trust"
)

// maxTrustFiles bounds the mounts that the trust-files annotation adds to each container.
const maxTrustFiles = 32

// trustRoute returns an app's route, as far as trust decides it.
func (in *injection) trustRoute(app *corev1.Container) trust.Route {
	route := trust.Route{Dir: trustDir, Files: in.settings.trustFiles, Skipped: in.settings.skippedEnv}
	route.JavaCommandLine = trust.JavaStoreOptions(slices.Concat(app.Command, app.Args))
	if alwaysSet(podinfo.Variable(app.Env, trust.JavaToolOptions)) {
		route.Declared = append(route.Declared, trust.JavaToolOptions)
	}
	// To the AWS SDKs, an empty value is none.
	bundle := podinfo.Variable(app.Env, trust.AWSBundle)
	if alwaysSet(bundle) && (bundle.Value != "" || bundle.ValueFrom != nil) {
		route.Declared = append(route.Declared, trust.AWSBundle)
	}
	return route
}

// trustVariables returns the variables that make an app follow its route.
func trustVariables(route trust.Route) []corev1.EnvVar {
	var variables []corev1.EnvVar
	for _, variable := range route.Variables() {
		variables = append(variables, corev1.EnvVar{Name: variable.Name, Value: variable.Value})
	}
	if slices.Contains(route.Declared, trust.JavaToolOptions) {
		// The last option wins. The app's proxy is handed over, but its truststore may be one that cannot be.
		options := append([]string{route.JavaStoreOption(), "$(" + trust.JavaToolOptions + ")"}, route.JavaProxyOptions()...)
		variables = append(variables, corev1.EnvVar{Name: trust.JavaToolOptions, Value: strings.Join(options, " ")})
	}
	return variables
}

// isRouteVariable reports whether some route sets a variable.
func isRouteVariable(name string) bool {
	widest := trust.Route{Proxy: loopback, Declared: []string{trust.JavaToolOptions, trust.AWSBundle}}
	return slices.ContainsFunc(trustVariables(widest), func(variable corev1.EnvVar) bool { return variable.Name == name })
}

// readTrustFiles returns the entries of the trust-files annotation over which a copy can be mounted.
func readTrustFiles(pod *corev1.Pod, entries []string) ([]string, error) {
	if len(entries) > maxTrustFiles {
		return nil, fmt.Errorf("ignored, because it lists more than %d files", maxTrustFiles)
	}
	files, pathErr := keep(entries, "the plain, absolute path of a file in the image", isImagePath)
	files, mountErr := keep(files, "free of a mount of the pod's own", func(file string) bool {
		return !slices.ContainsFunc(podinfo.Apps(pod), func(app *corev1.Container) bool {
			return slices.ContainsFunc(app.VolumeMounts, func(mount corev1.VolumeMount) bool {
				return path.Clean(mount.MountPath) == file && mount.Name != trustVolume
			})
		})
	})
	slices.Sort(files)
	return slices.Compact(files), cmp.Or(pathErr, mountErr)
}

func isImagePath(file string) bool {
	// The kubelet would expand a variable in the helper's argument, and a colon is invalid in a mount.
	if !path.IsAbs(file) || path.Clean(file) != file || file == "/" || strings.ContainsAny(file, "$:") {
		return false
	}
	reserved := []string{trustDir, toolsDir, hostsPath, "/proc", "/sys", "/dev"}
	return !slices.ContainsFunc(reserved, func(other string) bool {
		return strings.HasPrefix(file+"/", other+"/") || strings.HasPrefix(other, file+"/")
	})
}

// alwaysSet reports whether a variable is sure to have a value. A reference to any other stays literal.
func alwaysSet(variable *corev1.EnvVar) bool {
	if variable == nil || variable.ValueFrom == nil {
		return variable != nil
	}
	required := func(optional *bool) bool { return optional == nil || !*optional }
	configMap, secret := variable.ValueFrom.ConfigMapKeyRef, variable.ValueFrom.SecretKeyRef
	return configMap != nil && required(configMap.Optional) || secret != nil && required(secret.Optional)
}

// mountTrust gives an app the files that its variables name, and the copies of its listed CA files.
func mountTrust(app *corev1.Container, route trust.Route) {
	mount := func(at, source string) {
		if !mounts(app, at) {
			app.VolumeMounts = append(app.VolumeMounts, corev1.VolumeMount{Name: trustVolume, MountPath: at, SubPath: source, ReadOnly: true})
		}
	}
	mount(trustDir, app.Name)
	for _, file := range route.Files {
		mount(file, path.Join(app.Name, trust.CopyOf(file)))
	}
}

// describeRoute tells a helper the parts of its route that a later pass of the webhook may add to.
func describeRoute(helper *corev1.Container, route trust.Route) {
	add := func(flag string, values []string) {
		for _, value := range values {
			helper.Args = appendNew(helper.Args, option(flag, value))
		}
	}
	add("file", route.Files)
	add("java-option", route.JavaCommandLine)
	add("declared", route.Declared)
	add("skipped", route.Skipped)
}

// helper returns the init container that prepares an app's route from inside the app's image.
// It copies single fields, because most of a container's are invalid on an init container.
func (in *injection) helper(app *corev1.Container, route trust.Route) corev1.Container {
	return corev1.Container{
		Name:    helperName(app.Name),
		Command: []string{path.Join(toolsDir, program), "trust"},
		Args: []string{
			option("ca", path.Join(toolsDir, "ca.crt")),
			option("dir", route.Dir),
			option("proxy", route.Proxy),
			option("bypass", strings.Join(route.Bypass, ",")),
		},
		ImagePullPolicy: app.ImagePullPolicy,
		WorkingDir:      app.WorkingDir,
		SecurityContext: app.SecurityContext,
		Resources:       helperResources(in.resources),
		VolumeMounts: []corev1.VolumeMount{
			{Name: toolsVolume, MountPath: toolsDir, ReadOnly: true},
			{Name: trustVolume, MountPath: trustDir, SubPath: app.Name},
		},
	}
}

func helperName(app string) string {
	name := podinfo.HelperPrefix + app
	if len(name) <= validation.DNS1123LabelMaxLength {
		return name
	}
	return fmt.Sprintf("%.54s-%08x", name, crc32.ChecksumIEEE([]byte(app)))
}

// mirror gives a helper the view that its app would have without the injected variables.
func mirror(helper, app *corev1.Container, injected []corev1.EnvVar) {
	helper.Image = app.Image
	own := slices.DeleteFunc(slices.Clone(app.Env), func(variable corev1.EnvVar) bool { return slices.Contains(injected, variable) })
	helper.Env = appendMissing(helper.Env, own)
	helper.EnvFrom = appendMissing(helper.EnvFrom, app.EnvFrom)
	for _, mount := range app.VolumeMounts {
		if !mounts(helper, mount.MountPath) && mount.Name != hostsVolume && mount.Name != trustVolume {
			helper.VolumeMounts = append(helper.VolumeMounts, mount)
		}
	}
}

// appendMissing appends the entries that list lacked at the start.
func appendMissing[T corev1.EnvVar | corev1.EnvFromSource](list, entries []T) []T {
	had := list
	for _, entry := range entries {
		if !slices.ContainsFunc(had, func(other T) bool { return equality.Semantic.DeepEqual(entry, other) }) {
			list = append(list, entry)
		}
	}
	return list
}
