// Package dialect reads what an API's answer says about pacing, however the API words it.
//
// A Reader is compiled from rows of data: the user's rules first, then the built-in ones. Nothing
// here does I/O or reads a clock, and a value that cannot be read counts as absent, never as zero.
//
// To add a dialect, add a row to builtin.go for a code or a header, a phrase to phrases.go, or a word
// to internal/advert/name.go. Add the answer to kinds_test.go, beside a look-alike that must not match.
package dialect

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/advert"
	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/body"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// Answer is a response, and the path of the call behind it.
type Answer struct {
	// Path is without the query.
	Path   string
	Status int
	// Header has canonical names, and includes gRPC's trailers.
	Header http.Header
	// Peek is the start of the body as sent, so perhaps compressed and cut short.
	Peek []byte
	// Whole is set if Peek is all of the body.
	Whole bool
}

// Result is what an answer means.
type Result struct {
	permit.Reading
	// Rule counts from 1 to the user's rule that gave the verdict. It is zero for a built-in one.
	Rule int
	// Quotas are all that the answer advertises, in the API's own units. The Reading has only the
	// tightest of those that calls can be paced by.
	Quotas []Quota

	spelling advert.Spelling
}

type (
	// Quota is one limit that an answer advertises.
	Quota = advert.Quota
	// Unit is what a quota counts.
	Unit = advert.Unit
)

// Requests is the unit of a quota of calls.
const Requests = advert.Requests

// Reader reads the answers of one destination. It is safe for concurrent use.
type Reader struct {
	// userRules come before the built-in rules.
	userRules []rule
	headers   *advert.Parser
}

// NewReader compiles a destination's responses and headers. Both may be empty.
func NewReader(responses []config.Response, headers config.Headers) *Reader {
	reader := &Reader{headers: advert.NewParser(headers, successHeaders())}
	for i, response := range responses {
		reader.userRules = append(reader.userRules, compileRule(i+1, response))
	}
	return reader
}

// Read says what an answer means. Times count from the answer's Date, or from now if it has none.
func (r *Reader) Read(now time.Time, answer Answer) Result {
	plain := r.hasPlainHeader(answer)
	if plain && lacksObject(answer) {
		return plainSuccess()
	}
	content := ""
	if len(answer.Peek) > 0 {
		content, _ = contentOf(answer, r.Interest(answer))
	}
	if plain && (content == "" || !body.MayHoldError(content) && !isQuery(answer.Path)) {
		return plainSuccess()
	}
	e := r.gather(now, answer, content)
	m := r.meaningOf(e)
	result := Result{Rule: m.userRule, Reading: permit.Reading{
		Verdict:     m.verdict,
		Reason:      m.reason,
		Local:       m.local,
		Concurrency: m.concurrency,
		NoRetry:     m.hopeless || e.forbidsRetry() || e.carriesData(m),
	}}
	if m.verdict == permit.Blocked {
		return result
	}
	result.Wait, result.WaitIsReset = e.wait(m)
	result.Cost = e.figures.DeclaredCost()
	result.Bucket = e.bucket()
	result.Covers = e.coverage(m, result.Bucket)
	result.setBudgets(e.quotas)
	return result
}

// hasPlainHeader reports whether only its body could make an answer more than a success. That spares
// most answers the full reading.
func (r *Reader) hasPlainHeader(answer Answer) bool {
	return !isError(answer.Status) && r.userRules == nil && !r.headers.Notable(answer.Header)
}

// lacksObject reports whether a peek can be seen to hold no JSON object without being copied or unpacked.
func lacksObject(answer Answer) bool {
	return bytes.IndexByte(answer.Peek, '{') < 0 && answer.Header["Content-Encoding"] == nil && !isQuery(answer.Path)
}

func plainSuccess() Result {
	return Result{Reading: permit.Reading{Verdict: success.verdict, Reason: success.reason}}
}

// successHeaders lists the headers that can make a success mean something else.
func successHeaders() []string {
	names := slices.Clone(codeHeaders[:])
	for _, rule := range plainSuccessRules {
		names = append(names, rule.header)
	}
	return names
}

func (r *Result) setBudgets(quotas []Quota) {
	r.Quotas = slices.DeleteFunc(quotas, func(q Quota) bool { return !q.HasRemaining && q.Reset == 0 })
	tightest, requests := advert.Tightest(r.Quotas, advert.Requests)
	if tightest != nil {
		r.Requests, r.spelling = requests, tightest.Spelling
	}
	_, r.Tokens = advert.Tightest(r.Quotas, advert.Tokens)
	_, r.InputTokens = advert.Tightest(r.Quotas, advert.InputTokens)
	_, r.OutputTokens = advert.Tightest(r.Quotas, advert.OutputTokens)
}
