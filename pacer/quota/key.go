// Package quota works out from a request whose quota it spends, and how many tokens. Nothing that
// it returns holds a credential, a path or a part of a body, so all of it may leave the pod.
package quota

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/egress-pacer/egress-pacer/pacer/permit"

	"github.com/egress-pacer/egress-pacer/pacer/config"
)

// Outgoing is what is known of a call before it is sent. A tunnel has only a Host and Port.
type Outgoing struct {
	// Host is canonical.
	Host   string
	Port   int
	Method string
	// Path and Query are as sent.
	Path, Query string
	Header      http.Header
	// Size is the body's length, or -1 if not stated. Body is nil if it was not read ahead.
	Size int64
	Body []byte
}

// site is the host, with its port unless that is a usual one.
func (c *Outgoing) site() string {
	if config.IsUsualPort(c.Port) {
		return c.Host
	}
	return net.JoinHostPort(c.Host, strconv.Itoa(c.Port))
}

// hashBytes is how much of a hash is kept. Two of a million credentials will not share 96 bits.
const hashBytes = 12

// Meter derives keys under one hash key. It is safe for concurrent use.
type Meter struct{ hashers sync.Pool }

// hasher is one goroutine's keyed hash, with a buffer for its input.
type hasher struct {
	mac                  hash.Hash
	text                 []byte
	lastSecret, lastHash string
	lastRoute            []byte
	lastRouteHash        string
}

// NewMeter returns a meter whose hashes match those of any other with the same key.
func NewMeter(hashKey string) *Meter {
	meter := &Meter{}
	meter.hashers.New = func() any { return &hasher{mac: hmac.New(sha256.New, []byte(hashKey))} }
	return meter
}

// Measure returns the quotas that a call spends, and its estimated cost in LLM tokens.
func (m *Meter) Measure(target *config.Target, call *Outgoing) permit.Call {
	key := m.partitionKey(target.Partition, call)
	if call.Method != "" {
		m.addRoute(&key, target, call)
	}
	cost, model := estimate(call)
	if model != "" {
		key.Model = m.Conceal(model)
	}
	safe := call.Method == http.MethodGet || call.Method == http.MethodHead || call.Method == http.MethodOptions
	priority := priorityOf(target, key.PolicyRoute, call.Header)
	return permit.Call{Destination: target.ID, Key: key, Priority: priority, Safe: safe, Cost: cost}
}

// partitionKey returns a key with the call's partition and account.
func (m *Meter) partitionKey(partition config.Partition, call *Outgoing) permit.Key {
	switch {
	case partition.Query != "":
		return permit.Key{Partition: m.concealIfSet(queryValue(call.Query, partition.Query))}
	case partition.By == config.ByHeader:
		return permit.Key{Partition: m.concealIfSet(call.Header.Get(partition.Header))}
	case partition.By == config.ByHost:
		return permit.Key{Partition: call.site(), Account: call.site()}
	case partition.By == config.ByAuto:
		account := call.site()
		if secret := credential(call); secret != "" {
			account += "/" + m.concealCredential(secret)
		}
		return permit.Key{Account: account}
	}
	return permit.Key{}
}

// queryValue returns the first value of a parameter, unescaped.
func queryValue(query, name string) string {
	// A parameter that is malformed is left out, and the others still count.
	values, _ := url.ParseQuery(query)
	return values.Get(name)
}

// addRoute puts in a key the policy's route that takes the call, or else the route that its path suggests.
func (m *Meter) addRoute(key *permit.Key, target *config.Target, call *Outgoing) {
	route, each := target.MatchRoute(call.Method, call.Path)
	if route == nil {
		key.Route = m.concealRoute(call)
		return
	}
	key.PolicyRoute, key.Each = route.Name, m.concealIfSet(each)
}

func (m *Meter) concealIfSet(text string) string {
	if text == "" {
		return ""
	}
	return m.Conceal(text)
}

// concealCredential returns the hash of whom a credential stands for.
func (m *Meter) concealCredential(secret string) string {
	h := m.hashers.Get().(*hasher)
	defer m.hashers.Put(h)
	// Most apps send one credential again and again, and reading a JWT is slow.
	if secret != h.lastSecret {
		h.text = append(h.text[:0], cmp.Or(jwtIdentity(secret), secret)...)
		h.lastSecret, h.lastHash = secret, h.sum()
	}
	return h.lastHash
}

func (m *Meter) concealRoute(call *Outgoing) string {
	h := m.hashers.Get().(*hasher)
	defer m.hashers.Put(h)
	h.text = appendRoute(h.text[:0], call)
	// Calls mostly come in runs on one route.
	if !bytes.Equal(h.text, h.lastRoute) {
		h.lastRoute = append(h.lastRoute[:0], h.text...)
		h.lastRouteHash = h.sum()
	}
	return h.lastRouteHash
}

// Conceal returns the keyed hash that stands for a text outside the pod.
func (m *Meter) Conceal(text string) string {
	h := m.hashers.Get().(*hasher)
	defer m.hashers.Put(h)
	h.text = append(h.text[:0], text...)
	return h.sum()
}

// sum returns the hash of the hasher's text.
func (h *hasher) sum() string {
	h.mac.Reset()
	h.mac.Write(h.text)
	h.text = h.mac.Sum(h.text[:0])
	return base64.RawURLEncoding.EncodeToString(h.text[:hashBytes])
}
