package fuzz

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// fixedHost answers each type of look-up in one way.
type fixedHost struct{}

func (fixedHost) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	switch query.Type {
	case engine.QueryNamespaceLabels:
		return engine.ParseData([]byte(`{"team":"shop"}`))
	case engine.QueryConfigMap, engine.QueryAPICall, engine.QueryNamespace:
		return engine.ParseData([]byte(`{"metadata":{"name":"shop"},"data":{"a":"[\"b\"]"},"items":[{"metadata":{"name":"c"}}]}`))
	}
	return engine.Data{}, errors.New("no answer")
}

// reviewOf wraps any text as the object of a review.
func reviewOf(operation string, object, oldObject []byte) []byte {
	var header struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace string }
	}
	_ = json.Unmarshal(object, &header) // What it cannot read stays empty.
	group, version, hasGroup := strings.Cut(header.APIVersion, "/")
	if !hasGroup {
		group, version = "", group
	}
	switch operation {
	case "CREATE":
		oldObject = []byte("null")
	case "DELETE":
		object, oldObject = []byte("null"), object
	}
	return fmt.Appendf(nil, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"u","operation":%q,`+
		`"kind":{"group":%s,"version":%s,"kind":%s},"resource":{"group":%[2]s,"version":%[3]s,"resource":%[5]s},"name":%s,"namespace":%s,`+
		`"userInfo":{"username":"system:serviceaccount:shop:web","groups":["a"]},"object":%s,"oldObject":%s}}`,
		operation, encode(group), encode(version), encode(header.Kind), encode(strings.ToLower(header.Kind)+"s"),
		encode(header.Metadata.Name), encode(header.Metadata.Namespace), object, oldObject)
}

// unrepeatable matches the functions that give another answer each time.
var unrepeatable = regexp.MustCompile(`random|time_now|time_since|now\(`)

// reused is an evaluator with a past, as the server's pool has them.
type reused struct {
	request engine.Request
	result  engine.Result
}

// check evaluates a review three ways, which must agree: anew, in reused memory,
// and with a trace, which scans all policies in place of the index. It counts the rules that ran.
func (r *reused) check(t *testing.T, file, review []byte) (rules int) {
	policies, _ := engine.Load("policy.yaml", file)
	set, options := engine.NewSet(policies...), engine.Options{Host: fixedHost{}}
	var request engine.Request
	var fresh, traced engine.Result
	err := request.ParseReview(review)
	require.Equal(t, err, r.request.ParseReview(review))
	if err != nil {
		return 0
	}
	about := fmt.Sprintf("%s\n%s", file, review)
	set.Apply(t.Context(), &request, options, &fresh)
	reply := fresh.AppendReview(nil)
	require.True(t, json.Valid(reply), "%s\n%s", reply, about)
	require.Equal(t, string(reply), string(fresh.Clone().AppendReview(nil)), about)
	checkPatch(t, review, &fresh, about)
	if unrepeatable.Match(file) {
		return 0
	}

	set.Apply(t.Context(), &r.request, options, &r.result)
	require.Equal(t, fresh.Rules(), r.result.Rules(), about)
	require.Equal(t, string(reply), string(r.result.AppendReview(nil)), about)

	options.Explain = true
	set.Apply(t.Context(), &request, options, &traced)
	require.Equal(t, fresh.Rules(), traced.Rules(), about)
	require.Equal(t, string(reply), string(traced.AppendReview(nil)), about)
	return len(fresh.Rules())
}

// checkPatch applies the patch with the library that the API server uses.
func checkPatch(t *testing.T, review []byte, result *engine.Result, about string) {
	// The library cannot follow an empty key.
	if result.Patch() == nil || bytes.Contains(result.Object(), []byte(`"":`)) || bytes.Contains(review, []byte(`"":`)) {
		return
	}
	sent, _ := decode(review).(map[string]any)["request"].(map[string]any)
	patch, err := jsonpatch.DecodePatch(result.Patch())
	require.NoError(t, err, about)
	patched, err := patch.Apply(encode(sent["object"]))
	require.NoError(t, err, "%s\n%s", result.Patch(), about)
	require.Equal(t, roughly(decode(result.Object())), roughly(decode(patched)), "%s\n%s", result.Patch(), about)
}

// roughly makes 1 and 1.0 alike.
func roughly(decoded any) any {
	for _, at := range appendPlaces(nil, "", decoded) {
		if number, ok := at.value.(json.Number); ok {
			float, _ := number.Float64() // Out of range, it is infinite.
			at.set(float)
		}
	}
	return decoded
}

func (r *reused) checkGrafts(t *testing.T, dice *rand.Rand, file, resource []byte, donors []sample) (rules int) {
	file = graftedPolicies(dice, file, donors)
	donor := func() []byte { return oneOf(dice, oneOf(dice, donors...).resources...) }
	for _, operation := range []string{"CREATE", oneOf(dice, "UPDATE", "UPDATE", "DELETE")} {
		rules += r.check(t, file, reviewOf(operation, grafted(dice, resource, 4, donor), resource))
	}
	return rules
}

func TestGraftedPoliciesDecideAlikeEachWay(t *testing.T) {
	dice, all, evaluator, rules := rand.New(rand.NewPCG(9, 10)), samples(t), new(reused), 0
	for range 600 {
		one := oneOf(dice, all...)
		rules += evaluator.checkGrafts(t, dice, one.file, oneOf(dice, one.resources...), all)
	}
	require.Greater(t, rules, 300, "too few rules ran")
}

func FuzzEvaluate(f *testing.F) {
	dice, all := rand.New(rand.NewPCG(9, 10)), samples(f)
	for _, one := range all {
		f.Add(one.file, oneOf(dice, one.resources...), someBytes(dice, 100))
	}
	for range 12 {
		_, object := randomReview(dice)
		f.Add([]byte(policyText("", "p", forPods+randomMutation(dice), forPods+randomValidation(dice))), object, someBytes(dice, 100))
	}
	f.Fuzz(func(t *testing.T, file, resource, choices []byte) {
		new(reused).checkGrafts(t, diceFrom(choices), file, resource, all)
	})
}
