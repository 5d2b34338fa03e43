package workload

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel" // Half of the library is in CEL.
)

// The counts keep the workloads from changing with what the engine can compile.
const (
	libraryPolicies    = 142
	libraryCELPolicies = 83
)

var (
	// celRule marks a ClusterPolicy that repeats another of the library in CEL.
	celRule           = regexp.MustCompile(`(?m)^\s+cel:`)
	validationActions = regexp.MustCompile(`validationActions:(\s*\[[^]]*\]|(\s*- *["']?\w+["']?)+)`)
)

// Library is every ClusterPolicy of the corpus that only validates and looks
// nothing up, in Audit, on Pods that pass some and fail others.
func (s *Sources) Library() (Workload, error) {
	return s.wholeLibrary(clusterPolicyKind, libraryPolicies)
}

// LibraryInCEL is [Sources.Library] with the corpus's ValidatingPolicies.
func (s *Sources) LibraryInCEL() (Workload, error) {
	return s.wholeLibrary(validatingPolicyKind, libraryCELPolicies)
}

func (s *Sources) wholeLibrary(kind *regexp.Regexp, count int) (Workload, error) {
	const origin = "../shared/corpus/library"
	if s.library == "" {
		return Workload{}, ErrNoCorpus
	}
	paths, err := findPolicyFiles(s.library, kind)
	if err != nil {
		return Workload{}, err
	}
	// Of two policies with one name the later stays, as it would in a cluster.
	byName := map[string][]byte{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return Workload{}, err
		}
		if name, belongs := libraryMember(path, content); belongs {
			byName[name] = inAudit(content)
		}
	}
	if len(byName) != count {
		return Workload{}, fmt.Errorf("%s has %d validate policies that look nothing up, not %d", origin, len(byName), count)
	}
	w := Workload{Policies: Policies{Origin: origin}, Phase: Validate, Want: Allowed, MinPasses: count / 4}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		w.Policies.Files = append(w.Policies.Files, File{name + ".yaml", byName[name]})
	}
	w.Reviews, err = s.podReviews(TypicalPod, unchanged)
	return w, err
}

// libraryMember returns the name of a file's policy, if that only validates and looks nothing up.
func libraryMember(path string, content []byte) (name string, belongs bool) {
	if celRule.Match(content) {
		return "", false
	}
	policies, diagnostics := engine.Load(path, content)
	if diagnostics.Err() != nil || len(policies) != 1 {
		return "", false
	}
	policy := policies[0]
	doesMore := slices.ContainsFunc(policy.Rules(), func(rule engine.Rule) bool { return rule.Type != engine.RuleValidate })
	return policy.ID().Name, !doesMore && len(policy.Queries()) == 0
}

func inAudit(content []byte) []byte {
	content = actionField.ReplaceAll(content, []byte("${1}"+audit))
	return validationActions.ReplaceAll(content, []byte("validationActions: [Audit]"))
}
