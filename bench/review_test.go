package bench

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/input/scenario"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

func open(tb testing.TB, s scenario.Scenario) workload.Workload {
	tb.Helper()
	sources, err := workload.Open()
	require.NoError(tb, err)
	w, err := s.Build(sources)
	if errors.Is(err, workload.ErrNoCorpus) {
		tb.Skip(err)
	}
	require.NoError(tb, err)
	return w
}

// typicalPSS has the corpus's policies if it is there, and the repository's if not.
func typicalPSS(tb testing.TB) workload.Workload {
	return open(tb, scenario.Scenario{Build: func(s *workload.Sources) (workload.Workload, error) {
		return s.PSS(workload.TypicalPod, workload.Allowed)
	}})
}

// BenchmarkReview times one review, from request bytes to reply bytes.
func BenchmarkReview(b *testing.B) { benchmarkDecisions(b, scenario.Reviews()) }

// BenchmarkTenants times one tenant's review among more and more tenants.
func BenchmarkTenants(b *testing.B) {
	benchmarkDecisions(b, scenario.Tenants(2, 70, 700, 7_000, 70_000))
}

// BenchmarkCrowd times one Deployment that every policy mutates.
func BenchmarkCrowd(b *testing.B) { benchmarkDecisions(b, scenario.Crowds(scenario.CrowdSizes...)) }

// BenchmarkSelectors times one team's review among more and more policies, or exceptions, for other teams.
func BenchmarkSelectors(b *testing.B) { benchmarkDecisions(b, scenario.Selectors(1, 3_500, 35_000)) }

// BenchmarkParse times the engine's parsing of the PSS reviews, alone.
func BenchmarkParse(b *testing.B) { loop(b, inproc.Parse(typicalPSS(b).Reviews)) }

// BenchmarkJSON times the yardsticks, which read the PSS reviews and decide nothing.
func BenchmarkJSON(b *testing.B) {
	reviews := typicalPSS(b).Reviews
	b.Run("func=Valid", func(b *testing.B) { loop(b, inproc.Valid(reviews)) })
	b.Run("func=Unmarshal", func(b *testing.B) { loop(b, inproc.Unmarshal(reviews)) })
}

func benchmarkDecisions(b *testing.B, scenarios []scenario.Scenario) {
	for _, s := range scenarios {
		b.Run(s.Name, func(b *testing.B) {
			decider, err := inproc.New(open(b, s))
			require.NoError(b, err)
			loop(b, decider.Next)
		})
	}
}

func loop(b *testing.B, operation func() error) {
	b.ReportAllocs()
	for b.Loop() {
		if err := operation(); err != nil {
			b.Fatal(err)
		}
	}
}

// TestScenariosGetTheirDecisions keeps the benchmarks working between their runs.
func TestScenariosGetTheirDecisions(t *testing.T) {
	for _, s := range slices.Concat(scenario.Reviews(), scenario.Tenants(2, 70), scenario.Crowds(12), scenario.Selectors(1, 12)) {
		t.Run(s.Name, func(t *testing.T) {
			w := open(t, s)
			decider, err := inproc.New(w)
			require.NoError(t, err)
			for range len(w.Reviews) + 1 {
				require.NoError(t, decider.Next())
			}

			w.Policies.Files = nil
			_, err = inproc.New(w)
			require.Error(t, err, "the workload's check passes without its policies")
		})
	}
}

func TestSelectorProbesNoticeAMissingPolicyOrException(t *testing.T) {
	const count = 12
	sources, err := workload.Open()
	require.NoError(t, err)
	for _, by := range workload.AllSelectors {
		t.Run(string(by), func(t *testing.T) {
			w, err := sources.Selectors(by, count)
			require.NoError(t, err)
			probes, err := sources.SelectorProbes(by, count)
			require.NoError(t, err)
			probe := func(files []workload.File) (failures error) {
				for _, p := range probes {
					p.Policies.Files = files
					_, err := inproc.New(p)
					failures = errors.Join(failures, err)
				}
				return failures
			}
			files := w.Policies.Files
			require.NoError(t, probe(files))
			require.Error(t, probe(files[1:]))
			require.Error(t, probe(files[:len(files)-1]))
		})
	}
}
