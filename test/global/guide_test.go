package global_test

import (
	"errors"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/test/fakeapi"
	"github.com/egress-pacer/egress-pacer/test/internal/harness"
	"github.com/egress-pacer/egress-pacer/test/internal/manual"
)

// followGuide applies the guide's own policy in two clusters. The sidecars have the fake API as
// their next proxy, so no call leaves the machine.
func followGuide(t *testing.T) (w *world, partner *api, east, west *site) {
	w = &world{T: t}
	guide, err := manual.Read("../../docs/guides/span-clusters.md")
	w.must(err)
	w.store, err = workspace.StartStore(t.Context(), "")
	w.must(err)
	t.Cleanup(func() { w.store.Kill() })
	secret, err := workspace.StoreSecret("redis://" + w.store.Address)
	w.must(err)
	partner = &api{API: fakeapi.New(fakeapi.Options{}), policy: "partner", url: "http://partner.example.com"}
	server := httptest.NewServer(partner)
	t.Cleanup(server.Close)

	east, west = &site{cluster: "east"}, &site{cluster: "west"}
	for i, s := range []*site{east, west} {
		s.Fleet, err = clusters[i].Install(t.Context(), harness.FleetOptions{
			Name: "shop", Managers: 1,
			ManagerArgs: []string{"--cluster-name", s.cluster, "--store-dir", secret},
			Launcher:    []string{"env", "HTTP_PROXY=" + server.URL},
		})
		w.must(err)
		t.Cleanup(s.Close)
		w.must(s.Apply(t.Context(), guide.Policies()[0]))
		s.pods, err = s.StartWorkload(t.Context(), "shop", "shop", podsEach)
		w.must(errors.Join(err, s.AwaitSidecars(t.Context(), podsEach)))
	}
	return w, partner, east, west
}

func TestGuideToSpanningClusters(t *testing.T) {
	t.Parallel()
	w, partner, east, west := followGuide(t)
	first := w.saturate(east, partner)
	w.awaitShare(east, partner, 0.9, 0.95)
	second := w.saturate(west, partner)
	w.awaitShare(west, partner, 0.45, 0.55)

	w.store.Kill()
	w.expectUse("with no store", partner, 3*time.Second, 0.5)
	w.expectNoFailure(first, second)
	w.expectWithinLimit(partner.Log())
}
