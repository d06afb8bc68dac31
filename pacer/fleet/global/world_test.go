package global_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet/global"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	quotaName = "shop/api"
	stepTime  = 125 * time.Millisecond
	// podsLag is how many rounds pods take to confirm a lower share.
	podsLag = 3
)

var (
	start = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	daily = permit.BudgetID{Every: "Day", Ends: start.Add(12 * time.Hour).Unix()}
)

// A world is some clusters and their store, in virtual time.
type world struct {
	random *rand.Rand
	now    time.Duration
	sites  []*site
	// posts is what the store holds, and down is set while it does not answer.
	posts map[string]*global.Post
	down  bool
	// budget is the size of the daily budget, or zero. A whole share spends 100 of it a second.
	budget float64
	log    strings.Builder
}

// A site is one cluster: a leader, if it has one, and pods that outlive it.
type site struct {
	name string
	// The site's clock is off by skew, and runs at speed.
	skew  time.Duration
	speed float64

	leader *global.Cluster
	// known has the latest post of each peer, to put back if the store loses it.
	known   map[string]*global.Post
	unsent  *global.Post
	written *global.Post
	limits  global.Limits
	waits   []permit.Wait
	cutOff  bool
	gone    bool
	need    global.Need
	grant   global.Grant
	podsHad [podsLag]float64
	spent   float64
	// says goes into each post, and heard has what the grants have brought.
	says, heard permit.Teaching
	// uncounted is the part of spent that the present leader was never told of.
	uncounted float64
}

func newWorld(seed uint64, sites int) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 1)), posts: map[string]*global.Post{}}
	for range sites {
		w.join()
	}
	return w
}

func (w *world) note(format string, args ...any) {
	fmt.Fprintf(&w.log, "%v: %s\n", w.now, fmt.Sprintf(format, args...))
}

func (w *world) join() *site {
	s := &site{
		name:  string(rune('a' + len(w.sites))),
		skew:  time.Duration(w.random.Int64N(int64(10*time.Minute))) - 5*time.Minute,
		speed: 0.95 + w.random.Float64()/10,
	}
	w.sites = append(w.sites, s)
	w.elect(s)
	return s
}

func (w *world) clock(s *site) time.Time {
	return start.Add(s.skew + time.Duration(float64(w.now)*s.speed))
}

func (w *world) elect(s *site) {
	s.leader, s.known, s.unsent = global.New(s.name, w.clock(s)), map[string]*global.Post{}, nil
	s.grant = global.Grant{}
}

// share is the most of the rate that a site can be using.
func (s *site) share() float64 {
	if s.gone {
		return 0
	}
	return max(s.grant.Share, s.held())
}

func (s *site) held() float64 { return max(s.podsHad[0], s.podsHad[1], s.podsHad[2]) }

// pass lets time go by, and calls check after each step.
func (w *world) pass(length time.Duration, check func()) {
	for end := w.now + length; w.now < end; w.now += stepTime {
		for _, i := range w.random.Perm(len(w.sites)) {
			s := w.sites[i]
			if s.leader == nil {
				continue
			}
			w.spend(s)
			// Reads and writes take their time, so those of different sites cross.
			switch {
			case w.random.IntN(8) == 0:
			case s.unsent != nil:
				w.write(s)
			default:
				w.round(s)
			}
		}
		if check != nil {
			check()
		}
	}
}

func (w *world) spend(s *site) {
	if w.budget == 0 {
		return
	}
	most := s.grant.Even * w.budget
	if ceiling, has := s.grant.Ceilings[daily]; has {
		most = ceiling.Most
	}
	wanted := min(s.need[0]+s.need[1]+s.need[2], s.grant.Share) * 100 * stepTime.Seconds()
	s.spent += max(min(wanted, most-(s.spent-s.uncounted)), 0)
}

func (w *world) round(s *site) {
	now := w.clock(s)
	if !w.down && !s.cutOff {
		s.leader.Read(now, w.posts)
		for name, post := range w.posts {
			if known := s.known[name]; known == nil || post == nil || post.At.After(known.At) {
				s.known[name] = post
			}
		}
	}
	if grant, has := s.leader.Allot(now)[quotaName]; has {
		s.grant, s.waits = grant, append(s.waits, grant.Waits...)
		s.heard.Lessons = append(s.heard.Lessons, grant.Teaching.Lessons...)
		s.heard.Setbacks = append(s.heard.Setbacks, grant.Teaching.Setbacks...)
		s.podsHad = [podsLag]float64{min(grant.Share, grant.Even), s.podsHad[0], s.podsHad[1]}
	}
	usage := global.Usage{Need: s.need, Held: s.held(), Limits: s.limits, Teaching: s.says}
	if s.spent > 0 {
		usage.Budgets = map[permit.BudgetID]permit.Spending{daily: {Size: w.budget, Spent: s.spent - s.uncounted}}
	}
	s.unsent = s.leader.Post(now, map[string]global.Usage{quotaName: usage})
}

func (w *world) write(s *site) {
	post := s.unsent
	s.unsent = nil
	if w.down || s.cutOff {
		return
	}
	w.posts[s.name], s.written = post, post
	for _, name := range s.leader.Peers() {
		if _, has := w.posts[name]; !has {
			w.posts[name] = s.known[name]
		}
	}
}

func (w *world) backup() map[string]*global.Post { return maps.Clone(w.posts) }

func (w *world) total(figure func(*site) float64) float64 {
	total := 0.0
	for _, s := range w.sites {
		total += figure(s)
	}
	return total
}

func (w *world) String() string {
	text := w.log.String() + fmt.Sprintf("at %v:", w.now)
	for _, s := range w.sites {
		text += fmt.Sprintf(" %s has %.3f (even %.3f, spent %.1f);", s.name, s.share(), s.grant.Even, s.spent)
	}
	return text
}
