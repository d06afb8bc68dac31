package retry

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/egress-pacer/egress-pacer/pacer/wire"
)

const (
	// maxSignedBody is the largest body that is searched for a signature. Calls that carry one there are small.
	maxSignedBody = 8 << 10
	// A timestamp that is further than maxSkew from now is data, and not the time of signing.
	maxSkew = 15 * time.Minute
	// A signature or token that lasts no longer than shortLife was made for one call.
	shortLife = 2 * time.Minute
	// longestLife stands for any longer lifetime.
	longestLife = 365 * 24 * time.Hour
	// Unix times in seconds lie between these, from 2001 to 5138. Larger ones are in smaller units.
	minEpoch, maxEpoch = 1e9, 1e11
)

// defaultWindows has the lifetime that an API's documentation gives a signed call that states
// none, by a header that only this API's calls have.
var defaultWindows = map[string]time.Duration{
	"X-Mbx-Apikey":          5 * time.Second,  // Binance
	"X-Bapi-Timestamp":      5 * time.Second,  // Bybit
	"Kc-Api-Timestamp":      5 * time.Second,  // KuCoin
	"Cb-Access-Timestamp":   30 * time.Second, // Coinbase
	"X-Cb-Access-Timestamp": 30 * time.Second, // Coinbase Prime
}

// proof is what a call says about its own signing, gathered from its headers, query and body.
// Times and spans are zero where the call does not give them.
type proof struct {
	now time.Time
	// nonce is set by anything that the API accepts only once, and signed by a signature.
	nonce, signed bool
	// The call is good for window after its timestamp, or else for defaultWindow.
	timestamp             time.Time
	window, defaultWindow time.Duration
	// A signed URL is good until expires, or for expiresIn after date.
	expires, date time.Time
	expiresIn     time.Duration
	// tokenExpires is the end of a JSON Web Token.
	tokenExpires time.Time
}

func readProof(now time.Time, r Request) proof {
	p := proof{now: now}
	for name, values := range r.Header {
		for _, value := range values {
			p.noteHeader(name, value)
		}
	}
	for name, value := range formFields(r.Query) {
		p.note(name, value)
	}
	if len(r.Body) == 0 || len(r.Body) > maxSignedBody {
		return p
	}
	body := strings.TrimSpace(string(r.Body))
	if strings.HasPrefix(body, "{") {
		for name, value := range jsonFields(body) {
			p.note(name, value)
		}
	} else if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		for name, value := range formFields(body) {
			p.note(name, value)
		}
	}
	return p
}

func (p *proof) noteHeader(name, value string) {
	switch name {
	case "Dpop":
		p.nonce = true
		p.noteToken(value)
	case "Authorization", "Signature", "Signature-Input", "X-Wsse":
		p.noteToken(value[strings.LastIndexByte(value, ' ')+1:])
		for name, value := range headerParameters(value) {
			p.note(name, value)
		}
	}
	p.defaultWindow = cmp.Or(p.defaultWindow, defaultWindows[name])
	p.note(name, value)
}

// note takes in one field. Vendors put prefixes of their own before the same few words.
func (p *proof) note(name, value string) {
	switch {
	case endsIn(name, "nonce"), name == "client_assertion":
		p.nonce = true
	case endsIn(name, "signature"), endsIn(name, "sign"), name == "sig", name == "hmac":
		p.signed = true
	case endsIn(name, "timestamp"), endsIn(name, "-ts"), name == "ts":
		at := parseTime(value)
		if at.Sub(p.now).Abs() < maxSkew {
			p.timestamp = at
		}
	case endsIn(name, "window"):
		if strings.Contains(strings.ToLower(name), "recv") {
			p.window = parseSpan(value, time.Millisecond)
		}
	case endsIn(name, "expires"), name == "se":
		p.expires = parseTime(value)
		p.expiresIn = parseSpan(value, time.Second)
	case endsIn(name, "-date"):
		p.date = parseTime(value)
	}
}

// noteToken takes in the claims of a credential, if it is a JSON Web Token.
func (p *proof) noteToken(token string) {
	payload := wire.JWTClaims(token)
	if payload == nil {
		return
	}
	claims := gjson.ParseBytes(payload)
	expires := parseTime(claims.Get("exp").Raw)
	issued := parseTime(cmp.Or(claims.Get("iat").Raw, claims.Get("nbf").Raw))
	madeForOneCall := !expires.IsZero() && expires.Sub(issued) <= shortLife
	if madeForOneCall || claims.Get("nonce").Exists() {
		p.nonce = true
	}
	p.tokenExpires = p.sooner(p.tokenExpires, expires)
}

func (p *proof) oneUse() bool {
	if p.nonce || p.signed && !p.timestamp.IsZero() {
		return true
	}
	end := p.signatureExpiry()
	return !end.IsZero() && end.Sub(p.now) <= shortLife
}

func (p *proof) expiry() time.Time { return p.sooner(p.signatureExpiry(), p.tokenExpires) }

func (p *proof) signatureExpiry() time.Time {
	if !p.signed {
		return time.Time{}
	}
	end := p.expires
	if end.IsZero() && !p.date.IsZero() && p.expiresIn > 0 {
		end = p.date.Add(p.expiresIn)
	}
	return p.sooner(end, p.windowEnd())
}

func (p *proof) windowEnd() time.Time {
	window := cmp.Or(p.window, p.defaultWindow)
	if window == 0 {
		return time.Time{}
	}
	// An app may sign by the API's clock and not ours. Then the window is counted from now.
	age := p.now.Sub(p.timestamp)
	if age < 0 || age >= window {
		age = 0
	}
	return p.now.Add(window - age)
}

// sooner returns the first of two times that is still to come, or zero. An end that has passed
// already says nothing: the API's clock differs, or the call fails however soon it is sent.
func (p *proof) sooner(a, b time.Time) time.Time {
	var soonest time.Time
	for _, end := range [...]time.Time{a, b} {
		if end.After(p.now) && (soonest.IsZero() || end.Before(soonest)) {
			soonest = end
		}
	}
	return soonest
}

// parseTime reads a Unix time in seconds or a smaller unit, or a time in ISO 8601. Anything else gives zero.
func parseTime(value string) time.Time {
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		for _, perSecond := range [...]float64{1, 1e3, 1e6, 1e9} {
			scaled := seconds / perSecond
			if scaled >= minEpoch && scaled < maxEpoch {
				return time.UnixMilli(int64(scaled * 1e3))
			}
		}
		return time.Time{}
	}
	value, _ = url.PathUnescape(value)
	for _, layout := range [...]string{time.RFC3339, "20060102T150405Z", "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, value); err == nil {
			return at
		}
	}
	return time.Time{}
}

// parseSpan reads a positive number of units. Anything else gives zero.
func parseSpan(value string, unit time.Duration) time.Duration {
	count, err := strconv.ParseFloat(value, 64)
	if err == nil && count > 0 {
		return time.Duration(min(count*float64(unit), float64(longestLife)))
	}
	return 0
}
