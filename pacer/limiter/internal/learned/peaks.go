package learned

import "github.com/egress-pacer/egress-pacer/pacer/limiter/internal/tuning"

// peakWatch notices refusals that single out the call with the most others in flight. A cap that is
// only just exceeded refuses few enough calls to pass for strays, but strays hit any call.
type peakWatch struct {
	// level is the most calls in flight since the last refusal, and calls how many were sent at it.
	level float64
	calls int
	// singledOut counts the refusals in a row that hit the only call at that level.
	singledOut int
}

func (w *peakWatch) sent(call Call) {
	switch {
	case call.level > w.level:
		w.level, w.calls = call.level, 1
	case call.level == w.level:
		w.calls++
	}
}

func (w *peakWatch) refused(r refusedCall) {
	switch {
	case r.level != w.level || w.calls != 1:
		w.singledOut = 0
	case r.gap > r.level:
		// Within one round of calls, the last is often alone at the peak by chance.
		w.singledOut++
	}
	w.level, w.calls = 0, 0
}

// suggestsCap reports whether enough refusals were singled out to doubt that they are strays.
func (w *peakWatch) suggestsCap() bool { return w.singledOut >= tuning.SingledOutByCap }
