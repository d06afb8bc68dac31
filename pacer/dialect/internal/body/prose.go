package body

import (
	"strings"
	"time"
	"unicode"

	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/value"
)

// maxVisible is how much of a page's text is read. A refusal says what it is at the top.
const maxVisible = 1 << 10

// visibleText gives the start of what a reader of a page would see.
func visibleText(page string) string {
	var text strings.Builder
	for page != "" && text.Len() < maxVisible {
		before, rest, _ := strings.Cut(page, "<")
		for word := range strings.FieldsSeq(before[:min(len(before), maxVisible)]) {
			text.WriteString(word + " ")
		}
		tag, after, _ := strings.Cut(rest, ">")
		page = after
		for _, hidden := range [...]string{"script", "style"} {
			if strings.HasPrefix(tag, hidden) {
				_, page, _ = strings.Cut(after, "</"+hidden+">")
			}
		}
	}
	return text.String()
}

// Words gives an error's codes and prose as lower-case words, each with a space on both sides:
// RateLimitExceeded and RATE_LIMIT_EXCEEDED both become " rate limit exceeded ".
func (e *Error) Words() string { return words(e.Codes, e.Message) }

// OwnWords is Words without what the prose quotes, which may be the user's own text.
func (e *Error) OwnWords() string { return words(e.Codes, withoutQuotes(e.Message)) }

func words(codes []string, message string) string {
	if len(codes) == 0 && message == "" {
		return ""
	}
	letters := []rune(" " + strings.Join(codes, " ") + " " + message + " ")
	spaced := make([]rune, 1, len(letters))
	spaced[0] = ' '
	endWord := func() {
		if spaced[len(spaced)-1] != ' ' {
			spaced = append(spaced, ' ')
		}
	}
	for i, letter := range letters {
		if !unicode.IsLetter(letter) && !unicode.IsDigit(letter) {
			endWord()
			continue
		}
		// A capital starts a word in rateLimit and in APIRate.
		if unicode.IsUpper(letter) && (unicode.IsLower(letters[i-1]) || unicode.IsLower(letters[i+1])) {
			endWord()
		}
		spaced = append(spaced, unicode.ToLower(letter))
	}
	return string(spaced)
}

// withoutQuotes drops each span in quotation marks. A mark inside a word is an apostrophe.
func withoutQuotes(message string) string {
	var kept strings.Builder
	for i := 0; i < len(message); i++ {
		mark := message[i]
		opens := strings.IndexByte("\"'`", mark) >= 0 && i > 0 && strings.IndexByte(" (=[:", message[i-1]) >= 0
		if opens {
			if length := strings.IndexByte(message[i+1:], mark); length >= 0 {
				i += length + 1
				continue
			}
		}
		kept.WriteByte(mark)
	}
	return kept.String()
}

var (
	// waitLeads are the words that come just before a wait in an error's prose.
	waitLeads = [...]string{
		"again in ", "again after ", "again at ", "again on ", "retry in ", "retry after ", "retry-after ", "retry after: ",
		"retry-after: ", "retry at ", "reset in ", "resets in ", "reset after ", "reset at ", "resets at ", "available in ", "wait for ",
		"wait ", "back in ", "back off for ", "replenished in ", "banned until ", "blocked until ", "limited until ", "access on ",
		"banned for ", "blocked for ", "limited for ",
	}
	hedges      = [...]string{"about ", "approximately ", "at least ", "another ", "~"}
	numberWords = map[string]float64{"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "five": 5, "ten": 10, "fifteen": 15, "thirty": 30}
)

// WaitInProse finds a wait such as "try again in 1m30s", "wait 2 minutes" or "banned until" a time.
func (e *Error) WaitInProse() (time.Duration, bool) {
	prose := strings.ToLower(e.Message)
	for _, lead := range waitLeads {
		_, rest, found := strings.Cut(prose, lead)
		if !found {
			continue
		}
		rest, _, _ = strings.Cut(rest, "\n")
		for _, hedge := range hedges {
			rest = strings.TrimPrefix(rest, hedge)
		}
		if wait, ok := e.leadingTime(rest); ok {
			return wait, true
		}
		if wait, ok := leadingSpan(rest); ok {
			return wait, true
		}
		// After "at", a clock would tell the time of day in an unknown zone.
		first, _, _ := strings.Cut(rest, " ")
		if wait, ok := value.Clock(strings.TrimSuffix(first, ".")); ok && strings.HasSuffix(lead, " in ") {
			return wait, true
		}
		// Only after the header's own name is a bare number sure to be seconds.
		number := strings.TrimRight(value.LeadingNumber(rest), ".")
		isBare := strings.Trim(rest[len(number):], ". ") == ""
		if seconds, ok := value.Number(number); ok && isBare && strings.HasPrefix(lead, "retry") {
			return value.Scale(seconds, time.Second), true
		}
	}
	return 0, false
}

// leadingTime reads the date or the epoch that text starts with.
func (e *Error) leadingTime(text string) (time.Duration, bool) {
	// The longest date is HTTP's, and the shortest time is an epoch of ten digits.
	const mostWords, shortestTime = 6, 10
	parts := strings.Fields(strings.ToUpper(strings.Replace(text, " at ", " ", 1)))
	for count := min(len(parts), mostWords); count > 0; count-- {
		candidate := strings.TrimRight(strings.Join(parts[:count], " "), ".,:;)")
		if len(candidate) < shortestTime {
			break
		}
		_, isNumber := value.Number(candidate)
		_, isDate := value.Date(candidate)
		if isNumber || isDate {
			wait, _, ok := value.Delay(e.now, candidate, time.Second)
			return wait, ok
		}
	}
	return 0, false
}

// leadingSpan reads the "9m38.5s", "1 hour and 5 minutes" or "ten minutes" that text starts with.
func leadingSpan(text string) (total time.Duration, found bool) {
	for {
		number := value.LeadingNumber(text)
		amount, ok := value.Number(number)
		if !ok {
			number = leadingLetters(text)
			amount, ok = numberWords[number]
		}
		text = strings.TrimPrefix(text[len(number):], " ")
		unit := leadingLetters(text)
		if !ok || value.Units[unit] == 0 {
			return total, found
		}
		total, found = min(total+value.Scale(amount, value.Units[unit]), value.Longest), true
		text = strings.TrimPrefix(strings.TrimLeft(text[len(unit):], ", "), "and ")
	}
}

func leadingLetters(text string) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, unicode.IsLetter))]
}
