package trust

import (
	"slices"
	"strings"
)

// Gap is a client in an app's image that is sure to refuse the pacer's certificate.
type Gap struct {
	// Domains cover the hosts that the client calls. With none, it may call any host.
	Domains []string `json:"domains,omitempty"`
	// Files close the gap once they are among the route's Files. For a Java there may be none.
	Files []string `json:"files,omitempty"`
	// Java is set if the client is a Java that cannot be given the CA.
	Java bool `json:"java,omitempty"`
}

// Covers reports whether the client may call a host.
func (g Gap) Covers(host string) bool {
	return len(g.Domains) == 0 || slices.ContainsFunc(g.Domains, func(domain string) bool {
		return host == domain || strings.HasSuffix(host, "."+domain)
	})
}

// knownClient reads its roots from a file that no variable of ours replaces.
type knownClient struct {
	domains []string
	// patterns are where that file may be.
	patterns []string
}

var (
	// gemHomes are where RubyGems, Bundler and the version managers install gems.
	gemHomes = []string{
		"$GEM_HOME", "$GEM_HOME/ruby/*", "$GEM_PATH", "$BUNDLE_PATH", "$BUNDLE_PATH/ruby/*",
		"$PATH/../lib/ruby/gems/*", "$PATH/../versions/*/lib/ruby/gems/*",
		"$HOME/.gem/ruby/*", "$HOME/.local/share/gem/ruby/*", "/var/lib/gems/*", "/usr/share/gems", "/usr/local/share/gems",
		"/usr/local/bundle", "/usr/local/bundle/ruby/*", "/layers/*/*/ruby/*",
	}
	// projectFolders are where an app's code usually is, with its vendor folder.
	projectFolders = []string{".", "..", "*", "/app", "/workspace", "/usr/src/*", "/var/www", "/var/www/*", "/srv/*", "/opt/*"}
)

func knownClients() []knownClient {
	inGems := func(file string) []string {
		homes := slices.Concat(gemHomes, under(projectFolders, "vendor/bundle/ruby/*"))
		return slices.Concat(under(homes, "gems/"+file), under(homes, "bundler/gems/"+file))
	}
	inComposer := func(file string) []string { return under(projectFolders, "vendor/"+file) }
	const braintreeFile = "lib/ssl/api_braintreegateway_com.ca.crt"
	return []knownClient{
		{[]string{"stripe.com"}, slices.Concat(
			inGems("stripe-*/lib/data/ca-certificates.crt"), inComposer("stripe/stripe-php/data/ca-certificates.crt"),
		)},
		{[]string{"braintreegateway.com", "braintree-api.com"}, slices.Concat(
			inGems("braintree-*/"+braintreeFile), inComposer("braintree/braintree_php/"+braintreeFile),
		)},
	}
}

func under(folders []string, file string) []string {
	var patterns []string
	for _, folder := range folders {
		patterns = append(patterns, folder+"/"+file)
	}
	return patterns
}

// findGaps looks for the clients that nothing gives the pacer's CA. extended lists the files that get it.
func (r Route) findGaps(j java, extended []string) []Gap {
	isExtended := func(file string) bool {
		return slices.ContainsFunc(extended, func(other string) bool { return sameFile(file, other) })
	}
	clients := knownClients()
	if !r.extends(AWSBundle) {
		clients = append(clients, knownClient{[]string{"amazonaws.com", "amazonaws.com.cn", "api.aws"}, []string{"$" + AWSBundle}})
	}

	var gaps []Gap
	for _, client := range clients {
		files := slices.DeleteFunc(find(client.patterns...), isExtended)
		if len(files) > 0 {
			gaps = append(gaps, Gap{Domains: client.domains, Files: files})
		}
	}
	if j.installed() && !j.takesOurStore(r) && !isExtended(j.store) {
		gap := Gap{Java: true}
		// A store that is named but missing may be one that a start script makes.
		found := j.storeSource == "" || sameFile(j.store, j.properties[storeProperty])
		if _, ok := extendStore(read(j.store), certificates{}, j.storePassword()); ok && found {
			gap.Files = []string{j.store}
		}
		gaps = append(gaps, gap)
	}
	return gaps
}
