// Package policyfiles keeps a policy set in step with files and folders.
package policyfiles

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

const (
	// Between these bounds, polling takes a hundredth of the time.
	minPoll, maxPoll = time.Second, 5 * time.Second
	pollsRestFor     = 100
	// settle is how long the files must hold still before they are read.
	settle = 500 * time.Millisecond
)

// Source is the policies under some paths.
type Source struct {
	// Changed, if it is set before [Source.Watch], hears of each new set.
	Changed func()

	paths []string
	log   *slog.Logger
	set   atomic.Pointer[engine.Set]

	good  map[string]*file // the files that set was made from
	tried snapshot         // the last state that was loaded, well or not
}

// Load compiles the policies under paths. It fails unless all of them compile
// and there is at least one.
func Load(paths []string, log *slog.Logger) (*Source, error) {
	if slices.Contains(paths, files.Stdin) {
		return nil, errors.New("standard input cannot be watched for changes: name a file or a folder")
	}
	s := &Source{paths: paths, log: log, tried: scan(paths)}
	loaded, err := s.build(s.tried)
	if err != nil {
		return nil, err
	}
	s.publish(loaded)
	debug.FreeOSMemory()
	return s, nil
}

// Current returns the last set that was good.
func (s *Source) Current() *engine.Set { return s.set.Load() }

// Watch follows the files until ctx ends.
func (s *Source) Watch(ctx context.Context) {
	for pause := minPoll; loop.Sleep(ctx, pause); {
		start := time.Now()
		state := scan(s.paths)
		pause = min(max(pollsRestFor*time.Since(start), minPoll), maxPoll)
		if state.equal(s.tried) {
			continue
		}
		isRunning := loop.Sleep(ctx, settle)
		if isRunning && state.equal(scan(s.paths)) {
			s.reload(state)
			debug.FreeOSMemory()
		}
	}
}

func (s *Source) reload(state snapshot) {
	loaded, err := s.build(state)
	if !state.equal(scan(s.paths)) {
		return // what was read may be half of a write; the next poll sees the rest
	}
	s.tried = state

	const keeping = "keeping the last good policies"
	if problems, ok := errors.AsType[*Problems](err); ok {
		problems.errors.log(s.log.Error)
		s.log.Error(keeping, "errors", problems.errors.count)
	} else if err != nil {
		s.log.Error(keeping, "error", err)
	} else {
		s.publish(loaded)
	}
}

// loadResult is a good load.
type loadResult struct {
	files    []file
	set      *engine.Set
	warnings sample
}

func (s *Source) build(state snapshot) (loadResult, error) {
	if state.err != nil {
		return loadResult{}, state.err
	}
	compiled, problems := compileAll(slices.Sorted(maps.Keys(state.stats)), state.stats, s.good)
	policies := collect(compiled, &problems)
	if problems.errors.count > 0 {
		return loadResult{}, &problems
	}
	if !slices.ContainsFunc(policies, func(p *engine.Policy) bool { return len(p.Rules()) > 0 }) { // An exception has no rule.
		return loadResult{}, fmt.Errorf("there is no policy in %q", s.paths)
	}
	return loadResult{compiled, engine.NewSet(policies...), problems.warnings}, nil
}

func (s *Source) publish(g loadResult) {
	s.good = make(map[string]*file, len(g.files))
	for i := range g.files {
		s.good[g.files[i].name] = &g.files[i]
	}
	logRemoved(s.set.Swap(g.set), g.set, s.log)
	g.warnings.log(s.log.Warn)
	s.log.Info("loaded policies", "policies", g.set.Len(), "files", len(g.files))
	if s.Changed != nil {
		s.Changed()
	}
}

func logRemoved(before, after *engine.Set, log *slog.Logger) {
	if before == nil {
		return
	}
	gone := map[engine.PolicyID]bool{}
	for policy := range before.All() {
		gone[policy.ID()] = true
	}
	for policy := range after.All() {
		delete(gone, policy.ID())
	}
	if ids := slices.Collect(maps.Keys(gone)); len(ids) > 0 {
		log.Warn("policies were removed", "count", len(ids), "among them", fmt.Sprint(ids[:min(len(ids), maxShown)]))
	}
}
