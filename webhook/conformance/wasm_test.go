package conformance

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/playground/wasmtest"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/suite"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// replayed is the reply to the call "replay", less its diagnostics.
type replayed struct {
	Error                 string
	Diagnostics           []struct{ Feature string }
	Rules                 []replayedRule
	Object, Patch, Review string
}

type replayedRule struct {
	Policy string
	Result engine.RuleResult
}

func nativeReply(t *testing.T, result *engine.Result) (reply replayed) {
	native := replayed{Rules: []replayedRule{}, Object: string(result.Object()), Patch: string(result.Patch()), Review: string(result.AppendReview(nil))}
	for _, rule := range result.Rules() {
		policy := rule.Policy.ID().String()
		rule.Policy = nil
		native.Rules = append(native.Rules, replayedRule{policy, rule})
	}
	// Both replies go through JSON, which mends invalid UTF-8.
	text, err := json.Marshal(native)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &reply))
	return reply
}

func policyText(call *offline.EngineCall) string {
	var documents []string
	for _, policy := range call.Policies {
		documents = append(documents, string(policy.Doc.JSON()))
	}
	return strings.Join(documents, "\n---\n")
}

func wasmReply(t *testing.T, wasm *wasmtest.Instance, call *offline.EngineCall) (reply replayed) {
	var variables map[string]string
	if call.Presets != nil {
		variables = map[string]string{}
	}
	for id, data := range call.Presets {
		variables[id.Policy.Kind+" "+id.Policy.String()+" "+id.Rule] = string(data.JSON())
	}
	var lookups []map[string]any
	for _, l := range call.Lookups {
		lookup := map[string]any{"query": l.Query, "answer": string(l.Answer.JSON())}
		if l.Err != nil {
			lookup["error"], lookup["unavailable"] = l.Err.Error(), errors.Is(l.Err, engine.ErrUnavailable)
		}
		lookups = append(lookups, lookup)
	}
	input, err := json.Marshal(map[string]any{"call": "replay", "policies": policyText(call), "recording": map[string]any{
		"phase": call.Phase, "attributes": call.Attributes, "variables": variables, "lookups": lookups,
	}})
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte(wasm.Call(t, input)), &reply))
	reply.Diagnostics = slices.DeleteFunc(reply.Diagnostics, func(d struct{ Feature string }) bool { return d.Feature == "" })
	if len(reply.Diagnostics) == 0 {
		reply.Diagnostics = nil
	}
	return reply
}

// recordCorpus runs the cases natively, and returns the engine calls that they make.
func recordCorpus(t *testing.T) (calls []*offline.EngineCall, cases int) {
	folders := []string{filepath.Join(corpus, "library"), filepath.Join(corpus, "cli"), filepath.Join(corpus, "regressions")}
	manifests, err := files.FindNamed(folders, suite.DefaultFileName)
	require.NoError(t, err)
	var lock sync.Mutex
	for _, manifest := range manifests {
		before := len(calls)
		ran := suite.Run(offline.WithWitness(t.Context(), func(call *offline.EngineCall) {
			lock.Lock()
			defer lock.Unlock()
			calls = append(calls, call)
		}), offline.Disk{}, []string{manifest}, suite.Options{})
		if len(calls) == before {
			assert.False(t, ran[0].Passed(), "%s passes without a call of the engine", manifest)
		}
		cases += len(ran)
	}
	return calls, cases
}

// TestConformanceWASM repeats on stile.wasm every call of the engine that the cases make.
func TestConformanceWASM(t *testing.T) {
	needCorpus(t)
	calls, cases := recordCorpus(t)
	celBinary := wasmtest.Build(t, "../../playground", "cel")
	assert.LessOrEqual(t, wasmtest.GzippedSize(t, celBinary), 8_000_000)
	plain, withCEL := wasmtest.Start(t, wasmtest.Build(t, "../../playground", "")), wasmtest.Start(t, celBinary)
	rules := 0
	for _, call := range calls {
		want := nativeReply(t, call.Result)
		wasm := plain
		wasm.Now = call.Start
		got := wasmReply(t, wasm, call)
		if got.Diagnostics != nil { // As the page does, it turns to the larger build only when it must.
			wasm, withCEL.Now = withCEL, call.Start
			got = wasmReply(t, wasm, call)
		}
		if !assert.ObjectsAreEqual(want, got) { // The native call may have read the clock in its last second.
			wasm.Now = call.End
			got = wasmReply(t, wasm, call)
		}
		if !assert.ObjectsAreEqual(want, got) {
			assert.Equal(t, want, got, "%s", call.Policies[0].Doc.Position(""))
		}
		rules += len(want.Rules)
	}
	t.Logf("%d cases made %d calls with %d results", cases, len(calls), rules)

	// Without any one part of the recording, some reply must differ.
	for name, tamper := range map[string]func(*offline.EngineCall) bool{
		"values": func(c *offline.EngineCall) (had bool) { had, c.Presets = len(c.Presets) > 0, nil; return had },
		"mocks":  func(c *offline.EngineCall) (had bool) { had, c.Lookups = len(c.Lookups) > 0, nil; return had },
		"user": func(c *offline.EngineCall) (had bool) {
			had, c.Attributes.User = c.Attributes.User.Username != "", engine.UserInfo{Username: "someone-else"}
			return had
		},
		"exceptions": func(c *offline.EngineCall) bool {
			before := len(c.Policies)
			c.Policies = slices.DeleteFunc(slices.Clone(c.Policies), (*offline.Policy).IsException)
			return len(c.Policies) < before
		},
	} {
		assert.True(t, slices.ContainsFunc(calls, func(call *offline.EngineCall) bool {
			tampered, wasm := *call, withCEL
			wasm.Now = call.Start
			return tamper(&tampered) && !assert.ObjectsAreEqual(wasmReply(t, wasm, call), wasmReply(t, wasm, &tampered))
		}), "the comparison does not notice the loss of the %s", name)
	}
}
