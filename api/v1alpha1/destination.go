package v1alpha1

// Destination is an API, or a part of one, whose calls share a quota.
//
// +kubebuilder:validation:XValidation:rule="self.tls != 'Tunnel' || !has(self.paths)",message="paths cannot be seen through tls: Tunnel",fieldPath=".paths"
// +kubebuilder:validation:XValidation:rule="self.tls != 'Tunnel' || self.partition.by != 'Header'",message="headers cannot be seen through tls: Tunnel",fieldPath=".partition"
// +kubebuilder:validation:XValidation:rule="self.tls != 'Tunnel' || !has(self.rates) || self.rates.all(rate, !has(rate.tokens))",message="tokens cannot be counted through tls: Tunnel",fieldPath=".rates"
// +kubebuilder:validation:XValidation:rule="self.capture != 'HostAliases' || self.hosts.all(host, !host.startsWith('*') && (!host.startsWith('[') || host.startsWith('[::1]')))",message="a wildcard or an address needs capture: ProxyEnv, which routes all of the pod's HTTP and HTTPS through the sidecar, past any check that the app makes on the addresses it dials; exact host names do not",fieldPath=".hosts"
// +kubebuilder:validation:XValidation:rule="self.capture != 'HostAliases' || self.hosts.all(host, host.startsWith('127.') || !host.matches('^[0-9.:]+$'))",message="an address needs capture: ProxyEnv, which routes all of the pod's HTTP and HTTPS through the sidecar, past any check that the app makes on the addresses it dials; exact host names do not",fieldPath=".hosts"
// +kubebuilder:validation:XValidation:rule="self.tls != 'Tunnel' || !has(self.responses)",message="answers cannot be read through tls: Tunnel",fieldPath=".responses"
// +kubebuilder:validation:XValidation:rule="self.tls != 'Tunnel' || !has(self.headers)",message="answers cannot be read through tls: Tunnel",fieldPath=".headers"
// +kubebuilder:validation:XValidation:rule="self.tls != 'Tunnel' || !has(self.routes)",message="routes cannot be seen through tls: Tunnel",fieldPath=".routes"
// +kubebuilder:validation:XValidation:rule="self.tls != 'Tunnel' || self.partition.by != 'Query'",message="a query cannot be seen through tls: Tunnel",fieldPath=".partition"
// +kubebuilder:validation:XValidation:rule="!has(self.routes) || !has(self.rates) || self.routes.all(route, self.rates.all(rate, !has(rate.requests) || route.cost <= (has(rate.burst) ? rate.burst : rate.requests)))",message="a route's cost is above what one of the destination's rates ever allows at once (its burst, or else its requests), so the call could never go",fieldPath=".routes"
type Destination struct {
	// name identifies the destination in status and metrics. It is unique within the policy.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$')",message="must be letters and digits, with '-', '_' or '.' between them"
	Name string `json:"name"`

	// hosts are the API's host names, such as api.example.com or api.example.com:8443, in any letter case. A name
	// without a port means port 443. In a Job's pod, or with capture: ProxyEnv, it also means port 80. IP addresses
	// other than loopback, and the wildcards *.example.com and *, need capture: ProxyEnv. A wildcard without a port
	// covers every port. No wildcard matches a name inside the cluster, or a private or link-local address.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	Hosts []Host `json:"hosts"`

	// paths limit the destination to calls whose path starts with one of these prefixes. Whole segments are compared,
	// so /repos covers /repos/a but not /repository. A segment written as * or {name} matches any one segment. A call
	// to the host that matches no destination's paths is sent unpaced, and counted as unmatched.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Paths []Path `json:"paths,omitempty"`

	// rates are the most that the pods may send, such as {requests: 100, per: 1m}. A call must fit within all of them.
	// The pacer goes slower still if the API asks it to. With no rates, the pacer finds the limit from the API's
	// answers.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Rates []Rate `json:"rates,omitempty"`

	// maxConcurrent is the most calls that may be in flight at once. A call is in flight until the body of its answer
	// ends, or until no byte has moved for 10 minutes.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	MaxConcurrent int32 `json:"maxConcurrent,omitempty"`

	// routes give some calls, chosen by method and path, their own limits, cost or priority. A call belongs to the
	// first route that matches it. The destination's limits still apply to that call.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	Routes []Route `json:"routes,omitempty"`

	// scope says which pods share the quota. With Fleet, all the pods that the policy selects share it. With Pod, each
	// pod has a whole quota of its own. With Global, the pods of all clusters that use the same Valkey or Redis store
	// share it. For that, the policy's kind, namespace and name, and the destination's name, must be the same in each
	// cluster.
	// +optional
	// +kubebuilder:default=Fleet
	// +kubebuilder:validation:Enum=Fleet;Pod;Global
	Scope string `json:"scope,omitempty"`

	// partition can give each host, tenant or API key its own copy of the destination's limits.
	// +optional
	// +kubebuilder:default={}
	Partition Partition `json:"partition,omitzero"`

	// reserve is the largest part of each limit, in percent, that calls of a lower priority leave unused for calls of
	// a higher one. The default is 20.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=90
	Reserve *int32 `json:"reserve,omitempty"`

	// maxWait is the longest that the pacer may delay one call, counting both its time in the queue and its pauses
	// between retries. A call that cannot be sent in that time gets a 429 with Retry-After. Keep maxWait well below
	// the app's own timeout. With 0s, calls never queue.
	// +optional
	// +kubebuilder:default="20s"
	MaxWait Duration `json:"maxWait,omitempty"`

	// maxQueued is the most calls that may wait for this destination in one pod. Further calls get a 429 at once.
	// +optional
	// +kubebuilder:default=1000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MaxQueued int32 `json:"maxQueued,omitempty"`

	// maxCooldown is the longest wait that the pacer accepts from the API, as in Retry-After. If the API asks for
	// more, the pacer waits this long and then sends one call to test it.
	// +optional
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be longer than zero"
	MaxCooldown Duration `json:"maxCooldown,omitempty"`

	// retry says how often and how soon a throttled or failed call is sent again. Only calls that are safe to repeat
	// are retried.
	// +optional
	// +kubebuilder:default={}
	Retry Retry `json:"retry,omitzero"`

	// responses are your own rules for recognising this API's refusals and errors. They are tried in order, before the
	// built-in rules, and the first that matches an answer decides what it means.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Responses []ResponseRule `json:"responses,omitempty"`

	// headers names the headers in which this API asks for a wait or says how much quota is left. The usual names are
	// recognised without it.
	// +optional
	Headers ResponseHeaders `json:"headers,omitzero"`

	// tls is Inspect or Tunnel. With Inspect, the sidecar decrypts calls to these hosts, so it can pace each call and
	// read its answer. With Tunnel, it decrypts nothing, and counts each new connection as one call.
	// +optional
	// +kubebuilder:default=Inspect
	// +kubebuilder:validation:Enum=Inspect;Tunnel
	TLS string `json:"tls,omitempty"`

	// capture says how calls reach the sidecar. With HostAliases, only the names in hosts resolve to the sidecar, and
	// other traffic is untouched. With ProxyEnv, proxy variables send all of the pod's HTTP and HTTPS through the
	// sidecar. Wildcards and IP addresses need ProxyEnv. After a change to ProxyEnv, restart the pods.
	// +optional
	// +kubebuilder:default=HostAliases
	// +kubebuilder:validation:Enum=ProxyEnv;HostAliases
	Capture string `json:"capture,omitempty"`
}

// Host is a host name, address or wildcard, with an optional port.
//
// +kubebuilder:validation:MaxLength=260
// +kubebuilder:validation:Pattern=`^(\*|(\*\.)?[a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9_])?(\.[a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9_])?)*\.?|\[[0-9a-fA-F.]*:[0-9a-fA-F:.]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$`
// +kubebuilder:validation:XValidation:rule="!self.contains('/')",message="must be a host such as api.example.com or api.example.com:8443, not a URL; put any path under paths"
type Host string

// Path is a prefix of a URL's path.
//
// +kubebuilder:validation:MaxLength=256
// +kubebuilder:validation:XValidation:rule="self.matches('^(/([^/?#*{} ]*|[*]|[{][^/?#*{} ]+[}]))+$')",message="must be a prefix such as /v1/search or /repos/{owner}/*/issues, with no query or space; * and {name} each stand for a whole segment"
type Path string

// Duration is a length of time such as 500ms, 30s, 1m or 24h.
//
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$') && duration(self) <= duration('8784h')",message="must be a duration of at most a year, in ms, s, m or h: write 1m for a minute and 24h for a day"
type Duration string

// Partition says how a destination's calls are divided into groups that each have their own quota.
//
// +kubebuilder:validation:XValidation:rule="(has(self.by) && self.by == 'Header') == has(self.header)",message="header is needed with by: Header, and only then",fieldPath=".header"
// +kubebuilder:validation:XValidation:rule="(has(self.by) && self.by == 'Query') == has(self.query)",message="query is needed with by: Query, and only then",fieldPath=".query"
type Partition struct {
	// by chooses the groups. With Auto, all calls share the declared limits, but the waits and limits that come from
	// the API are kept separately for each host and credential. With None, all calls share those too. With Host,
	// Header or Query, each host, header value or query value gets its own copy of all limits.
	// +optional
	// +kubebuilder:default=Auto
	// +kubebuilder:validation:Enum=Auto;None;Host;Header;Query
	By string `json:"by,omitempty"`

	// header is the request header whose value chooses the group, for by: Header. Calls without it share one group.
	// The manager sees only a keyed hash of the value.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-_.a-zA-Z0-9]+$')",message="must be a header name such as X-Tenant"
	Header string `json:"header,omitempty"`

	// query is the query parameter whose value chooses the group, for by: Query. Calls without it share one group. The
	// manager sees only a keyed hash of the value.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^[^&=?# ]+$')",message="must be the name of a query parameter, such as key"
	Query string `json:"query,omitempty"`
}

// Retry says how calls are sent again. A retry waits as long as the API asked. If the API did not say, the retry
// waits a random time, up to a limit that starts at base and doubles with each retry.
//
// +kubebuilder:validation:XValidation:rule="!has(self.base) || duration(self.base) <= duration(self.max)",message="retry.base must not be above retry.max",fieldPath=".base"
type Retry struct {
	// attempts is the most times that one call is sent, counting the first. 1 turns retries off.
	// +optional
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Attempts int32 `json:"attempts,omitempty"`

	// base is the longest random pause before the first retry. That limit doubles with each further retry.
	// +optional
	// +kubebuilder:default="1s"
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be longer than zero"
	Base Duration `json:"base,omitempty"`

	// max is the longest random pause before any retry. It does not shorten a wait that the API asked for.
	// +optional
	// +kubebuilder:default="60s"
	Max Duration `json:"max,omitempty"`

	// nonIdempotent says whether to retry a POST or PATCH that has no Idempotency-Key. With Never, the app gets the
	// API's refusal. With WhenThrottled, the call is sent again if the API refused it because of a rate limit. That
	// suits APIs where a POST only reads data.
	// +optional
	// +kubebuilder:default=Never
	// +kubebuilder:validation:Enum=Never;WhenThrottled
	NonIdempotent string `json:"nonIdempotent,omitempty"`
}
