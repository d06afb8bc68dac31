package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The kinds that a Reference may have.
const (
	KindPod         = "Pod"
	kindDeployment  = "Deployment"
	kindStatefulSet = "StatefulSet"
	kindDaemonSet   = "DaemonSet"
	kindReplicaSet  = "ReplicaSet"
	kindJob         = "Job"
	kindCronJob     = "CronJob"
)

// spellings has what kubectl would learn of each kind by discovery.
var spellings = []struct{ kind, short, group string }{
	{KindPod, "po", ""},
	{kindDeployment, "deploy", "apps"},
	{kindStatefulSet, "sts", "apps"},
	{kindDaemonSet, "ds", "apps"},
	{kindReplicaSet, "rs", "apps"},
	{kindJob, "job", "batch"},
	{kindCronJob, "cj", "batch"},
}

// Reference names a pod or a workload.
type Reference struct{ Kind, Name string }

// ParseReference reads a pod's name, or KIND/NAME as kubectl spells it: deploy/web, Deployment/web,
// deployments.apps/web or deployments.v1.apps/web.
func ParseReference(argument string) (Reference, error) {
	qualified, name, hasKind := strings.Cut(argument, "/")
	if !hasKind {
		return Reference{KindPod, argument}, nil
	}
	if name == "" || strings.Contains(name, "/") {
		// It may be a URL, which is not to be repeated.
		return Reference{}, errors.New("name one pod or workload first, as in web-0 or deploy/web")
	}
	resource, group, _ := strings.Cut(strings.ToLower(qualified), ".")
	for _, s := range spellings {
		singular := strings.ToLower(s.kind)
		if slices.Contains([]string{singular, singular + "s", s.short}, resource) && slices.Contains([]string{"", s.group, "v1." + s.group}, group) {
			return Reference{s.kind, name}, nil
		}
	}
	return Reference{}, fmt.Errorf("%q is not one of pod, deploy, sts, ds, rs, job and cronjob; "+
		"for another kind of workload name one of its pods, and give a namespace with -n", qualified)
}
