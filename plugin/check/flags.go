package check

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// flags are a manager's command line: the values of each flag, in order. A bare flag is "true".
type flags map[string][]string

// managerFlags returns nil if the container is not a manager of this product.
func managerFlags(container *corev1.Container) flags {
	all := flags{}
	for i, arg := range container.Args {
		if !strings.HasPrefix(arg, "-") {
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch {
		case hasValue:
		case i+1 < len(container.Args) && !strings.HasPrefix(container.Args[i+1], "-"):
			value = container.Args[i+1]
		default:
			value = "true"
		}
		for _, variable := range container.Env {
			value = strings.ReplaceAll(value, "$("+variable.Name+")", podinfo.Value(container, variable.Name))
		}
		all[name] = append(all[name], value)
	}
	if container.Name != managerContainer || all["image"] == nil || all["namespace"] == nil {
		return nil
	}
	return all
}

// value returns a flag's last value, which is the one that counts.
func (f flags) value(name string) string {
	values := f[name]
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// list returns the items of a flag that adds to a list each time it is given.
func (f flags) list(name string) []string { return podinfo.Words(strings.Join(f[name], ",")) }
