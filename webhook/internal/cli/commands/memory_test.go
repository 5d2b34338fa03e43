package commands

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Every Pod fails this policy, after a look-up of a ConfigMap that comes after it.
const sizesPolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: sizes}
spec:
  rules:
  - name: mark
    match: {any: [{resources: {kinds: [Pod]}}]}
    mutate: {patchStrategicMerge: {metadata: {labels: {seen: "yes"}}}}
  - name: small
    match: {any: [{resources: {kinds: [Pod]}}]}
    context: [{name: limits, configMap: {name: limits, namespace: default}}]
    validate:
      message: "{{ request.object.spec.note }}"
      pattern: {spec: {size: "{{ limits.data.size }}"}}
`

const noteBytes = 8 << 10

func podsAndLimits(pods int) (objects []string) {
	for i := range pods {
		objects = append(objects, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p%d"}, "spec": {"size": "large", "note": %q}}`, i, strings.Repeat("x", noteBytes)))
	}
	return append(objects, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "limits"}, "data": {"size": "small"}}`)
}

var inputShapes = map[string]func(objects []string) string{
	"documents": func(objects []string) string { return strings.Join(objects, "\n---\n") },
	"YAML List": func(objects []string) string { return "items:\n- " + strings.Join(objects, "\n- ") + "\nkind: List\n" },
	"JSON List": func(objects []string) string { return `{"items":[` + strings.Join(objects, ",") + `],"kind":"List"}` },
}

// heapProbe is a context and an output that note the largest live heap. A command
// asks its context after each batch, and writes when all is judged.
type heapProbe struct {
	context.Context
	mu      sync.Mutex
	calls   int
	written int
	peak    uint64
}

func (p *heapProbe) measure() {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	p.peak = max(p.peak, stats.HeapAlloc)
}

func (p *heapProbe) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls++
	if p.calls >= 256 && p.calls&(p.calls-1) == 0 { // The engine asks too, far too often to collect each time.
		p.measure()
	}
	return p.Context.Err()
}

func (p *heapProbe) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.written == 0 {
		p.measure()
	}
	p.written += len(text)
	return len(text), nil
}

func liveHeapOf(t *testing.T, line, shape string, pods int) int64 {
	t.Helper()
	require.NoError(t, os.WriteFile("pods.yaml", []byte(inputShapes[shape](podsAndLimits(pods))), 0o600))
	stdin, err := os.Open("pods.yaml")
	require.NoError(t, err)
	defer func() { assert.NoError(t, stdin.Close()) }()
	probe := &heapProbe{Context: t.Context()}
	require.Equal(t, 1, Run(probe, strings.Fields(line), stdin, probe, io.Discard))
	require.Greater(t, probe.written, pods*100, "every Pod is in the output")
	return int64(probe.peak)
}

func TestMemoryDoesNotGrowWithTheInput(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // What another worker allocates during a collection counts as live.
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("policy.yaml", []byte(sizesPolicy), 0o600))
	for line, shape := range map[string]string{
		"apply policy.yaml -r -":                                    "documents",
		"apply policy.yaml -r pods.yaml -t --detailed-results":      "YAML List",
		"apply policy.yaml -r - --output-format json":               "JSON List",
		"apply policy.yaml -r . --output-format yaml":               "documents",
		"apply policy.yaml -r - --output-format junit":              "YAML List",
		"apply policy.yaml -r - --output-format sarif":              "JSON List",
		"apply policy.yaml -r - --policy-report":                    "documents",
		"apply policy.yaml -r - --generate-exceptions":              "documents",
		"apply policy.yaml -r - --stdin --output .out/mutated.yaml": "documents",
		"scan policy.yaml -r -":                                     "JSON List",
		"scan policy.yaml -r pods.yaml --output-format html":        "YAML List",
	} {
		t.Run(line, func(t *testing.T) {
			const few, many = 200, 1000
			growth := liveHeapOf(t, line, shape, many) - liveHeapOf(t, line, shape, few)
			assert.Less(t, growth, int64((many-few)*noteBytes*3/4), "less than one copy of the added Pods")
		})
	}
}

func TestLookUpsFindAnObjectAtTheEndOfALargeInput(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("policy.yaml", []byte(sizesPolicy), 0o600))
	for name, shape := range inputShapes {
		run := runLine(t, "apply policy.yaml -r -", shape(podsAndLimits(200)))
		assert.Equal(t, 200, strings.Count(run.stdout, `found "large", expected small`), name)
	}
}
