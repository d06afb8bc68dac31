// Package usage reads from an LLM API's answer how many tokens the call really took. It is shown a
// copy of the body as that passes, and keeps little or none of it.
//
// It knows the answers of OpenAI (chat, embeddings and Responses), Anthropic, Gemini and Bedrock,
// whole or streamed, and those of any API that copies them.
package usage

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Memory is the account that pays for unpacking compressed bodies.
type Memory interface {
	// ReserveBody reports whether there was room.
	ReserveBody(size int64) bool
	ReleaseBody(size int64)
}

// sink is one stage on the way from a body's bytes to its figures. It keeps no piece that it is given.
type sink interface {
	write(piece []byte)
}

// Reader follows one answer. It is not safe for concurrent use.
type Reader struct {
	scanner scanner
	first   sink
	// unpacker is the first stage of a compressed body, or nil.
	unpacker unpacker
}

// NewReader returns a reader for an answer with this header, or nil if such an answer holds no
// usage that can be read. The caller owes one Finish.
func NewReader(header http.Header, memory Memory) *Reader {
	r := &Reader{}
	mediaType, _, _ := strings.Cut(strings.ToLower(header.Get("Content-Type")), ";")
	mediaType = strings.TrimSpace(mediaType)
	switch {
	case mediaType == "text/event-stream":
		r.first = &serverEvents{scanner: &r.scanner}
	case mediaType == "application/vnd.amazon.eventstream":
		r.first = &amazonEvents{scanner: &r.scanner}
	case strings.HasSuffix(mediaType, "json"):
		r.first = &r.scanner
	default:
		return nil
	}
	encoding := strings.ToLower(header.Get("Content-Encoding"))
	if encoding != "" && encoding != "identity" {
		r.unpacker = newUnpacker(encoding, r.first, memory)
		if r.unpacker == nil {
			return nil
		}
		r.first = r.unpacker
	}
	for name, role := range headerRoles {
		if count, err := strconv.ParseInt(header.Get(name), 10, 64); err == nil {
			r.scanner.figures.note(role, count, final)
		}
	}
	return r
}

// Scan takes the next piece of the body.
func (r *Reader) Scan(piece []byte) { r.first.write(piece) }

// Finish returns the usage, if the answer stated it before it ended or was cut off.
func (r *Reader) Finish() (usage permit.Usage, stated bool) {
	if r.unpacker != nil {
		r.unpacker.finish()
	}
	return r.scanner.figures.usage()
}
