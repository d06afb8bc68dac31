package usage

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"

	"github.com/tidwall/gjson"
)

const dataField = "data:"

// serverEvents passes on the data of server-sent events, each event as a JSON value of its own.
type serverEvents struct {
	scanner *scanner
	// start holds the first bytes of the present line, which show whether it is data.
	start     [len(dataField)]byte
	startSize int
	// afterReturn is set after a carriage return, which may be half of a line's end.
	afterReturn bool
}

func (e *serverEvents) write(piece []byte) {
	for len(piece) > 0 {
		end := bytes.IndexAny(piece, "\r\n")
		if end < 0 {
			e.continueLine(piece)
			return
		}
		e.continueLine(piece[:end])
		if piece[end] == '\r' || !e.afterReturn {
			e.endLine()
		}
		e.afterReturn = piece[end] == '\r'
		piece = piece[end+1:]
	}
}

func (e *serverEvents) continueLine(text []byte) {
	if len(text) == 0 {
		return
	}
	e.afterReturn = false
	copied := copy(e.start[e.startSize:], text)
	e.startSize += copied
	if string(e.start[:e.startSize]) == dataField {
		e.scanner.write(text[copied:])
	}
}

func (e *serverEvents) endLine() {
	// An empty line ends the event.
	if e.startSize == 0 {
		e.scanner.restart()
	}
	e.startSize = 0
}

// A message of Amazon's event stream is a prelude, headers, a payload and a checksum. The prelude
// starts with the sizes of the whole and of the headers, in four bytes each.
const (
	preludeSize  = 12
	checksumSize = 4
	// maxMessage is the largest message that is read. Those that state usage take under 1 KiB.
	maxMessage = 16 << 10
)

// amazonEvents passes on the payloads of Bedrock's event stream, each as a JSON value of its own.
type amazonEvents struct {
	scanner *scanner
	// message is what has come of the present message.
	message []byte
	// skip is how many bytes are still to come of a message that is not read.
	skip int64
}

func (e *amazonEvents) write(piece []byte) {
	for len(piece) > 0 {
		skipped := min(e.skip, int64(len(piece)))
		e.skip -= skipped
		piece = piece[skipped:]

		taken := min(e.wanted()-int64(len(e.message)), int64(len(piece)))
		e.message = append(e.message, piece[:taken]...)
		piece = piece[taken:]

		size := e.wanted()
		switch {
		case size > maxMessage:
			e.skip = size - int64(len(e.message))
			e.message = e.message[:0]
		case size == int64(len(e.message)):
			e.readMessage()
			e.message = e.message[:0]
		}
	}
}

// wanted returns the size of the present message, or of its prelude until that has come.
func (e *amazonEvents) wanted() int64 {
	if len(e.message) < preludeSize {
		return preludeSize
	}
	return max(int64(binary.BigEndian.Uint32(e.message)), preludeSize)
}

func (e *amazonEvents) readMessage() {
	start := preludeSize + int64(binary.BigEndian.Uint32(e.message[4:]))
	end := int64(len(e.message)) - checksumSize
	if start > end {
		return
	}
	payload := e.message[start:end]
	// InvokeModel wraps the model's own event in base64. Converse does not.
	if wrapped := gjson.GetBytes(payload, "bytes"); wrapped.Exists() {
		// What does not decode holds no usage.
		payload, _ = base64.StdEncoding.DecodeString(wrapped.Str)
	}
	e.scanner.restart()
	e.scanner.write(payload)
}
