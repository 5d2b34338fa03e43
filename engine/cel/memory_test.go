package cel_test

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// In these texts # is a number that no other place has, so that nothing is shared.

func tenantRule(body string) string {
	return `{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: p, namespace: shop}, spec: {validationFailureAction: Enforce, rules: [
		{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, ` + body + `}]}}`
}

func tenantCEL(constraints, expression string) string {
	return `{apiVersion: policies.kyverno.io/v1, kind: NamespacedValidatingPolicy, metadata: {name: p, namespace: shop}, spec: {validationActions: [Deny],
		matchConstraints: {resourceRules: [` + constraints + `]}, validations: [{expression: ` + strconv.Quote(expression) + `}]}}`
}

const podRules = `{apiGroups: [""], apiVersions: [v1], resources: [pods]}`

var lastNumber int

func compileNumbered(t *testing.T, text string) (*engine.Policy, engine.Diagnostics) {
	var numbered strings.Builder
	for i, piece := range strings.Split(text, "#") {
		if lastNumber++; i > 0 {
			fmt.Fprint(&numbered, lastNumber)
		}
		numbered.WriteString(piece)
	}
	docs, diagnostics := engine.ParseFile("policy.yaml", []byte(strings.ReplaceAll(numbered.String(), "\t", " ")))
	require.NoError(t, diagnostics.Err())
	return engine.CompileStored(docs[0])
}

func liveHeap() int {
	var stats runtime.MemStats
	for range 3 { // Pools and cleanups take more than one.
		runtime.GC()
	}
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func workload(t *testing.T, name string) string {
	text, err := os.ReadFile("../../testdata/workloads/" + name)
	require.NoError(t, err)
	_, policy, _ := strings.Cut(string(text), "\napiVersion")
	return "apiVersion" + policy
}

func TestSizeIsNearTheLiveHeap(t *testing.T) {
	times := strings.Repeat
	inCEL := func(expression string) string { return tenantCEL(podRules, expression) }
	inJMESPath := func(expression string) string {
		return tenantRule(`validate: {deny: {conditions: [{key: ` + strconv.Quote("{{ "+expression+" }}") + `, operator: Equals, value: 1}]}}`)
	}
	long := "'" + times("b", 200) + "'"
	texts := map[string]string{
		"a tenant's":        strings.NewReplacer("54005", "#", "background: true", "", "hostIPC", "h#", "privileged", "p#", "runAsNonRoot", "r#", "ALL", "A#", "RuntimeDefault", "R#").Replace(workload(t, "tenant-policy.yaml")),
		"a tenant's in CEL": strings.NewReplacer("securityContext", "s#", "host", "h#", "initC", "i#").Replace(strings.Replace(workload(t, "tenant-policy-cel.yaml"), "object.spec.containers", "dyn(object).spec.containers", 1)),
		"the smallest":      tenantRule(`validate: {deny: {}}`),
		"repeats":           inCEL(`object.kind.matches('#` + times("[a-z]{1000}", 10) + `')`),
		"anchored classes":  inCEL(`object.kind.matches(r'^#\pL{100}$')`),
		"alternatives":      inCEL(`object.kind.matches(r'^#(?:\p{Lu}a|\p{Ll}b|\pNc){20}$')`),
		"a name's pattern":  inCEL(`object.kind.matches('^#[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')`),
		"every match":       inCEL(`(object.kind + ` + long + `).findAll('#` + times("[a-z]{1000}", 3) + `') == []`),
		"regex.replace":     inCEL(`regex.replace(object.kind + ` + long + `, '#` + times("[a-z]{1000}", 3) + `', '') == ''`),
		"calls":             inCEL(times(`object.a#.size() > 1 || `, 40) + `true`),
		"loops":             inCEL(times(`object.a#.all(x, x.b) || `, 40) + `true`),
		"a list":            inCEL(`object.kind in [` + times(`'#', `, 500) + `'']`),
		"conditions":        strings.Replace(tenantRule(`validate: {deny: {}}`), "rules:", `webhookConfiguration: {matchConditions: [{name: c, expression: "object.kind.matches('#[a-z]{1000}')"}]}, rules:`, 1),
		"regex_match":       inJMESPath(`regex_match('^#\pL{50}$', 'a')`),
		"computed patterns": inJMESPath(`[` + times(`regex_match(join('', ['#', '[a-z]{290}']), 'a'), `, 10) + `@][0]`),
		"paths":             inJMESPath(`[` + times(`request.a#[0].b, `, 300) + `@]`),
		"a literal":         inJMESPath("contains(`[" + times(`[],`, 2000) + "#]`, 'a')"),
		"variables":         tenantRule(`validate: {message: "` + times(`{{request.a#}} `, 300) + `", deny: {}}`),
		"fields":            tenantRule(`validate: {pattern: {` + times(`a#: "b#*", `, 500) + `}}`),
		"items":             tenantRule(`validate: {pattern: {a: [` + times(`#, `, 500) + `]}}`),
		"operands":          tenantRule(`validate: {pattern: {a: "` + times(`>#|`, 500) + `1"}}`),
		"references":        tenantRule(`validate: {pattern: {a: "` + times(`b#|`, 100) + `b", ` + times(`c#: "$(./../a)", `, 10) + `}}`),
		"a list in a text":  tenantRule(`validate: {deny: {conditions: [{key: a, operator: AnyIn, value: '[` + times(`"",`, 2000) + `"#"]'}]}}`),
		"a long pointer":    tenantRule(`mutate: {patchesJson6902: "[{op: add, path: ` + times(`/a`, 400) + `#, value: 1}]"}`),
		"an extractor":      tenantRule(`imageExtractors: {Pod: [{path: ` + times(`/a`, 4000) + `#}]}, validate: {deny: {}}`),
		"anchors":           tenantRule(`mutate: {patchStrategicMerge: {` + times(`a#: {+(b): #}, `, 500) + `}}`),
		"a JSON patch":      tenantRule(`mutate: {patchesJson6902: "[` + times(`{op: add, path: /a/b/#, value: [1,1,1,1]}, `, 200) + `]"}`),
		"values":            tenantRule(`validate: {deny: {conditions: [{key: a, operator: AnyIn, value: [` + times(`a#, `, 500) + `]}]}}`),
		"comparisons":       tenantRule(`validate: {deny: {conditions: [` + times(`{key: a#, operator: Equals, value: b#}, `, 200) + `]}}`),
		"filters":           tenantRule(`exclude: {any: [` + times(`{resources: {name: a#}}, `, 200) + `]}, validate: {deny: {}}`),
		"rules":             tenantRule(times(`validate: {deny: {}}}, {name: r#, match: {resources: {kinds: [K#]}}, `, 100) + `validate: {deny: {}}`),
	}
	// Every policy lives to the end. The tables for sharing would otherwise be the last to hold one case's
	// parts, and a later case that pushed those out would seem smaller by as much.
	var policies []*engine.Policy
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		text := texts[name]
		first, diagnostics := compileNumbered(t, text)
		if !assert.NoError(t, diagnostics.Err(), name) {
			continue
		}
		copies := max(2<<20/first.Size(), 3)
		policies = slices.Grow(append(policies, first), copies)
		before, size := liveHeap(), 0
		for range copies {
			policy, _ := compileNumbered(t, text)
			judgeStored(t, engine.NewSet(policy), podInShop, engine.Options{}) // It fills the caches.
			policies, size = append(policies, policy), size+policy.Size()
		}
		heap := liveHeap() - before
		t.Logf("%-20s size %8d, heap %8d", name, size/copies, heap/copies)
		assert.Greater(t, size, heap*9/10, name)
		assert.Less(t, size, heap*5, name)
	}
	runtime.KeepAlive(policies)
}

func TestSizeDoesNotDependOnWhatIsShared(t *testing.T) {
	for _, text := range []string{workload(t, "tenant-policy.yaml"), workload(t, "tenant-policy-cel.yaml"), tenantRule(`validate: {message: "{{ regex_match('a+', 'b') }}", deny: {}}`)} {
		first, _ := compileNumbered(t, text)
		second, _ := compileNumbered(t, text)
		assert.Equal(t, first.Size(), second.Size())
		assert.Equal(t, first.SharedParts(), second.SharedParts())
	}
}

func TestWhatIsTooLargeIsNotBuilt(t *testing.T) {
	names := "[" + strings.Repeat("a#, ", 300) + "]"
	for name, text := range map[string]string{
		"repeats":  tenantCEL(podRules, `object.kind.matches('`+strings.Repeat("[a-z]{1000}", 1000)+`')`),
		"classes":  tenantCEL(podRules, `object.kind.matches(r'`+strings.Repeat(`\pL`, 20_000)+`')`),
		"triggers": tenantCEL(podRules+`, {apiGroups: `+names+`, apiVersions: `+names+`, resources: `+names+`}`, "true"),
		"kinds":    strings.Replace(tenantRule(`validate: {deny: {}}`), "[Pod]", "[Pod, "+strings.Repeat("K#, ", 5000)+"]", 1),
	} {
		compileNumbered(t, tenantCEL(podRules, "true")) // The environment is built once.
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		standIn, diagnostics := compileNumbered(t, text)
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, diagnostics.Err(), "too large", name)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32<<20), name)
		assert.Less(t, standIn.Size(), 8<<10, name)
		assert.False(t, judgeStored(t, engine.NewSet(standIn), podInShop, engine.Options{}).Allowed(), name)
	}
}

func TestAStandInIsSmallAndFollowsTheFailurePolicy(t *testing.T) {
	t.Run("exact", func(t *testing.T) { checkStandIns(t, (*engine.Policy).StandIn) })
	t.Run("wide", func(t *testing.T) { checkStandIns(t, (*engine.Policy).WideStandIn) })
}

func checkStandIns(t *testing.T, standInFor func(*engine.Policy, string) *engine.Policy) {
	passes := tenantRule(`validate: {pattern: {kind: Pod}}`)
	manyNames := strings.Replace(passes, "kinds: [Pod]", "kinds: [Pod], names: ['*', "+strings.Repeat("a#, ", 500)+"]", 1)
	manyKinds := strings.Replace(passes, "[Pod]", "[Pod, "+strings.Repeat("K#, ", 500)+"]", 1)
	manyResources := tenantCEL(strings.Replace(podRules, "[pods]", "[pods, "+strings.Repeat("k#, ", 500)+"]", 1), "true")
	mutates := strings.Replace(manyKinds, `validate: {pattern: {kind: Pod}}`, `mutate: {patchStrategicMerge: {kind: Pod}}`, 1)
	for _, text := range []string{passes, manyNames, manyKinds, mutates, tenantCEL(podRules, "true"), manyResources} {
		allows := func(text string) bool {
			policy, diagnostics := compileNumbered(t, text)
			require.NoError(t, diagnostics.Err())
			standIn := standInFor(policy, "no room")
			assert.Less(t, standIn.Size(), 8<<10)
			assert.Equal(t, policy.ID(), standIn.ID())
			return judgeStored(t, engine.NewSet(standIn), podInShop, engine.Options{}).Allowed()
		}
		assert.False(t, allows(text), "%.300s", text)
		assert.True(t, allows(strings.Replace(text, "spec: {", "spec: {failurePolicy: Ignore, ", 1)), "%.300s", text)
		assert.True(t, allows(strings.Replace(text, "namespace: shop", "namespace: other", 1)), "%.300s", text)
		if text != mutates {
			assert.True(t, allows(strings.NewReplacer("Enforce", "Audit", "Deny", "Audit").Replace(text)), "%.300s", text)
		}
	}
}

var podInShop = engine.Attributes{Object: []byte(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}}`)}

func TestDeletedPoliciesLeaveLittleInTheTablesForSharing(t *testing.T) {
	operands := `"` + strings.Repeat(">1|", 600) + `#"`
	for name, text := range map[string]string{
		"a pattern": tenantRule(`validate: {pattern: {a: ` + operands + `}}`),
		"a patch":   tenantRule(`mutate: {patchStrategicMerge: {(a): ` + operands + `, b: c}}`),
		"a block":   tenantRule(`exclude: {any: [` + strings.Repeat(`{resources: {name: a#}}, `, 35) + `]}, validate: {deny: {}}`),
	} {
		const copies = 100
		before, size := liveHeap(), 0
		for range copies {
			policy, diagnostics := compileNumbered(t, text)
			require.NoError(t, diagnostics.Err(), name)
			size += policy.Size()
		}
		left := liveHeap() - before
		t.Logf("%-10s size %8d, left %8d", name, size/copies, left/copies)
		assert.Less(t, left, copies*4<<10, name) // Their strings stay for a while.
	}
}
