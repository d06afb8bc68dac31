// Package wire reads the few things on the wire that net/http does not.
package wire

import (
	"strings"
)

// OriginForm returns the path and query of a request target, byte for byte.
func OriginForm(target string) string {
	if target == "*" || strings.HasPrefix(target, "/") {
		return target
	}
	_, rest, _ := strings.Cut(target, "://")
	end := strings.IndexAny(rest, "/?")
	switch {
	case end < 0:
		return "/"
	case rest[end] == '?':
		return "/" + rest[end:]
	}
	return rest[end:]
}
