package check_test

import (
	"strings"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/plugin/check"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
)

func globalPolicy(namespace string) string {
	policy := harness.Policy("global", "global.example.com", "scope: Global", "rates: [{requests: 10, per: 1s}]")
	return strings.Replace(policy, "{name: global}", "{name: global, namespace: "+namespace+"}", 1)
}

func (w *world) testStore(t *testing.T) {
	t.Run("needed and not configured", func(t *testing.T) {
		w.add(t, globalPolicy("shop"))
		w.expect(t, "store", check.Failed, "Policy shop/global has scope: Global, but no store is configured")
	})
	t.Run("configured and not needed", func(t *testing.T) {
		w.addFlags(t, "--store-dir=/store")
		w.expectOnly(t, "store", check.Warning, "no policy has scope: Global")
	})
	t.Run("no Secret", func(t *testing.T) {
		w.addFlags(t, "--store-dir=/store")
		w.edit(t, w.deployment(t), set("/spec/template/spec/volumes/-", "{name: store, secret: {secretName: valkey}}"))
		w.expectOnly(t, "store", check.Failed, "There is no Secret valkey")
	})
	t.Run("unreachable", func(t *testing.T) {
		dir, err := w.workspace.StoreSecret("redis://:" + password + "@" + harness.FreeAddress())
		must(t, err)
		w.install(t, "far", "--store-dir="+dir, "--cluster-name=east")
		w.add(t, globalPolicy("far"))
		w.expectOnly(t, "store", check.Failed, "The store cannot be used")
	})
}

// testStoreReports stands in for a leader whose clock is far from this machine's.
func (w *world) testStoreReports(t *testing.T) {
	leaderTime := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	w.renewLease(t, leaderTime)
	w.addFlags(t, "--store-dir=/store")
	policy := w.add(t, globalPolicy("shop"))
	report := func(age time.Duration, west string) {
		w.setStatus(t, policy, `{destinations: [{name: api, state: Idle, calls: 0, queued: 0, retries: 0, shed: 0, throttled: 0,
  global: {storeReachedAt: "`+leaderTime.Add(-age).Format(time.RFC3339)+
			`", clusters: [{name: east, percent: 50}, {name: west, percent: 50, `+west+`}]}}]}`)
	}
	report(time.Minute, "")
	w.expect(t, "store", check.OK, "share quotas through it: east, west.")
	report(time.Minute, "outOfTouch: true")
	w.expect(t, "store", check.Warning, "keep their shares: west.")
	report(time.Hour, "")
	w.expect(t, "store", check.Unknown, "has not reported")
}
