package bench

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/input/scenario"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/engine"
)

func forTenantPolicies(b *testing.B, ruleCounts []int, run func(*testing.B, workload.Policies)) {
	for _, scope := range []workload.Scope{workload.Namespaced, workload.ClusterWide} {
		for _, rules := range ruleCounts {
			b.Run(fmt.Sprintf("policies=tenant/scope=%s/rules=%d", scope, rules), func(b *testing.B) {
				run(b, open(b, scenario.Tenant(rules, scope, workload.Mutate)).Policies)
			})
		}
	}
}

func load(b *testing.B, policies workload.Policies) *engine.Set {
	set, err := inproc.Load(policies)
	require.NoError(b, err)
	return set
}

// heapChild is set in a process that runs one benchmark only to weigh its set.
const heapChild = "STILE_BENCH_HEAP_CHILD"

// heapPerPolicy runs this benchmark again in a new process. In this one, what
// earlier sets left in the engine's intern tables would hide part of the cost.
func heapPerPolicy(b *testing.B) float64 {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(b.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench="+pattern)
	child.Env = append(os.Environ(), heapChild+"=1")
	output, err := child.CombinedOutput()
	require.NoError(b, err, "%s", output)
	_, figure, _ := strings.Cut(string(output), heapChild+"=")
	var bytes float64
	_, err = fmt.Sscan(figure, &bytes)
	require.NoError(b, err, "%s", output)
	return bytes
}

// BenchmarkLoad times the way from files' bytes to a set, and reports the heap
// that the set keeps for each policy.
func BenchmarkLoad(b *testing.B) {
	run := func(b *testing.B, policies workload.Policies) {
		if os.Getenv(heapChild) != "" {
			before := measure.LiveHeap()
			set := load(b, policies)
			kept := measure.LiveHeap() - before
			runtime.KeepAlive(policies)
			fmt.Printf("%s=%f\n", heapChild, kept/float64(set.Len()))
			b.SkipNow()
		}
		b.ReportAllocs()
		for b.Loop() {
			// The last set, until it is collected, would lend its interned parts to this one.
			b.StopTimer()
			runtime.GC()
			b.StartTimer()
			load(b, policies)
		}
		b.ReportMetric(heapPerPolicy(b), "heap-B/policy")
	}
	b.Run("policies=pss", func(b *testing.B) { run(b, typicalPSS(b).Policies) })
	forTenantPolicies(b, []int{700, 7_000, 70_000}, run)
}

// BenchmarkReplace times putting one compiled policy in the place of another in
// a full set.
func BenchmarkReplace(b *testing.B) {
	forTenantPolicies(b, []int{700, 7_000, 70_000}, func(b *testing.B, policies workload.Policies) {
		replace, err := inproc.Replace(load(b, policies), policies)
		require.NoError(b, err)
		loop(b, replace)
	})
}
