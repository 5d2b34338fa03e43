package fuzz

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestPatchGivesTheMutatedObject(t *testing.T) {
	dice, patched := rand.New(rand.NewPCG(3, 4)), 0
	for range 200 {
		policy := policyText("", "p", forPods+randomMutation(dice), forPods+randomMutation(dice))
		set := engine.NewSet(compilePolicy(t, policy))
		for range 10 {
			review, object := randomReview(dice)
			result := applySet(t, set, review)
			var reply struct{ Response struct{ Patch []byte } }
			require.NoError(t, json.Unmarshal(result.AppendReview(nil), &reply))
			require.Equal(t, string(result.Patch()), string(reply.Response.Patch))
			if reply.Response.Patch != nil {
				patch, err := jsonpatch.DecodePatch(reply.Response.Patch)
				require.NoError(t, err)
				object, err = patch.Apply(object)
				require.NoError(t, err, "%s\n%s", policy, review)
				patched++
			}
			require.JSONEq(t, string(result.Object()), string(object), "%s\n%s", policy, review)
		}
	}
	require.Greater(t, patched, 1000, "too few cases have a patch")
}

func TestReusedRequestAndResultEqualNewOnes(t *testing.T) {
	dice := rand.New(rand.NewPCG(7, 8))
	var request engine.Request
	var result engine.Result
	for range 100 {
		set := engine.NewSet(compilePolicy(t, policyText("", "p", forPods+randomMutation(dice), forPods+randomValidation(dice), forPods+randomValidation(dice))))
		for range 10 {
			review, _ := randomReview(dice)
			require.Error(t, request.ParseReview(review[:dice.IntN(len(review))]))
			require.NoError(t, request.ParseReview(review))
			set.Apply(t.Context(), &request, engine.Options{}, &result)
			fresh := applySet(t, set, review)
			require.Equal(t, fresh.Rules(), result.Rules())
			require.Equal(t, string(fresh.Object()), string(result.Object()))
			require.Equal(t, string(fresh.AppendReview(nil)), string(result.AppendReview(nil)))
		}
	}
}
