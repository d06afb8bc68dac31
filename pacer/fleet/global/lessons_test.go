package global_test

import (
	"slices"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/fleet/global"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

// letAllTeach has each site post a lesson and a setback that carry its number, counted from one. It
// returns whose lessons and whose setbacks each site then hears.
func letAllTeach(w *world) (teachers, followers [][]int) {
	for i, s := range w.sites {
		s.says = permit.Teaching{
			Lessons:  []permit.Lesson{{Quota: "calls", Rate: float64(i + 1)}},
			Setbacks: []permit.Setback{{Quota: "calls", Ago: time.Duration(i + 1)}},
		}
	}
	w.pass(2*time.Second, nil)
	for _, s := range w.sites {
		s.heard = permit.Teaching{}
	}
	w.pass(2*time.Second, nil)

	distinct := func(numbers []int) []int { return slices.Compact(slices.Sorted(slices.Values(numbers))) }
	for _, s := range w.sites {
		var lessons, setbacks []int
		for _, lesson := range s.heard.Lessons {
			lessons = append(lessons, int(lesson.Rate))
		}
		for _, setback := range s.heard.Setbacks {
			setbacks = append(setbacks, int(setback.Ago))
		}
		teachers, followers = append(teachers, distinct(lessons)), append(followers, distinct(setbacks))
	}
	return teachers, followers
}

func TestTheHighestClusterTeachesTheRest(t *testing.T) {
	for name, c := range map[string]struct {
		needs               []global.Need
		teachers, followers [][]int
	}{
		"like shares go by name":    {[]global.Need{busy, busy, busy}, [][]int{{}, {1}, {1}}, [][]int{{2, 3}, {3}, {}}},
		"a far greater share leads": {[]global.Need{{}, {}, busy}, [][]int{{3}, {3}, {}}, [][]int{{2}, {}, {1, 2}}},
	} {
		teachers, followers := letAllTeach(settled(c.needs...))
		if !slices.EqualFunc(teachers, c.teachers, slices.Equal) || !slices.EqualFunc(followers, c.followers, slices.Equal) {
			t.Errorf("%s: lessons came from %v and setbacks from %v, want %v and %v", name, teachers, followers, c.teachers, c.followers)
		}
	}
}

func TestTheLastLessonOfACutOffClusterIsNotRepeated(t *testing.T) {
	w := settled(busy, busy, busy)
	letAllTeach(w)
	if !w.sites[1].grant.InTouch {
		t.Fatalf("the clusters are not in touch\n%v", w)
	}
	w.sites[0].cutOff = true
	w.pass(global.Lease+5*time.Second, nil)
	teachers, _ := letAllTeach(w)
	if want := [][]int{{}, {}, {2}}; !slices.EqualFunc(teachers, want, slices.Equal) {
		t.Errorf("lessons came from %v, want %v", teachers, want)
	}
	for _, s := range w.sites {
		if s.grant.InTouch {
			t.Errorf("%s takes all clusters to be in touch", s.name)
		}
	}
}

func TestANewLeaderDoesNotRepeatItsPredecessorsLessons(t *testing.T) {
	w := settled(busy, busy)
	letAllTeach(w)
	s := w.sites[0]
	w.elect(s)
	s.leader.Read(w.clock(s), w.posts)
	entry := s.leader.Post(w.clock(s), nil).Quotas[quotaName]
	if entry == nil || !entry.Teaching.Empty() {
		t.Errorf("got %+v, want the old entry with nothing to teach", entry)
	}
}
