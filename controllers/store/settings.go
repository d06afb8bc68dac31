// Package store connects the leader to the user's Valkey or Redis, through which clusters share the
// quotas with scope: Global. The decisions are in pacer/fleet/global; this package has the clock,
// the connection and the form of the records.
package store

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/valkey-io/valkey-go"
)

// The keys of the store's Secret, each of which is mounted as a file.
const (
	urlFile              = "url"
	hashKeyFile          = "hashKey"
	sentinelPasswordFile = "sentinelPassword"
	caFile               = "ca.crt"
	certificateFile      = "tls.crt"
	privateKeyFile       = "tls.key"
)

const shortestHashKey = 16

var validName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$`)

// Settings say which cluster this is, and how it reaches the store.
type Settings struct {
	cluster string
	dir     string
	hashKey string
}

// Load checks a cluster's name, and the folder that the store's Secret is mounted in.
func Load(cluster, dir string) (*Settings, error) {
	if !validName.MatchString(cluster) {
		return nil, fmt.Errorf("the cluster's name %q is not 1 to 63 lower-case letters, digits, dashes and dots", cluster)
	}
	s := &Settings{cluster: cluster, dir: dir}
	var err error
	s.hashKey, err = s.read(hashKeyFile)
	if err != nil {
		return nil, err
	}
	if len(s.hashKey) < shortestHashKey {
		return nil, fmt.Errorf("the store's Secret needs a %s of at least %d characters, the same in every cluster", hashKeyFile, shortestHashKey)
	}
	if _, err := s.clientOptions(); err != nil {
		return nil, err
	}
	return s, nil
}

// Derive returns a key for one purpose, which is the same in every cluster.
func (s *Settings) Derive(purpose string) string {
	return base64.RawURLEncoding.EncodeToString(s.derive("policy " + purpose))
}

func (s *Settings) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(s.hashKey))
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// read returns the value of one of the Secret's keys, which is empty if there is none.
func (s *Settings) read(name string) (string, error) {
	value, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the store's Secret: %w", err)
	}
	return strings.TrimSpace(string(value)), nil
}

// clientOptions reads the Secret afresh, so that a new password or certificate needs no restart.
func (s *Settings) clientOptions() (valkey.ClientOption, error) {
	address, err := s.read(urlFile)
	if err != nil {
		return valkey.ClientOption{}, err
	}
	options, valid := parseURL(address)
	if !valid {
		return options, fmt.Errorf("the store's Secret needs a %s such as rediss://:PASSWORD@HOST:6379, with special characters in the password percent-encoded", urlFile)
	}
	if options.TLSConfig != nil {
		if err := s.addCertificates(options.TLSConfig); err != nil {
			return options, err
		}
	}
	options.Dialer.Timeout, options.ConnWriteTimeout = exchangeTimeout, exchangeTimeout
	options.DisableCache, options.DisableRetry = true, true
	options.PipelineMultiplex = -1 // One connection to each server is plenty.
	options.Sentinel.Dialer, options.Sentinel.TLSConfig = options.Dialer, options.TLSConfig
	options.Sentinel.Password, err = s.read(sentinelPasswordFile)
	return options, err
}

// parseURL returns no error, since the parsers' errors repeat parts of the URL, which may be parts of its password.
func parseURL(address string) (options valkey.ClientOption, valid bool) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return options, false
	}
	// The client would take a last slash for the start of a database's number.
	parsed.Path = strings.TrimSuffix(parsed.Path, "/")
	options, err = valkey.ParseURL(parsed.String())
	return options, err == nil
}

func (s *Settings) addCertificates(config *tls.Config) error {
	authority, caErr := s.read(caFile)
	certificate, certificateErr := s.read(certificateFile)
	key, keyErr := s.read(privateKeyFile)
	if err := errors.Join(caErr, certificateErr, keyErr); err != nil {
		return err
	}
	if authority != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(authority)) {
			return fmt.Errorf("%s in the store's Secret holds no PEM certificate", caFile)
		}
	}
	if certificate == "" && key == "" {
		return nil
	}
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	if err != nil {
		return fmt.Errorf("read %s and %s in the store's Secret: %w", certificateFile, privateKeyFile, err)
	}
	config.Certificates = []tls.Certificate{pair}
	return nil
}
