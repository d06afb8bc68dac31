package dialect

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/advert"
	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/body"
	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/value"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// codeHeaders carry an error's code outside the body.
var codeHeaders = [...]string{"X-Amzn-Errortype", "X-Amzn-Query-Error", "X-Slack-Failure", "X-Mashery-Error-Code"}

// evidence is one answer, taken apart.
type evidence struct {
	Answer
	// now is the API's time.
	now     time.Time
	figures advert.Figures
	quotas  []Quota
	// content is the unpacked start of the body. It is empty if the body is of no interest.
	content string
	// failure is what the answer says went wrong. words and ownWords are as its methods give them.
	failure         body.Error
	words, ownWords string
}

func (r *Reader) gather(now time.Time, answer Answer, content string) *evidence {
	e := &evidence{Answer: answer, now: now, content: content, figures: r.headers.Scan(answer.Header)}
	if sent, ok := SentAt(answer.Header); ok {
		e.now = sent
	}
	switch {
	case e.isGRPC():
		e.failure = body.ReadGRPC(e.now, e.Header)
	case isError(e.Status):
		e.failure = body.ReadError(e.now, e.content)
	case e.Status == http.StatusOK:
		e.failure = body.ReadSuccess(e.now, e.content, isQuery(e.Path))
	}
	for _, name := range codeHeaders {
		if code := e.header(name); code != "" {
			e.failure.AddCode(value.Bare(code))
		}
	}
	e.words, e.ownWords = e.failure.Words(), e.failure.OwnWords()
	// A cache repeats the budget of whoever filled it.
	age, _ := value.Number(e.header("Age"))
	if age == 0 {
		advertised := advert.Answer{Now: e.now, Status: e.Status, Header: e.Header, Figures: e.figures}
		e.quotas = append(advertised.Quotas(), e.failure.Quotas...)
	}
	return e
}

// SentAt gives the time in an answer's Date, which a proxy may have repeated.
func SentAt(header http.Header) (time.Time, bool) {
	date := value.Header(header, "Date")
	if first, _, repeated := strings.Cut(date, "GMT,"); repeated {
		date = first + "GMT"
	}
	return value.Date(date)
}

func (e *evidence) header(name string) string { return value.Header(e.Header, name) }

func (e *evidence) isGRPC() bool { return e.header(grpcStatus) != "" }

func (e *evidence) anySpent() bool {
	return slices.ContainsFunc(e.quotas, func(q Quota) bool { return q.Spent() })
}

func (e *evidence) forbidsRetry() bool {
	if strings.EqualFold(e.header("Stripe-Should-Retry"), "false") || strings.EqualFold(e.header("X-Should-Retry"), "false") {
		return true
	}
	// gRPC takes a pushback that is negative or unreadable as "do not retry".
	pushback := e.header("Grpc-Retry-Pushback-Ms")
	_, readable := value.Number(pushback)
	return pushback != "" && !readable
}

// carriesData reports whether a success that counts as a failure may hold a result too. Results
// may follow the point where a peek ends, so only a body that was read whole is known to hold none.
func (e *evidence) carriesData(m meaning) bool {
	retried := m.verdict == permit.Throttled || m.verdict == permit.Unavailable
	if !retried || isError(e.Status) || e.isGRPC() {
		return false
	}
	switch {
	case e.header("Content-Length") == "0", e.Whole && len(e.Peek) == 0:
		return false
	case !e.Whole || e.content == "" || len(e.Peek) > MaxPeek:
		return true
	case m.isWholeBody:
		return false
	default:
		return body.CarriesData(e.content, m.errorPath)
	}
}
