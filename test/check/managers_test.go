package check_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/egress-pacer/egress-pacer/plugin/check"
)

// testDeadManager has a pod that still looks ready, and a lease that still names it.
func (w *world) testDeadManager(t *testing.T) {
	if report := w.expect(t, "leader", check.Failed, "none leads"); notPassing(report) != "leader injection" {
		t.Error(report)
	}
}

// renewLease renews the lease from some time on, until the test ends.
func (w *world) renewLease(t *testing.T, now time.Time) {
	lease := w.get(t, "coordination.k8s.io/v1", "Lease", "shop")
	var renewing sync.WaitGroup
	t.Cleanup(renewing.Wait)
	renewing.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			now = now.Add(time.Millisecond)
			patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, now.UTC().Format(metav1.RFC3339Micro))
			_ = w.Client.Patch(t.Context(), lease, client.RawPatch(types.MergePatchType, patch)) // The check shows a failure.
		}
	})
}

func (w *world) testManagers(t *testing.T) {
	w.renewLease(t, time.Now())
	w.edit(t, w.deployment(t), set("/spec/replicas", "2"))
	w.expect(t, "managers", check.Warning, "1 of 2 managers are ready.")
	for status, words := range map[string]string{
		"image: gone, state: {waiting: {reason: ErrImagePull}}":         "cannot pull gone (ErrImagePull)",
		"restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}": "keeps exiting",
		"state: {waiting: {reason: ContainerCreating}}":                 "has not started",
		"state: {running: {}}":                                          "runs, but is not ready",
	} {
		w.setStatus(t, w.get(t, "v1", "Pod", "manager"), "{conditions: [], containerStatuses: [{name: manager, "+status+"}]}")
		w.expect(t, "managers", check.Failed, words)
	}
}

func (w *world) testNoManagers(t *testing.T) {
	w.setStatus(t, w.deployment(t), `{conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]}`)
	w.expect(t, "managers", check.Failed, "0 of 1 managers are ready. exceeded quota")
	w.edit(t, w.deployment(t), set("/spec/replicas", "0"))
	w.expect(t, "managers", check.Failed, "kubectl -n shop-system scale deployment/shop")
}

func (w *world) testCertificate(t *testing.T) {
	const (
		host   = "shop.shop-system.svc"
		day    = 24 * time.Hour
		bundle = "/webhooks/0/clientConfig/caBundle"
	)
	secret := func(t *testing.T, certificate, key string) {
		w.edit(t, w.get(t, "v1", "Secret", "shop-tls"), set("/data/tls.crt", certificate), set("/data/tls.key", key))
	}
	for _, c := range []struct {
		name, host string
		left       time.Duration
		trusted    bool
		outcome    check.Outcome
		words      string
	}{
		{"sound", host, 300 * day, true, check.OK, "valid until"},
		{"from another CA", host, 300 * day, false, check.Failed, "unknown authority"},
		{"for another name", "other.svc", 300 * day, true, check.Failed, "not " + host},
		{"not renewed", host, 10 * day, true, check.Warning, "should have been renewed"},
		{"expired", host, -day, true, check.Failed, "expired on"},
	} {
		t.Run(c.name, func(t *testing.T) {
			certificate, key := selfSigned(t, c.host, c.left)
			secret(t, certificate, key)
			if c.trusted {
				w.edit(t, w.webhook(t), set(bundle, certificate))
			}
			w.expect(t, "certificate", c.outcome, c.words)
		})
	}
	t.Run("no bundle", func(t *testing.T) {
		w.edit(t, w.webhook(t), "{op: remove, path: "+bundle+"}")
		w.expect(t, "certificate", check.Failed, "no CA bundle")
	})
	t.Run("key and certificate swapped", func(t *testing.T) {
		certificate, key := selfSigned(t, host, day)
		secret(t, key, certificate)
		w.expect(t, "certificate", check.Failed, "no usable certificate")
	})
	t.Run("no Secret", func(t *testing.T) {
		w.remove(t, w.get(t, "v1", "Secret", "shop-tls"))
		w.expect(t, "certificate", check.Failed, "There is no Secret shop-tls")
	})
}

// selfSigned returns a certificate and its key as a Secret's data has them.
func selfSigned(t *testing.T, host string, left time.Duration) (certificate, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{host}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().Add(left)}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	encode := func(kind string, der []byte) string {
		return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", certificateDER), encode("PRIVATE KEY", keyDER)
}
