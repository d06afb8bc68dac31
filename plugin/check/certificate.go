package check

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// renewalOverdue is how near its end a certificate raises a warning. The managers renew it 90 days before.
const renewalOverdue = 60 * 24 * time.Hour

// checkCertificate verifies the managers' certificate as the API server does. They serve it straight
// from the Secret, and the injection check shows that the two really agree on a connection.
func (c *checker) checkCertificate(ctx context.Context, in *installation) Result {
	name := in.name + "-tls"
	secret, err := c.kube.CoreV1().Secrets(in.namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return result(Failed, "There is no Secret %s, so a manager that starts has no certificate.", name).cure(in.reapply())
	}
	if err != nil {
		return unreadable(err, "get the secret "+in.namespace+"/"+name)
	}
	const renew = "A running manager repairs this within seconds, unless a tool that syncs manifests undoes its write. " +
		"Have such a tool leave the Secret's data and the webhook's caBundle alone, and restart the managers:"
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		// The error may quote the Secret.
		return result(Failed, "The Secret %s holds no usable certificate and key.", name).cure(renew, in.restart())
	}
	end := pair.Leaf.NotAfter.UTC().Format(time.DateOnly)
	left := time.Until(pair.Leaf.NotAfter)
	switch {
	case left < 0:
		return result(Failed, "The certificate expired on %s.", end).cure(renew, in.restart())
	case in.webhookErr != nil:
		return unreadable(in.webhookErr, listWebhooks)
	case in.webhook == nil:
		return result(Unknown, "Could not check: there is no webhook whose CA bundle could be compared.")
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(in.webhook.ClientConfig.CABundle) {
		return result(Failed, "The webhook has no CA bundle, so the API server does not trust the managers.").cure(renew, in.restart())
	}
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: in.serviceHost()}); err != nil {
		return result(Failed, "The webhook's CA bundle does not vouch for the managers' certificate: %v.", err).cure(renew, in.restart())
	}
	if left < renewalOverdue {
		return result(Warning, "The certificate expires on %s, and should have been renewed by now.", end).cure(renew, in.restart())
	}
	return result(OK, "The webhook's CA bundle vouches for the managers' certificate, which is valid until %s.", end)
}
