package inject

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// latestRevision is zero, which etcd reads as its latest revision. It has two digits because the
// API server keeps "0" to mean any revision, however old.
const latestRevision = "00"

// freshReader reads everything that was written before the read began, without waiting for the API
// server's own cache.
//
// A plain list is as fresh, but the API server answers it from that cache, once etcd has confirmed
// that the cache is complete. It asks etcd at most every 100 ms, so pods that are created one after
// another would each wait that long. A Get always goes to etcd.
type freshReader struct{ client.Reader }

// List asks for an exact revision that the API server's cache never holds, which sends it to etcd.
// Kubernetes does not promise to accept that revision, but it never answers an exact list from an
// older one. If it refuses, a plain list is only slower.
func (r freshReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	exact := &metav1.ListOptions{ResourceVersion: latestRevision, ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	fromEtcd := append(slices.Clip(options), &client.ListOptions{Raw: exact})
	if err := r.Reader.List(ctx, list, fromEtcd...); err == nil {
		return nil
	}
	return r.Reader.List(ctx, list, options...)
}
