// Package certs is the certificate authority of one pod. Its key is made in the pod and trusted
// nowhere else, and it signs one short-lived certificate for each host that the pacer decrypts.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	certificateFile = "ca.crt"
	// keyFile holds the certificate too, so that one rename stores a matching pair.
	keyFile = "ca.key"

	authorityYears = 100
	leafLife       = 7 * 24 * time.Hour
	// renewBefore and backdate leave room for a clock that steps.
	renewBefore = 24 * time.Hour
	backdate    = 24 * time.Hour
	maxLeaves   = 1024
)

// Authority signs certificates for hosts. It is safe for concurrent use.
type Authority struct {
	root tls.Certificate
	// leafKey serves every leaf, and never leaves memory.
	leafKey *ecdsa.PrivateKey
	leaves  *lru.Cache[string, *tls.Certificate]
}

// Open reloads the authority kept in stateDir, or makes one, and writes its certificate to
// stateDir/ca.crt. Apps load their roots once, so a restarted sidecar must keep the same one.
func Open(stateDir string) (*Authority, error) {
	keyPath := filepath.Join(stateDir, keyFile)
	pair, err := os.ReadFile(keyPath)
	if errors.Is(err, fs.ErrNotExist) {
		pair, err = newRoot()
		if err == nil {
			err = writeAtomically(keyPath, pair, 0o600)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the pod's CA: %w", err)
	}
	authority := &Authority{}
	authority.root, err = tls.X509KeyPair(pair, pair)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged; delete it to make a new CA: %w", keyPath, err)
	}
	authority.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	authority.leaves, err = lru.New[string, *tls.Certificate](maxLeaves)
	if err != nil {
		return nil, err
	}
	if err := writeAtomically(filepath.Join(stateDir, certificateFile), authority.PEM(), 0o644); err != nil {
		return nil, fmt.Errorf("write the pod's CA certificate: %w", err)
	}
	return authority, nil
}

// PEM returns the authority's certificate.
func (a *Authority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Leaf.Raw})
}

// Leaf returns a certificate for exactly one host name or address. With more names on it, clients
// would send one host's calls over another's connection.
func (a *Authority) Leaf(host string) (*tls.Certificate, error) {
	now := time.Now()
	if kept, ok := a.leaves.Get(host); ok && now.After(kept.Leaf.NotBefore) && kept.Leaf.NotAfter.Sub(now) > renewBefore {
		return kept, nil
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"Egress Pacer"}},
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(leafLife),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if address := net.ParseIP(host); address != nil {
		template.IPAddresses = []net.IP{address}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.root.Leaf, a.leafKey.Public(), a.root.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("sign a certificate for %s: %w", host, err)
	}
	parsed, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, fmt.Errorf("sign a certificate for %s: %w", host, err)
	}
	leaf := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey, Leaf: parsed}
	a.leaves.Add(host, leaf)
	return leaf, nil
}

// newRoot returns a new authority's certificate and key as PEM.
func newRoot() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	template := &x509.Certificate{
		// OpenSSL looks issuers up by name, so each pod's differs.
		Subject:               pkix.Name{CommonName: "Egress Pacer pod CA " + rand.Text()[:8]},
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.AddDate(authorityYears, 0, 0),
		KeyUsage:              x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), nil
}

func writeAtomically(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
