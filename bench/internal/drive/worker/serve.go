package worker

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/input/scenario"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// entry is a benchmark, and how to build it.
type entry struct {
	Benchmark
	scenario scenario.Scenario
	// prepare makes the operation of a benchmark that is not a review.
	prepare func(workload.Workload) (measure.Operation, error)
}

// entries leaves out the sets of 7,000 rules and more, which take seconds to
// build. The scaling ratios tie those to the ones here.
func entries() (all []entry) {
	reviews := func(family string, scenarios []scenario.Scenario) {
		for _, s := range scenarios {
			all = append(all, entry{Benchmark{family + "/" + s.Name, true}, s, nil})
		}
	}
	reviews("Review", scenario.Reviews())
	reviews("Tenants", scenario.Tenants(2, 70, 700))
	reviews("Crowd", scenario.Crowds(scenario.CrowdSizes...))
	reviews("Selectors", scenario.Selectors(1, 350))
	load := func(w workload.Workload) (measure.Operation, error) { return inproc.Loader(w.Policies), nil }
	parse := func(w workload.Workload) (measure.Operation, error) { return inproc.Parse(w.Reviews), nil }
	return append(all,
		entry{Benchmark{Name: "Parse"}, scenario.OwnPSS(workload.TypicalPod, workload.Allowed), parse},
		entry{Benchmark{Name: "Load/policies=own-pss"}, scenario.OwnPSS(workload.SmallPod, workload.Allowed), load},
		entry{Benchmark{Name: "Load/policies=tenant/scope=namespaced/rules=2"}, scenario.Tenant(2, workload.Namespaced, workload.Mutate), load},
		entry{Benchmark{Name: "Replace/policies=tenant/scope=namespaced/rules=700"}, scenario.Tenant(700, workload.Namespaced, workload.Mutate), replace})
}

func replace(w workload.Workload) (measure.Operation, error) {
	set, err := inproc.Load(w.Policies)
	if err != nil {
		return nil, err
	}
	return inproc.Replace(set, w.Policies)
}

// server holds the one benchmark that is open.
type server struct {
	sources   *workload.Sources
	entries   []entry
	operation measure.Operation
	decider   *inproc.Decider // nil unless the operation is a review
}

// Serve answers a [Client] until its input ends.
func Serve(in io.Reader, out io.Writer) error {
	sources, err := workload.Open()
	if err != nil {
		return err
	}
	s := server{sources: sources, entries: entries()}
	requests, replies := json.NewDecoder(in), json.NewEncoder(out)
	for {
		var r request
		if err := requests.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		answer, err := s.answer(r)
		if err != nil {
			answer = reply{Error: err.Error()}
		}
		if err := replies.Encode(answer); err != nil {
			return err
		}
	}
}

func (s *server) answer(r request) (answer reply, err error) {
	switch {
	case r.Action == list:
		for _, e := range s.entries {
			answer.Benchmarks = append(answer.Benchmarks, e.Benchmark)
		}
	case r.Action == open:
		answer.Opened, err = s.open(r.Name)
	case r.Action == calibrate && s.operation != nil:
		answer.Count, err = measure.Calibrate(s.operation, r.Turn)
	case r.Action == timeCalls && s.operation != nil:
		answer.Nanos, err = measure.Time(s.operation, r.Count)
	case r.Action == allocate && s.decider != nil:
		answer.Allocated, err = s.decider.Allocations()
	default:
		err = fmt.Errorf("no benchmark is open that can answer %q", r.Action)
	}
	return answer, err
}

func (s *server) open(name string) (Opened, error) {
	s.operation, s.decider = nil, nil
	i := slices.IndexFunc(s.entries, func(e entry) bool { return e.Name == name })
	if i < 0 {
		return Opened{Skipped: "it has no such benchmark"}, nil
	}
	w, err := s.entries[i].scenario.Build(s.sources)
	switch {
	case errors.Is(err, workload.ErrNoCorpus):
		return Opened{Skipped: err.Error()}, nil
	case err != nil:
		return Opened{}, err
	case !s.entries[i].Review:
		s.operation, err = s.entries[i].prepare(w)
	default:
		if s.decider, err = inproc.New(w); err == nil {
			s.operation = s.decider.Next
		}
	}
	opened := Opened{Digest: digest(w)}
	runtime.GC() // No turn pays for the garbage of building.
	return opened, err
}

func digest(w workload.Workload) string {
	sum := sha256.New()
	for _, file := range w.Policies.Files {
		sum.Write(file.Content)
	}
	for _, review := range w.Reviews {
		sum.Write(review.Body)
	}
	return hex.EncodeToString(sum.Sum(nil))
}
