package inject

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// The annotations that a pod's author may set.
const (
	skipEnvAnnotation       = podinfo.AnnotationPrefix + "skip-env"
	noProxyAnnotation       = podinfo.AnnotationPrefix + "no-proxy"
	firstPortAnnotation     = podinfo.AnnotationPrefix + "first-port"
	cpuRequestAnnotation    = podinfo.AnnotationPrefix + "cpu-request"
	cpuLimitAnnotation      = podinfo.AnnotationPrefix + "cpu-limit"
	memoryRequestAnnotation = podinfo.AnnotationPrefix + "memory-request"
	memoryLimitAnnotation   = podinfo.AnnotationPrefix + "memory-limit"
)

const (
	// defaultFirstPort starts a run that no service is known for, below the ranges of node ports
	// and outgoing connections.
	defaultFirstPort = 24780
	// A first port of the pod's choice needs no privilege, and leaves room for the ports after it.
	lowestFirstPort, highestFirstPort = 1024, 65000
)

var (
	minCPULimit    = resource.MustParse("10m")
	minMemoryLimit = resource.MustParse("32Mi")

	noProxyEntry = regexp.MustCompile(`^[-_.a-z0-9]+(/[0-9]{1,2})?$`)
	// plainQuantity has no exponent, for which parsing takes unbounded time.
	plainQuantity = regexp.MustCompile(`^[0-9.]{1,12}(m|k|[MG]|[KMG]i)?$`)
)

// settings are what a pod's annotations ask for.
type settings struct {
	forced bool
	// skippedEnv holds upper-case names.
	skippedEnv []string
	trustFiles []string
	noProxy    []string
	firstPort  int
	resources  corev1.ResourceRequirements
}

// readSettings reads a pod's annotations. What it cannot use, it leaves out with a warning.
func readSettings(pod *corev1.Pod) (s settings, warnings []string) {
	s.firstPort = defaultFirstPort
	s.resources = corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	for _, key := range slices.Sorted(maps.Keys(pod.Annotations)) {
		if !strings.HasPrefix(key, podinfo.AnnotationPrefix) || key == podinfo.WarningsAnnotation {
			continue
		}
		if err := s.set(pod, key, strings.TrimSpace(pod.Annotations[key])); err != nil {
			warnings = append(warnings, fmt.Sprintf("annotation %s: %v", key, err))
		}
	}
	return s, warnings
}

func (s *settings) set(pod *corev1.Pod, key, value string) (err error) {
	if len(value) > podinfo.MaxSettingLength {
		return fmt.Errorf("ignored, because it is longer than %d bytes", podinfo.MaxSettingLength)
	}
	switch key {
	case podinfo.InjectAnnotation:
		s.forced = strings.EqualFold(value, "true")
		if !s.forced && !podinfo.Declined(pod) {
			return ignored(value, `"true" or "false"`)
		}
	case podinfo.ExcludeAnnotation:
		// An unknown name stays on the list, because a later webhook may add that container.
		_, err = keep(podinfo.Excluded(pod), "a container of this pod", func(name string) bool {
			return slices.ContainsFunc(podinfo.Apps(pod), func(c *corev1.Container) bool { return c.Name == name })
		})
	case skipEnvAnnotation:
		s.skippedEnv, err = keep(podinfo.Words(strings.ToUpper(value)), "a variable that the webhook sets", func(name string) bool {
			return isRouteVariable(name) || slices.Contains(proxyVariables, name)
		})
	case podinfo.TrustFilesAnnotation:
		s.trustFiles, err = readTrustFiles(pod, podinfo.Words(value))
	case noProxyAnnotation:
		entries := podinfo.Words(strings.ReplaceAll(strings.ToLower(value), "*.", "."))
		s.noProxy, err = keep(entries, "a host, a .suffix or an IPv4 network", noProxyEntry.MatchString)
	case firstPortAnnotation:
		port, err := strconv.Atoi(value)
		if err != nil || port < lowestFirstPort || port > highestFirstPort {
			return ignored(value, fmt.Sprintf("a port from %d to %d", lowestFirstPort, highestFirstPort))
		}
		s.firstPort = port
	case cpuRequestAnnotation:
		return setQuantity(s.resources.Requests, corev1.ResourceCPU, value, resource.MustParse("1m"))
	case cpuLimitAnnotation:
		return setQuantity(s.resources.Limits, corev1.ResourceCPU, value, minCPULimit)
	case memoryRequestAnnotation:
		return setQuantity(s.resources.Requests, corev1.ResourceMemory, value, resource.MustParse("1Mi"))
	case memoryLimitAnnotation:
		return setQuantity(s.resources.Limits, corev1.ResourceMemory, value, minMemoryLimit)
	default:
		return errors.New("ignored, because there is no such setting")
	}
	return err
}

func setQuantity(list corev1.ResourceList, name corev1.ResourceName, value string, least resource.Quantity) error {
	if plainQuantity.MatchString(value) {
		if quantity, err := resource.ParseQuantity(value); err == nil && quantity.Cmp(least) >= 0 {
			list[name] = quantity
			return nil
		}
	}
	return ignored(value, fmt.Sprintf("a quantity of %s or more", &least))
}

// keep returns the valid entries, and an error that names one of the others.
func keep(entries []string, wanted string, valid func(string) bool) (kept []string, err error) {
	for _, entry := range entries {
		if valid(entry) {
			kept = append(kept, entry)
		} else {
			err = ignored(entry, wanted)
		}
	}
	return kept, err
}

func ignored(value, wanted string) error {
	return fmt.Errorf("ignored %.64q, which is not %s", value, wanted)
}
