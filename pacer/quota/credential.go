package quota

import (
	"net/http"
	"slices"
	"strings"
)

// An Authorization scheme has the same value on every call if it is one of tokenSchemes or ends in
// one of tokenSchemeSuffixes, in any letter case. Others, such as Digest and Azure's SharedKey,
// carry a signature, which would make each call an account of its own.
var (
	tokenSchemes        = []string{"Bearer", "Basic", "Bot", "Key", "GenieKey", "SSWS", "DPoP"}
	tokenSchemeSuffixes = []string{"Token", "ApiKey", "-Key"}
)

// A header holds a credential if its canonical name is one of keyHeaders or ends in one of
// keySuffixes, unless it has one of otherPurposes in it.
var (
	keyHeaders    = []string{"Api-Key", "Apikey", "Ocp-Apim-Subscription-Key", "X-Rapidapi-Key"}
	keySuffixes   = []string{"-Token", "-Api-Key", "-Apikey"}
	otherPurposes = []string{
		"Trace", "Tracing", "Correlation", "Request", "Csrf", "Xsrf", "Captcha", "Page", "Paging", "Pagination",
		"Continuation", "Cursor", "Next", "Sync", "Session", "Security", "Idempotency", "Lock", "Lease",
	}
)

// keyParameters are the usual names of a credential in a query, in lower case. An earlier one wins.
var keyParameters = []string{
	"access_token", "oauth_token", "auth_token", "api_token", "api_key", "apikey", "api-key", "access_key",
	"subscription-key", "hapikey", "app_key", "appid", "app_id", "key", "token", "client_id",
}

// credential returns what identifies the caller to the API, or "".
func credential(call *Outgoing) string {
	authorization := call.Header.Get("Authorization")
	if secret := inAuthorization(authorization); secret != "" {
		return secret
	}
	if secret := inKeyHeader(call.Header); secret != "" {
		return secret
	}
	if secret := inQuery(call.Query); secret != "" {
		return secret
	}
	if secret := inPath(call.Path); secret != "" {
		return secret
	}
	// A token with no scheme comes last, because beside another credential it may be a signature.
	if isPlainToken(authorization) {
		return authorization
	}
	return ""
}

func inAuthorization(field string) string {
	scheme, value, _ := strings.Cut(field, " ")
	switch {
	case strings.HasPrefix(scheme, "AWS4-"):
		return awsKeyID(value, "Credential=")
	case strings.EqualFold(scheme, "OAuth") && isPlainToken(value):
		return value
	case strings.EqualFold(scheme, "OAuth"):
		return quoted(value, "oauth_consumer_key=") + quoted(value, "oauth_token=")
	case isTokenScheme(scheme):
		return strings.TrimSpace(value)
	}
	return ""
}

// isPlainToken reports whether text is a token68 of RFC 9110, which has no parameters.
func isPlainToken(text string) bool {
	const characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~+/"
	unpadded := strings.TrimRight(text, "=")
	return unpadded != "" && strings.TrimLeft(unpadded, characters) == ""
}

func isTokenScheme(scheme string) bool {
	is := func(known string) bool { return strings.EqualFold(scheme, known) }
	endsIn := func(suffix string) bool { return strings.EqualFold(scheme[max(len(scheme)-len(suffix), 0):], suffix) }
	return slices.ContainsFunc(tokenSchemes, is) || slices.ContainsFunc(tokenSchemeSuffixes, endsIn)
}

// inKeyHeader takes the first key header by name, so that the choice does not depend on a map's order.
func inKeyHeader(header http.Header) string {
	var first, secret string
	for name, values := range header {
		if len(values) > 0 && values[0] != "" && isKeyHeader(name) && (first == "" || name < first) {
			first, secret = name, values[0]
		}
	}
	return secret
}

func isKeyHeader(name string) bool {
	if slices.Contains(keyHeaders, name) {
		return true
	}
	if !slices.ContainsFunc(keySuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
		return false
	}
	for word := range strings.SplitSeq(name, "-") {
		if slices.Contains(otherPurposes, word) {
			return false
		}
	}
	return true
}

func inQuery(query string) string {
	if id := awsKeyID(query, "X-Amz-Credential="); id != "" {
		return id
	}
	best, secret := len(keyParameters), ""
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		rank := slices.IndexFunc(keyParameters[:best], func(known string) bool { return strings.EqualFold(name, known) })
		if rank >= 0 && value != "" {
			best, secret = rank, value
		}
	}
	return secret
}

// inPath finds a Telegram bot's token, which is the first segment: /bot123:secret/method.
func inPath(path string) string {
	rest, isBot := strings.CutPrefix(path, "/bot")
	token, _, _ := strings.Cut(rest, "/")
	id, _, hasSecret := strings.Cut(strings.Replace(token, "%3A", ":", 1), ":")
	if !isBot || !hasSecret || id == "" || countDigits(id) != len(id) {
		return ""
	}
	return token
}

// awsKeyID returns the key id that starts a SigV4 credential scope, whose slashes may be escaped.
func awsKeyID(text, label string) string {
	_, scope, _ := strings.Cut(text, label)
	return scope[:max(0, strings.IndexAny(scope, "/%"))]
}

// quoted returns the text in quotes that follows a label.
func quoted(text, label string) string {
	_, rest, _ := strings.Cut(text, label+`"`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}
