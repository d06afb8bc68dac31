// Package body reads what the start of an answer's body says about a refusal.
//
// It looks only where APIs put errors. The rest of a body is the user's data, or an echo of the
// user's request, and may say anything.
package body

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/advert"
	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/value"
)

// Codes of our own, for what an answer shows by its shape. No API's code starts with a space.
const (
	// LongQuota is one of Google's quotas by the day or the month.
	LongQuota = " long quota"
	// ModelQuota is one of Google's quotas for each model.
	ModelQuota = " model quota"
	// ThrottledInBatch is a 429 among the answers of a batch.
	ThrottledInBatch = " batch 429"
	// Cloudflare leads the number of one of Cloudflare's errors.
	Cloudflare = " cloudflare "
)

// maxCodes is how many of an error's codes are kept.
const maxCodes = 64

// Error is what a body says went wrong. It is zero for a body that reports nothing.
type Error struct {
	// Codes are as written, less any namespace.
	Codes []string
	// Text is the error's messages, or the whole of a body that is not JSON, in lower case.
	Text string
	// Message is the error's prose as written, without markup.
	Message string
	// Wait is from a field that is meant for it, and counts if HasWait is set.
	Wait    time.Duration
	HasWait bool
	// Quotas are advertised in the body, with or without an error.
	Quotas []advert.Quota

	// now is the API's time.
	now time.Time
}

// ReadError reads the body of an answer whose status is an error.
func ReadError(now time.Time, content string) Error {
	e := Error{now: now}
	if !IsJSON(content) {
		e.readPage(content)
		return e
	}
	root := gjson.Parse(content)
	e.readErrors(root, 0)
	if root.Get("cloudflare_error").Bool() {
		e.Codes = append(e.Codes, Cloudflare+root.Get("error_code").String())
	}
	e.readCost(root.Get("extensions.cost"))
	e.readBatch(root.Get("responses"))
	e.Text = strings.ToLower(e.Message)
	return e
}

// IsJSON reports whether content starts like a JSON object or array.
func IsJSON(content string) bool {
	return strings.HasPrefix(content, "{") || strings.HasPrefix(content, "[")
}

// readPage reads plain text, AWS's and Salesforce's XML, and the pages of firewalls.
func (e *Error) readPage(content string) {
	e.Text = strings.ToLower(content)
	e.Message = visibleText(content)
	for _, tag := range [...]string{"<Code>", "<errorCode>", "<faultcode>sf:"} {
		if _, rest, ok := strings.Cut(content, tag); ok {
			code, _, _ := strings.Cut(rest, "<")
			e.AddCode(strings.TrimSpace(code))
		}
	}
	leads := []string{"error code: ", `cf-error-code">`}
	if strings.Contains(e.Text, "cloudflare") {
		leads = append(leads, "error ", "error</span> <span>", "errorcode: ")
	}
	text := strings.Join(strings.Fields(e.Text), " ")
	for _, lead := range leads {
		if _, rest, ok := strings.Cut(text, lead+"1"); ok {
			e.Codes = append(e.Codes, Cloudflare+"1"+strings.TrimRight(value.LeadingNumber(rest), "."))
		}
	}
}

// AddCode notes a code, less the namespace before # and the address after : that AWS and problem
// types add.
func (e *Error) AddCode(code string) {
	if !strings.HasPrefix(code, "http") {
		code, _, _ = strings.Cut(code, ":")
	}
	code = strings.TrimSpace(code[strings.LastIndexByte(code, '#')+1:])
	if code != "" && len(e.Codes) < maxCodes {
		e.Codes = append(e.Codes, code)
	}
}

func (e *Error) addMessage(message string) {
	room := value.MaxLength - len(e.Message)
	if room > 0 && message != "" {
		e.Message += message[:min(len(message), room)] + "\n"
	}
}

// addQuotaName notes what the name of one of Google's quotas says. Its messages and delays are no
// guide: a limit by the minute mentions billing, and one by the day may ask for a few seconds.
func (e *Error) addQuotaName(name string) {
	if value.ContainsAny(name, "PerDay", "PerMonth") {
		e.Codes = append(e.Codes, LongQuota)
	}
	if value.ContainsAny(name, "PerModel", "PerBaseModel", "per_model", "per_base_model") {
		e.Codes = append(e.Codes, ModelQuota)
	}
}

func (e *Error) addWait(text string, unit time.Duration) {
	if wait, _, ok := value.Delay(e.now, text, unit); ok {
		e.Wait, e.HasWait = max(e.Wait, wait), true
	}
}
