package inject

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/egress-pacer/egress-pacer/controllers/podinfo"
)

// headroom returns what a range's maximum for whole pods leaves over for the sidecar's limit.
func headroom(pod *corev1.Pod, ranges []corev1.LimitRange, name corev1.ResourceName) (room resource.Quantity, capped bool) {
	most, capped := podMaximum(ranges, name)
	if !capped || sharesResources(pod) {
		return room, false
	}
	// afterAll is what the containers that keep running leave over, and afterInit what those among
	// the init containers do.
	room = most
	afterAll, afterInit := most, most
	for _, app := range podinfo.Apps(pod) {
		if podinfo.Routed(pod, app.Name) && name != corev1.ResourceEphemeralStorage {
			// This app's helper is as large as the sidecar, and runs beside it.
			room = smaller(room, half(name, afterInit))
		}
		besideApp := afterAll.DeepCopy()
		besideApp.Sub(app.Resources.Limits[name])
		room = smaller(room, besideApp)

		isInit := initIndex(pod, app.Name) >= 0
		keepsRunning := !isInit || app.RestartPolicy != nil
		if keepsRunning {
			afterAll = besideApp
		}
		if keepsRunning && isInit {
			afterInit = besideApp
		}
	}
	return room, true
}

// podMaximum returns the lowest of the ranges' maximums for whole pods.
func podMaximum(ranges []corev1.LimitRange, name corev1.ResourceName) (lowest resource.Quantity, capped bool) {
	for i := range ranges {
		for _, item := range ranges[i].Spec.Limits {
			most, stated := item.Max[name]
			if !stated || item.Type != corev1.LimitTypePod {
				continue
			}
			if !capped || most.Cmp(lowest) < 0 {
				lowest, capped = most, true
			}
		}
	}
	return lowest, capped
}

// fits reports whether the ranges for whole pods leave room for the smallest sidecar.
func fits(pod *corev1.Pod, ranges []corev1.LimitRange) bool {
	for name, least := range leastLimits {
		smallest := larger(least, boundsOf(ranges, name).least)
		if room, capped := headroom(pod, ranges, name); capped && room.Cmp(smallest) < 0 {
			return false
		}
	}
	return true
}

// underQuota reports whether a quota counts any of the names. It then refuses a container that leaves that figure out.
func underQuota(quotas []corev1.ResourceQuota, names ...corev1.ResourceName) bool {
	for i := range quotas {
		for _, name := range names {
			if _, counted := quotas[i].Spec.Hard[name]; counted {
				return true
			}
		}
	}
	return false
}

// bounds are what a namespace's limit ranges allow one container of one resource. Zero is unbounded.
type bounds struct {
	least, most resource.Quantity
	// ratio is the most that a limit may be, as a multiple of the request.
	ratio float64
	// needLimit is set where a missing limit would be refused or filled in.
	needLimit bool
}

func boundsOf(ranges []corev1.LimitRange, name corev1.ResourceName) bounds {
	var b bounds
	for i := range ranges {
		for _, item := range ranges[i].Spec.Limits {
			// A ratio for whole pods holds if each container keeps to it.
			if item.Type == corev1.LimitTypeContainer || item.Type == corev1.LimitTypePod {
				if ratio, ok := item.MaxLimitRequestRatio[name]; ok {
					b.lowerRatio(ratio.AsApproximateFloat64())
				}
			}
			if item.Type != corev1.LimitTypeContainer {
				continue
			}
			b.least = larger(b.least, item.Min[name])
			if most, ok := item.Max[name]; ok {
				b.lowerMaximum(most)
			}
			if _, ok := item.Default[name]; ok {
				b.needLimit = true
			}
		}
	}
	return b
}

func (b *bounds) lowerRatio(ratio float64) {
	b.needLimit = true
	if b.ratio == 0 || ratio < b.ratio {
		b.ratio = ratio
	}
}

func (b *bounds) lowerMaximum(most resource.Quantity) {
	b.needLimit = true
	if b.most.IsZero() || most.Cmp(b.most) < 0 {
		b.most = most
	}
}

func (b bounds) clamp(quantity resource.Quantity) resource.Quantity {
	if !b.most.IsZero() && quantity.Cmp(b.most) > 0 {
		return b.most
	}
	return larger(quantity, b.least)
}

// leastRequest returns the smallest request that may go with a limit.
func (b bounds) leastRequest(name corev1.ResourceName, limit resource.Quantity) resource.Quantity {
	if b.ratio == 0 {
		return resource.Quantity{}
	}
	if name == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(int64(math.Ceil(float64(limit.MilliValue())/b.ratio)), limit.Format)
	}
	// Bytes come whole.
	return *resource.NewQuantity(int64(math.Ceil(float64(limit.Value())/b.ratio)), limit.Format)
}

func larger(a, b resource.Quantity) resource.Quantity {
	if b.Cmp(a) > 0 {
		return b
	}
	return a
}

func smaller(a, b resource.Quantity) resource.Quantity {
	if b.Cmp(a) < 0 {
		return b
	}
	return a
}

// half rounds down to thousandths of a CPU, or to bytes.
func half(name corev1.ResourceName, whole resource.Quantity) resource.Quantity {
	if name == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(whole.MilliValue()/2, whole.Format)
	}
	return *resource.NewQuantity(whole.Value()/2, whole.Format)
}
