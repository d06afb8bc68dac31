package advert

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/value"
)

const (
	// maxNameLength is above the name of any real budget header.
	maxNameLength = 128
	// maxFigures is how many figures of one answer are read.
	maxFigures = 96
	// usualFigures is how many most APIs send, if they send any.
	usualFigures = 6
	// maxRemembered is how many header names a Parser remembers before it starts afresh.
	maxRemembered = 1024
)

// Parser reads the headers of one API's answers. It is safe for concurrent use.
type Parser struct {
	// declared has the roles of the headers that the policy names, by canonical name.
	declared map[string]role
	// watched are further headers that make an answer Notable.
	watched []string
	// names saves taking the same names apart for each answer. It maps a string to a *name.
	names      sync.Map
	remembered atomic.Int32
}

// NewParser returns a parser that also knows the headers that a policy names.
func NewParser(headers config.Headers, watched []string) *Parser {
	parser := &Parser{declared: map[string]role{}, watched: watched}
	byRole := [roleCount]string{
		limitRole: headers.Limit, remainingRole: headers.Remaining, resetRole: headers.Reset,
		costRole: headers.Cost, waitRole: headers.Wait,
	}
	for r, header := range byRole {
		if header != "" {
			parser.declared[http.CanonicalHeaderKey(header)] = role(r)
		}
	}
	return parser
}

// figure is one value that an answer states, with what its name says.
type figure struct {
	name
	// header is empty for a figure that shares its header with others.
	header   string
	text     string
	declared bool
}

// Figures are the values in one answer's headers that may concern a quota.
type Figures []figure

// Notable reports whether any header may concern a quota, or is watched.
func (p *Parser) Notable(header http.Header) bool {
	for key := range header {
		if len(key) <= maxNameLength && p.nameOf(key).notable {
			return true
		}
	}
	return false
}

// Scan picks out the figures of an answer, in a repeatable order.
func (p *Parser) Scan(header http.Header) Figures {
	var figures Figures
	for key, lines := range header {
		if len(key) > maxNameLength || len(figures) >= maxFigures {
			continue
		}
		n := p.nameOf(key)
		if !n.notable {
			continue
		}
		declaredRole := p.declared[key]
		if n.role == noRole && declaredRole == noRole {
			continue
		}
		if figures == nil {
			figures = make(Figures, 0, usualFigures)
		}
		f := figure{name: *n, header: key, text: value.Join(lines)}
		switch {
		case f.text == "":
		case declaredRole != noRole:
			f.role, f.declared = declaredRole, true
			f.timeUnit = cmp.Or(f.timeUnit, time.Second)
			figures = append(figures, f)
		case f.certain && f.role == limitRole && value.LeadingNumber(f.text) == "":
			figures = p.appendPairs(figures, key, f.text)
		default:
			figures = append(figures, f)
		}
	}
	slices.SortFunc(figures, func(a, b figure) int { return strings.Compare(a.header, b.header) })
	return figures
}

// appendPairs reads a header that holds a whole quota, such as "limit=9, remaining=5" or
// "hour-lim:9;hour-rem:5". Each key counts as the end of the header's name.
func (p *Parser) appendPairs(figures Figures, header, text string) Figures {
	pairs := strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == ',' })
	for _, pair := range pairs[:min(len(pairs), value.MaxItems)] {
		split := strings.IndexAny(pair, "=:")
		if split < 0 || split > maxNameLength {
			continue
		}
		n := p.nameOf(header + "-" + strings.TrimSpace(pair[:split]))
		if n.role != noRole && !n.implied {
			figures = append(figures, figure{name: *n, text: strings.TrimSpace(pair[split+1:])})
		}
	}
	return figures
}

func (p *Parser) nameOf(header string) *name {
	if known, ok := p.names.Load(header); ok {
		return known.(*name)
	}
	if p.remembered.Add(1) > maxRemembered {
		p.names.Clear()
		p.remembered.Store(0)
	}
	parsed := new(parseName(header))
	parsed.notable = parsed.role != noRole || p.declared[header] != noRole || slices.Contains(p.watched, header)
	p.names.Store(strings.Clone(header), parsed)
	return parsed
}

// standardWaits state a wait under a name whose words do not tell all. The finer ones lead.
var standardWaits = [...]struct {
	header string
	unit   time.Duration
}{
	{"Retry-After-Ms", time.Millisecond},
	{"X-Ms-Retry-After-Ms", time.Millisecond},
	{"Grpc-Retry-Pushback-Ms", time.Millisecond},
	{"Retry-After", time.Second},
	{"X-Amz-Retry-After", time.Millisecond},
}

// DeclaredWait gives the wait in the header that the policy names for it.
func (figures Figures) DeclaredWait(now time.Time) (time.Duration, bool) {
	for i := range figures {
		f := &figures[i]
		if f.declared && f.role == waitRole {
			return longestDelay(now, f.text, f.timeUnit)
		}
	}
	return 0, false
}

// Wait gives the wait that the first readable header states. A zero counts only if no other header
// asks for more, since Azure OpenAI sends 0 milliseconds beside a wait in seconds.
func (figures Figures) Wait(now time.Time, header http.Header) (wait time.Duration, found bool) {
	if wait, ok := figures.DeclaredWait(now); ok {
		return wait, true
	}
	for _, standard := range standardWaits {
		wait, ok := longestDelay(now, value.Header(header, standard.header), standard.unit)
		if wait > 0 {
			return wait, true
		}
		found = found || ok
	}
	if found {
		return 0, true
	}
	for _, f := range figures {
		if f.role != waitRole {
			continue
		}
		if wait, ok := longestDelay(now, f.text, f.timeUnit); ok {
			return wait, true
		}
	}
	return 0, false
}

// longestDelay reads a wait from a header that may be repeated.
func longestDelay(now time.Time, list string, unit time.Duration) (longest time.Duration, found bool) {
	for _, item := range value.Items(list) {
		if delay, _, ok := value.Delay(now, item, unit); ok {
			longest, found = max(longest, delay), true
		}
	}
	return longest, found
}

// DeclaredCost gives the amount in the header that the policy names for a call's cost, or zero.
func (figures Figures) DeclaredCost() float64 {
	for i := range figures {
		f := &figures[i]
		if f.declared && f.role == costRole {
			cost, _ := value.Count(f.text)
			return cost
		}
	}
	return 0
}
