package probe

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/egress-pacer/egress-pacer/pacer/dialect"
)

// maxDump is how much of a dump is read. Past the last header block, only a peek matters.
const maxDump = 1 << 20

var (
	// style is how curl makes header names bold on a terminal.
	style = regexp.MustCompile("\x1b\\[[0-9;]*m")
	// answerStart is a status line with a header after it.
	answerStart = regexp.MustCompile(`HTTP/[0-9.]+ [1-9][0-9]{2}\b[^\n]{0,64}\n[-\w]+:`)
)

// ReadDump reads what `curl -i` or `curl -D` saved. Of several answers, such as a proxy's, a
// redirect and the API's own, it takes the last.
//
// net/http cannot read these: curl writes "HTTP/2 429" as a status line, and undoes chunking and
// perhaps compression while leaving the headers that announce them.
func ReadDump(r io.Reader) (*Answer, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxDump))
	if err != nil {
		return nil, fmt.Errorf("read the saved answer: %w", err)
	}
	rest := asWritten(string(data))
	if statusOf(rest) == 0 {
		return nil, errors.New("the input does not start with a status line such as HTTP/1.1 429: save the answer with `curl -si`")
	}
	for {
		statusLine, block, _ := strings.Cut(rest, "\n")
		answer := &Answer{Status: statusOf(statusLine)}
		answer.Header, rest = readHeader(block)
		if next, found := answer.next(rest); found {
			rest = next
			continue
		}
		switch {
		case rest == "" && len(data) == maxDump:
			return nil, fmt.Errorf("the headers are longer than %d MiB", maxDump>>20)
		case answer.Status < http.StatusOK && answer.Status != http.StatusSwitchingProtocols,
			strings.Contains(strings.ToLower(statusLine), "connection established"):
			return nil, errors.New("the input ends before the API's own answer")
		}
		answer.setBody(rest)
		return answer, nil
	}
}

// asWritten undoes what pasting does to a dump. An indented header would read as the rest of the one before.
func asWritten(saved string) string {
	dump := strings.TrimLeft(saved, " \t\r\n")
	margin := saved[:len(saved)-len(dump)]
	margin = margin[strings.LastIndexAny(margin, "\r\n")+1:]
	if !strings.Contains(dump, "\n") {
		dump = strings.ReplaceAll(dump, "\r", "\n")
	}
	return strings.ReplaceAll(dump, "\n"+margin, "\n")
}

// statusOf gives the code of the status line that text starts with, or zero.
func statusOf(text string) int {
	const enough, lowest, highest = 64, 100, 999
	line, _, _ := strings.Cut(text[:min(len(text), enough)], "\n")
	words := strings.Fields(line)
	if len(words) < 2 || !strings.HasPrefix(strings.ToUpper(words[0]), "HTTP/") {
		return 0
	}
	if status, err := strconv.Atoi(words[1]); err == nil && status >= lowest && status <= highest {
		return status
	}
	return 0
}

func readHeader(text string) (header http.Header, rest string) {
	header = http.Header{}
	var last []string
	for text != "" {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		line = style.ReplaceAllString(line, "")
		name, value, named := strings.Cut(line, ":")
		switch {
		case strings.TrimSpace(line) == "":
			return header, text
		case last != nil && (line[0] == ' ' || line[0] == '\t'):
			folded := &last[len(last)-1]
			if len(*folded) < dialect.MaxPeek {
				*folded += " " + strings.TrimSpace(line)
			}
		case named:
			name = strings.TrimSpace(name)
			header.Add(name, strings.TrimSpace(value))
			last = header.Values(name)
		}
	}
	return header, ""
}

// next finds an answer that follows straight after this one's header block, or after its body.
func (a *Answer) next(rest string) (next string, found bool) {
	length, err := strconv.Atoi(a.Header.Get("Content-Length"))
	sized := err == nil
	if sized && length > 0 && length <= len(rest) {
		// A body is a body, even if it reads like a status line.
		next = strings.TrimLeft(rest[length:], "\r\n")
		if next == "" || statusOf(next) != 0 {
			return next, next != ""
		}
	}
	next = strings.TrimLeft(rest, "\r\n")
	if statusOf(next) != 0 {
		return next, true
	}
	// `curl --retry` writes each try straight after the last, and nothing marks the end of an unsized body.
	retried := a.Status == http.StatusRequestTimeout || a.Status == http.StatusTooManyRequests || a.Status >= http.StatusInternalServerError
	if retried && !sized {
		if at := answerStart.FindStringIndex(rest); at != nil {
			return rest[at[0]:], true
		}
	}
	return "", false
}

func (a *Answer) setBody(body string) {
	// curl prints trailers after the body, and gRPC keeps its status there.
	start := strings.Index(body, "grpc-")
	if start >= 0 && strings.HasPrefix(a.Header.Get("Content-Type"), "application/grpc") {
		trailers, _ := readHeader(body[start:])
		for name, values := range trailers {
			a.Header[name] = values
		}
		return
	}
	a.Peek = []byte(body[:min(len(body), dialect.MaxPeek)])
	a.Whole = len(body) <= dialect.MaxPeek
	if strings.HasPrefix(http.DetectContentType(a.Peek), "text/") {
		a.Header.Del("Content-Encoding") // curl --compressed has unpacked it.
	}
}
