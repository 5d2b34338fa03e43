package wasmtest

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/playground/internal/bridge"
)

// builtVariable tells the fuzzer's workers, which are processes, where its coordinator put the build.
const builtVariable = "STILE_FUZZ_WASM"

func buildOnce(f *testing.F) []byte {
	if path := os.Getenv(builtVariable); path != "" {
		binary, err := os.ReadFile(path)
		require.NoError(f, err)
		return binary
	}
	binary, path := Build(f, "..", ""), filepath.Join(f.TempDir(), "stile.wasm")
	require.NoError(f, os.WriteFile(path, binary, 0o600))
	f.Setenv(builtVariable, path)
	return binary
}

// varies matches the functions whose answer depends on the clock or on chance.
var varies = regexp.MustCompile(`random|time_now|time_since`)

// slowest keeps WASM, which is many times slower, within the ten seconds that the fuzzer gives an input.
const slowest = 200 * time.Millisecond

// Numbers and times are where platforms differ most.
var expressions = []string{
	"spec.containers[?contains(image, ':')].{name: name, tag: split(image, ':')[-1]}",
	"[sum([`0.1`, `0.2`]), divide(`1`, `3`), multiply(`1e18`, `10`), modulo(`-7`, `2`), round(`2.675`, `2`), ceil(`1e30`), avg([`1`, `2`])]",
	"[add('1Gi', '500m'), multiply('1h', `1.5`), divide('1Ei', `0.3`), to_number('9007199254740993')]",
	"[truncate(kind, `2`), replace(kind, 'o', '0', `1`), keys(@)[::-1], sort_by(items(@, 'k', 'v'), &k)[0]]",
	"[time_add('2026-03-01T12:00:00+02:00', '90m'), time_parse('2006 MST', '2026 UTC'), time_to_cron('2026-03-01T12:00:00Z')]",
	"[sha256(kind), base64_encode(to_upper('é')), regex_replace_all('(.)', kind, '${1}-'), semver_compare('1.2.3', '>1.0.0'), parse_yaml('a: 1e3')]",
}

// Go leaves it to the platform what a float that is out of range becomes as an integer.
var overflows = []string{
	"truncate('abc', `1e30`)", "replace('aa', 'a', 'b', `1e30`)", "round(`1.5`, `1e30`)", "modulo(`1e30`, `7`)", "lookup(`[1]`, `1e30`)",
	"multiply('1h', `1e30`)", "divide('1h', `1e-30`)", "multiply('1Gi', `1e30`)", "[floor(`9223372036854775808.0`), to_string(`-1e19`)]",
}

func addGallery(f *testing.F) {
	folders, err := filepath.Glob("../web/examples/*")
	require.NoError(f, err)
	require.NotEmpty(f, folders)
	for i, folder := range folders {
		read := func(name string) string {
			text, _ := os.ReadFile(filepath.Join(folder, name)) // An absent pane is empty.
			return string(text)
		}
		var example struct{ Operation string }
		require.NoError(f, json.Unmarshal([]byte(read("example.json")), &example))
		f.Add(read("policies.yaml")+"\n---\n"+read("exceptions.yaml"), read("resources.yaml"), read("oldResources.yaml"), read("lookups.yaml"),
			example.Operation, expressions[i%len(expressions)])
	}
}

func FuzzWASMAgreesWithNative(f *testing.F) {
	addGallery(f)
	for _, expression := range overflows {
		f.Add("", "", "", "", "", expression)
	}
	wasm := Start(f, buildOnce(f))
	f.Fuzz(func(t *testing.T, policies, resources, oldResources, lookups, operation, expression string) {
		for _, call := range []map[string]any{
			{"call": "evaluate", "explain": true, "policies": policies, "resources": resources, "oldResources": oldResources, "lookups": lookups, "operation": operation},
			{"call": "search", "expression": expression, "document": firstDocument.FindString(resources)},
		} {
			input, err := json.Marshal(call)
			require.NoError(t, err)
			if varies.Match(input) {
				continue
			}
			ctx, cancel := context.WithTimeout(t.Context(), slowest)
			native := string(new(bridge.Bridge).Call(ctx, input))
			wasSlow := ctx.Err() != nil
			cancel()
			if wasSlow {
				t.Skip("the input is too slow to compare")
			}
			require.Equal(t, native, wasm.Call(t, input))
		}
	})
}

var firstDocument = regexp.MustCompile(`(?s)^.*?(\n---|$)`)
