package advert

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/value"
)

// Answer is what the quotas of one answer are read from.
type Answer struct {
	// Now is the API's time.
	Now     time.Time
	Status  int
	Header  http.Header
	Figures Figures
}

// Quotas gathers every quota that the headers advertise.
func (a *Answer) Quotas() []Quota {
	var quotas []Quota
	var room [4]group
	groups := a.Figures.groups(room[:0])
	for i := range groups {
		if groups[i].describesQuota() {
			quotas = a.appendGroup(quotas, &groups[i])
		}
	}
	quotas = a.appendStructured(quotas)
	quotas = a.appendOneOffs(quotas)
	for i := range quotas {
		q := &quotas[i]
		if q.Remaining > q.Limit && q.Limit > 0 {
			// The two figures are then not about the same span.
			q.Limit, q.Window = 0, 0
		}
	}
	return quotas
}

// group is the figures of one quota, or of one list of quotas.
type group struct {
	key     string
	unit    Unit
	period  time.Duration
	certain bool
	byRole  [roleCount]*figure
}

func (g *group) text(r role) string {
	if g.byRole[r] == nil {
		return ""
	}
	return g.byRole[r].text
}

func (g *group) header(r role) string {
	if g.byRole[r] == nil {
		return ""
	}
	return g.byRole[r].header
}

// groups sorts figures by the quota that they describe, and adds those to an empty list.
func (figures Figures) groups(groups []group) []group {
	for i := range figures {
		f := &figures[i]
		if f.declared || f.role == waitRole {
			continue
		}
		at := slices.IndexFunc(groups, func(g group) bool { return g.key == f.group })
		if at < 0 {
			at = len(groups)
			groups = append(groups, group{key: f.group, unit: f.unit, period: f.period})
		}
		g := &groups[at]
		g.certain = g.certain || f.certain
		earlier := g.byRole[f.role]
		if earlier == nil || earlier.implied && !f.implied {
			g.byRole[f.role] = f
		}
	}
	return figures.withDeclared(groups)
}

// withDeclared puts the headers that the policy names in place of those found by their words. A
// policy may name only the one header that is unusual, and the others still count beside it.
func (figures Figures) withDeclared(groups []group) []group {
	var declared []*figure
	for i := range figures {
		if figures[i].declared && figures[i].role != waitRole {
			declared = append(declared, &figures[i])
		}
	}
	if declared == nil {
		return groups
	}
	completes := func(g group) bool { return g.unit == Requests && g.byRole[remainingRole] != nil && g.describesQuota() }
	for _, f := range declared {
		if f.role == remainingRole {
			completes = func(g group) bool { return g.key == f.group }
		}
	}
	at := slices.IndexFunc(groups, completes)
	if at < 0 {
		at = len(groups)
		groups = append(groups, group{})
	}
	g := &groups[at]
	g.unit, g.certain = Requests, true
	for _, f := range declared {
		g.byRole[f.role] = f
		if f.role == resetRole {
			g.byRole[resetAfterRole] = nil
		}
	}
	return groups
}

// describesQuota tells a rate limit from a page size or a timer. Names that do not say what they
// limit, such as X-Acme-Remaining, count only as a full set of three.
func (g *group) describesQuota() bool {
	has := func(r role) bool { return g.byRole[r] != nil }
	hasReset := has(resetRole) || has(resetAfterRole)
	if !g.certain {
		return has(limitRole) && has(remainingRole) && hasReset
	}
	return has(remainingRole) || hasReset || has(limitRole) && has(usedRole)
}

// appendGroup reads a group's figures. Each may be a list, with one item for each window.
func (a *Answer) appendGroup(quotas []Quota, g *group) []Quota {
	limits := value.Items(g.text(limitRole))
	remainders := value.Items(g.text(remainingRole))
	var used []string
	if remainders == nil {
		used = value.Items(g.text(usedRole))
	}
	count := max(len(remainders), len(used), 1)
	for i := range count {
		limit, remaining := nth(limits, i), nth(remainders, i)
		q := Quota{Unit: g.unit}
		q.Remaining, q.HasRemaining = value.Count(amount(remaining))
		size, hasSize := value.Count(amount(limit))
		q.Limit = size
		if spent, ok := value.Count(amount(nth(used, i))); ok && size > 0 {
			q.Remaining, q.HasRemaining = max(size-spent, 0), true
		}
		q.Cost, _ = value.Count(g.text(costRole))
		q.Window = cmp.Or(windowIn(remaining), windowIn(limit), g.window(limits, limit), a.documentedWindow(g, i, count))
		a.readResets(&q, g, i)
		q.Refills = a.documentsRefill(g)
		if count == 1 && remainders != nil {
			q.Spelling.limit, q.Spelling.remaining = g.header(limitRole), g.header(remainingRole)
		}
		if hasSize {
			q = a.unlessZeroOfZero(q)
		}
		quotas = append(quotas, q)
	}
	return quotas
}

// readResets reads the reset of a group's i-th quota. A span wins over what may be a time.
func (a *Answer) readResets(q *Quota, g *group, i int) {
	for slot, r := range [...]role{resetRole, resetAfterRole} {
		f := g.byRole[r]
		if f == nil {
			continue
		}
		text := nth(value.Items(f.text), i)
		reset, form, ok := value.Delay(a.Now, text, f.timeUnit)
		if a.isFarTooLong(reset, q.Window) {
			reset, form, ok = value.Delay(a.Now, text, time.Millisecond)
		}
		if ok && reset < value.Longest {
			q.Reset, q.HasReset = reset, true
			q.Spelling.resets[slot] = spelledReset{f.header, form}
		}
	}
}

// isFarTooLong reports whether a reset must be in milliseconds, though its name does not say so:
// as seconds it would be a thousand times the Retry-After, or outlast its own window many times.
func (a *Answer) isFarTooLong(reset, window time.Duration) bool {
	const manyWindows = 10
	shorter := reset / (time.Second / time.Millisecond)
	// A smaller number may be a penalty of some minutes, and does little harm if it is not.
	if shorter < time.Second {
		return false
	}
	if wait, stated := longestDelay(a.Now, value.Header(a.Header, "Retry-After"), time.Second); stated {
		return wait > time.Second && (wait-shorter).Abs() < time.Second
	}
	return shorter <= window && reset > manyWindows*window
}

// unlessZeroOfZero reads a quota of 0 with 0 left. On a 429 that is how Okta marks a concurrency
// limit. Elsewhere it means that there is no limit.
func (a *Answer) unlessZeroOfZero(q Quota) Quota {
	switch {
	case q.Limit > 0 || !q.HasRemaining || q.Remaining > 0:
		return q
	case a.Status == http.StatusTooManyRequests:
		q.Unit = Concurrent
		return q
	default:
		return Quota{Unit: q.Unit}
	}
}

// window finds the window of a limit in the group's other headers, or else in its names.
func (g *group) window(limits []string, limit string) time.Duration {
	for _, policies := range [...][]string{limits, value.Items(g.text(policyRole))} {
		for _, policy := range policies {
			window := windowIn(policy)
			if window > 0 && amount(policy) == amount(limit) {
				return window
			}
		}
	}
	stated := g.byRole[windowRole]
	if stated == nil {
		return g.period
	}
	window := cmp.Or(periodWords[strings.ToLower(stated.text)], value.Window(stated.text, stated.timeUnit))
	// A bucket that gains fill in each interval takes several intervals to gain its size.
	size, _ := value.Count(amount(limit))
	fill, _ := value.Count(g.text(fillRole))
	if fill > 0 {
		return value.Scale(size/fill, window)
	}
	return window
}

// amount gives the 20 of "20;w=60" or "20:60".
func amount(item string) string {
	number, _, _ := strings.Cut(value.Bare(item), ":")
	return number
}

// windowIn gives the minute of "20;w=60" or "20:60".
func windowIn(item string) time.Duration {
	if !strings.ContainsAny(item, ";:") {
		return 0
	}
	_, afterColon, _ := strings.Cut(value.Bare(item), ":")
	return value.Window(cmp.Or(value.Parameter(item, "w"), value.Parameter(item, "window"), afterColon), time.Second)
}

func nth(list []string, i int) string {
	if i < len(list) {
		return list[i]
	}
	return ""
}
