package inproc

import (
	"fmt"

	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel" // Some workloads are in CEL.
)

// Compile compiles every policy, and fails if one is refused.
func Compile(policies workload.Policies) ([]*engine.Policy, error) {
	var all []*engine.Policy
	for _, file := range policies.Files {
		compiled, diagnostics := engine.Load(file.Name, file.Content)
		if err := diagnostics.Err(); err != nil {
			return nil, err
		}
		all = append(all, compiled...)
	}
	return all, nil
}

// Load goes from files' bytes to a set, and fails if a policy is not in it.
func Load(policies workload.Policies) (*engine.Set, error) {
	compiled, err := Compile(policies)
	if err != nil {
		return nil, err
	}
	set := engine.NewSet(compiled...)
	if set.Len() < len(policies.Files) {
		return nil, fmt.Errorf("%d files gave a set of %d policies", len(policies.Files), set.Len())
	}
	return set, nil
}

// Loader returns an operation that loads the policies, and drops the set.
func Loader(policies workload.Policies) func() error {
	return func() error {
		_, err := Load(policies)
		return err
	}
}

// Replace returns an operation that puts a compiled policy in the place of
// another in a set. It rotates through policies from all over the set.
func Replace(set *engine.Set, policies workload.Policies) (func() error, error) {
	const rotation = 64
	var spread workload.Policies
	for i := range rotation {
		spread.Files = append(spread.Files, policies.Files[i*len(policies.Files)/rotation])
	}
	replacements, err := Compile(spread)
	if err != nil {
		return nil, err
	}
	i := -1
	return func() error {
		i = (i + 1) % len(replacements)
		if replaced := set.With(replacements[i]); replaced.Len() != set.Len() {
			return fmt.Errorf("a set of %d policies has %d after a replacement", set.Len(), replaced.Len())
		}
		return nil
	}, nil
}
