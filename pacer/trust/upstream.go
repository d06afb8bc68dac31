package trust

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// Prepared reports whether Prepare has finished in dir.
func Prepared(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, rootsFile))
	return err == nil
}

// Roots returns what the apps prepared in these folders trusted before they had a pacer,
// or the public roots if none left word.
func Roots(dirs ...string) *x509.CertPool {
	pool, found := x509.NewCertPool(), false
	for _, dir := range dirs {
		found = pool.AppendCertsFromPEM(read(filepath.Join(dir, rootsFile))) || found
	}
	if !found {
		pool.AppendCertsFromPEM(publicRoots().pem())
	}
	return pool
}

// findings are what Prepare tells the pacer about an app, besides its roots.
type findings struct {
	Proxy httpproxy.Config `json:"proxy"`
	Ruby  bool             `json:"ruby,omitempty"`
	Gaps  []Gap            `json:"gaps,omitempty"`
}

func readFindings(dir string) findings {
	var found findings
	if err := json.Unmarshal(read(filepath.Join(dir, findingsFile)), &found); err != nil {
		slog.Warn("An app's own settings are unknown, so its calls leave directly", "folder", dir)
	}
	return found
}

// Proxy returns the choice of proxy, by URL, that the app prepared in dir made before it had a pacer.
func Proxy(dir string) func(*url.URL) (*url.URL, error) {
	settings := readFindings(dir).Proxy
	return settings.ProxyFunc()
}

// UsesRuby reports whether the app prepared in dir has Ruby on its PATH.
func UsesRuby(dir string) bool { return readFindings(dir).Ruby }

// Gaps returns the clients of the app prepared in dir that cannot be given the pacer's CA.
func Gaps(dir string) []Gap { return readFindings(dir).Gaps }

// proxySettings returns the proxies of this environment: those in variables, or else Java's.
func proxySettings(j java) httpproxy.Config {
	variable := func(name string) string {
		return strings.TrimSpace(cmp.Or(os.Getenv(strings.ToLower(name)), os.Getenv(name)))
	}
	settings := httpproxy.Config{
		HTTPProxy:  cmp.Or(variable("HTTP_PROXY"), variable("ALL_PROXY")),
		HTTPSProxy: cmp.Or(variable("HTTPS_PROXY"), variable("ALL_PROXY")),
		NoProxy:    variable("NO_PROXY"),
	}
	// Ruby sends HTTPS by the HTTP proxy, so its users may never have set the other.
	if onPath("ruby") {
		settings.HTTPSProxy = cmp.Or(settings.HTTPSProxy, settings.HTTPProxy)
	}
	if settings.HTTPProxy != "" || settings.HTTPSProxy != "" {
		return settings
	}
	return httpproxy.Config{
		HTTPProxy:  j.proxy("http", "80"),
		HTTPSProxy: j.proxy("https", "443"),
		NoProxy:    j.noProxy(),
	}
}

func (j java) proxy(scheme, defaultPort string) string {
	property := func(name string) string { return j.properties[scheme+".proxy"+name] }
	if property("Host") == "" {
		return ""
	}
	host := strings.Trim(property("Host"), "[]")
	proxy := url.URL{Scheme: "http", Host: net.JoinHostPort(host, cmp.Or(property("Port"), defaultPort))}
	if property("User") != "" {
		proxy.User = url.UserPassword(property("User"), property("Password"))
	}
	return proxy.String()
}

// noProxy rewrites http.nonProxyHosts as NO_PROXY, where a pattern such as 10.* is a network.
func (j java) noProxy() string {
	// endings complete a network of which one, two or three numbers are given.
	endings := [...]string{".0.0.0/8", ".0.0/16", ".0/24"}
	entries := strings.Split(j.properties["http.nonProxyHosts"], "|")
	for i, entry := range entries {
		network, open := strings.CutSuffix(entry, ".*")
		dots := strings.Count(network, ".")
		if open && dots < len(endings) {
			entries[i] = network + endings[dots]
		}
	}
	return strings.Join(entries, ",")
}
