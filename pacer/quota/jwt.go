package quota

import (
	"encoding/json"
	"strings"

	"github.com/egress-pacer/egress-pacer/pacer/wire"
)

// perTokenClaims differ between two tokens that were issued to the same caller.
var perTokenClaims = []string{"iat", "nbf", "exp", "jti", "nonce"}

// jwtIdentity returns the claims of a JSON Web Token that say who calls, in a fixed order. Apps that
// sign a token for each call then still have one account. It returns "" for any other text.
func jwtIdentity(token string) string {
	payload := wire.JWTClaims(token)
	if payload == nil {
		return ""
	}
	var claims map[string]json.RawMessage
	if json.Unmarshal(payload, &claims) != nil {
		return ""
	}
	for _, name := range perTokenClaims {
		delete(claims, name)
	}
	if len(claims) == 0 {
		// Only the header, which names the signing key, is left to tell callers apart.
		header, _, _ := strings.Cut(token, ".")
		return header
	}
	identity, _ := json.Marshal(claims) // It was just read, so it can be written.
	return string(identity)
}
