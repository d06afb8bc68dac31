// Package learned finds an API's limits from its refusals alone. docs/learning.md says what users see.
//
// An overshoot is the refusals that came from meeting a limit once, those of the calls that were
// already on their way included. A Learner goes through these steps:
//
//  1. Pause. After an overshoot, calls pause for the stated wait, or for the time of two calls. If
//     the refusal was not expected, one call then goes alone.
//  2. Try a cap. If overshoots come at the same number of calls in flight, calls are held just below
//     that number, at full pace. A rate limit soon refuses them again, and a cap does not.
//  3. Search. Otherwise the rate starts from what was served, and grows until the next overshoot.
//  4. Fit. The served calls are replayed through token buckets, and through fixed and sliding windows
//     of the usual lengths. The true limit was equally full at every refusal, and less full at the
//     calls that were served, so the guess that comes closest to that wins.
//  5. Cruise. Calls go just below the estimate for a period, which grows while estimates agree.
//  6. Probe. The rate or cap then rises, slowly at first, until the next overshoot.
//
// A stray is a refusal that has nothing to do with the pace. A real limit serves the same rate whatever
// is sent above it, so cuts that only get less served show strays, and are undone.
//
// Among clusters, one Learner takes these steps and the others follow it. teaching.go has that part.
//
// Package tuning has every number that these steps use, with its reason.
package learned
