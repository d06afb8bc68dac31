package inject

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/stream"
)

// The pod's added volumes, and where containers mount them.
const (
	// inputVolume has the config, the pod's labels and the token for the manager.
	inputVolume, inputDir = podinfo.InputVolume, "/egress-pacer-input"
	// stateVolume has the CA's key. Only the sidecar mounts it.
	stateVolume, stateDir = podinfo.StateVolume, "/egress-pacer-state"
	// toolsVolume has the program and the CA's certificate, for the helpers. It is on disk, because
	// in memory the program would count against the sidecar for life.
	toolsVolume, toolsDir = podinfo.ToolsVolume, "/egress-pacer-tools"
	// trustVolume has a folder for each app, which sees only its own.
	trustVolume, trustDir = podinfo.TrustVolume, "/egress-pacer"
	// hostsVolume has a hosts file for each app, which sees only its own.
	hostsVolume, hostsDir = podinfo.HostsVolume, "/egress-pacer-hosts"
)

const (
	program           = "/pacer"
	imageUser         = 65532
	loopback          = "127.0.0.1"
	managerCAVariable = "PACER_MANAGER_CA"
	// evictableAnnotation lists the volumes on disk that do not keep the autoscaler from draining a node.
	evictableAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
)

// addSidecar puts the sidecar first among the init containers, with all that it needs of the pod.
func (in *injection) addSidecar() {
	spec := &in.pod.Spec
	spec.InitContainers = slices.Insert(spec.InitContainers, 0, in.sidecarContainer())
	spec.Volumes = append(spec.Volumes, in.volumes()...)
	metav1.SetMetaDataLabel(&in.pod.ObjectMeta, podinfo.VersionLabel, in.options.Version)
	in.annotate(evictableAnnotation, strings.Join(append(podinfo.Words(in.pod.Annotations[evictableAnnotation]), toolsVolume), ","))
	// A projected token is invalid in a pod that names no account.
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, "default")
	for _, name := range in.options.PullSecrets {
		if secret := (corev1.LocalObjectReference{Name: name}); !slices.Contains(spec.ImagePullSecrets, secret) {
			spec.ImagePullSecrets = append(spec.ImagePullSecrets, secret)
		}
	}
}

func (in *injection) sidecarContainer() corev1.Container {
	admin := option("admin", fmt.Sprintf("%s:%d", loopback, in.freePort()))
	container := corev1.Container{
		Name:            podinfo.SidecarName,
		Image:           in.options.Image,
		ImagePullPolicy: in.options.PullPolicy,
		RestartPolicy:   new(corev1.ContainerRestartPolicyAlways),
		Command:         []string{program},
		Args: []string{
			option("config", path.Join(inputDir, config.MapKey)),
			option("labels-file", path.Join(inputDir, "labels")),
			option("token-file", path.Join(inputDir, "token")),
			option("manager", in.options.ManagerAddress),
			option("state-dir", path.Join(stateDir, "ca")),
			option("tools-dir", toolsDir),
			option("trust-dir", trustDir),
			option("hosts-dir", hostsDir),
			option("memory-limit", "$(PACER_MEMORY_LIMIT)"),
			admin,
		},
		Env: []corev1.EnvVar{
			{Name: "PACER_MEMORY_LIMIT", ValueFrom: &corev1.EnvVarSource{
				ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.memory"},
			}},
			// Go would otherwise spend memory on every core of the node.
			{Name: "GOMAXPROCS", Value: fmt.Sprint(max(2, in.resources.Requests.Cpu().Value()))},
			{Name: managerCAVariable, Value: in.options.ManagerCA()},
			in.record.Variable(),
			{Name: podinfo.VersionVariable, Value: in.options.Version},
		},
		// The hook holds the next container back as a startup probe would, but a second sooner.
		Lifecycle: &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{
			Exec: &corev1.ExecAction{Command: []string{program, "wait", admin}},
		}},
		Resources:       in.resources,
		SecurityContext: sidecarSecurity(in.pod),
		VolumeMounts: []corev1.VolumeMount{
			{Name: inputVolume, MountPath: inputDir, ReadOnly: true},
			{Name: stateVolume, MountPath: stateDir},
			{Name: toolsVolume, MountPath: toolsDir},
			{Name: trustVolume, MountPath: trustDir, ReadOnly: true},
			{Name: hostsVolume, MountPath: hostsDir},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	if in.options.LogCalls {
		container.Args = append(container.Args, "--log-calls")
	}
	return container
}

func (in *injection) volumes() []corev1.Volume {
	labels := corev1.DownwardAPIVolumeFile{Path: "labels", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels"}}
	input := &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
		{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: config.MapName},
			Items:                []corev1.KeyToPath{{Key: config.MapKey, Path: config.MapKey}},
			Optional:             new(true),
		}},
		{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{labels}}},
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Audience: stream.Audience, Path: "token"}},
	}}
	emptyDir := func(medium corev1.StorageMedium) corev1.VolumeSource {
		return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: medium}}
	}
	return []corev1.Volume{
		{Name: inputVolume, VolumeSource: corev1.VolumeSource{Projected: input}},
		{Name: stateVolume, VolumeSource: emptyDir(corev1.StorageMediumMemory)},
		{Name: toolsVolume, VolumeSource: emptyDir(corev1.StorageMediumDefault)},
		{Name: trustVolume, VolumeSource: emptyDir(corev1.StorageMediumMemory)},
		{Name: hostsVolume, VolumeSource: emptyDir(corev1.StorageMediumMemory)},
	}
}

// sidecarSecurity meets the restricted Pod Security Standard wherever the pod does. It names no user
// unless the pod's is root, because OpenShift assigns its own.
func sidecarSecurity(pod *corev1.Pod) *corev1.SecurityContext {
	security := &corev1.SecurityContext{
		RunAsNonRoot:             new(true),
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	// OpenShift's anyuid constraint refuses a pod with any seccomp profile.
	if setsSeccomp(pod) {
		security.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	}
	if shared := pod.Spec.SecurityContext; shared != nil && shared.RunAsUser != nil && *shared.RunAsUser == 0 {
		security.RunAsUser = new(int64(imageUser))
	}
	return security
}

func setsSeccomp(pod *corev1.Pod) bool {
	if shared := pod.Spec.SecurityContext; shared != nil && shared.SeccompProfile != nil {
		return true
	}
	return slices.ContainsFunc(podinfo.Apps(pod), func(app *corev1.Container) bool {
		return app.SecurityContext != nil && app.SecurityContext.SeccompProfile != nil
	})
}
