package wire

import (
	"encoding/base64"
	"strings"
)

// JWTClaims returns the JSON in the middle of a JSON Web Token, or nil for any other text. It checks no signature.
func JWTClaims(token string) []byte {
	const jsonObject = "eyJ" // This is how base64 spells `{"`.
	if !strings.HasPrefix(token, jsonObject) || strings.Count(token, ".") != 2 {
		return nil
	}
	encoded := strings.Split(token, ".")[1]
	claims, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil {
		return nil
	}
	return claims
}
