//go:build !race

package server

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestExemptionsAllocateNothing(t *testing.T) {
	exemptions, err := engine.NewExemptions([]engine.ResourceFilter{{Kind: "*/*", Namespace: "kube-*", Name: "*"}}, engine.Users{Groups: []string{"system:nodes"}}, engine.Users{})
	require.NoError(t, err)
	book, x := Rulebook{Policies: testPolicies(t), Exemptions: exemptions}, start(t).newExchange().(*exchange)
	for object, want := range map[[2]string]Outcome{{"kube-system", "bad-1"}: Exempt, {"shop", "web"}: Allowed} {
		require.NoError(t, x.request.ParseReview(podReview(object[0], object[1], 0)))
		var outcome Outcome
		assert.Zero(t, testing.AllocsPerRun(100, func() { outcome = book.judge(t.Context(), routes["/validate"], x, 0) }), object)
		assert.Equal(t, want, outcome, object)
	}
}
