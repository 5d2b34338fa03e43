//go:build e2e

package differential

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
	"github.com/stile-policy/stile/fuzz/differential/kyverno"
)

const library = "../../../shared/corpus/library"

type object = map[string]any

// subject is a policy file of the library, with what its tests supply.
type subject struct {
	name     string // the path within the library
	text     []byte
	policies []*engine.Policy
	specs    []any
	seeds    []object
	values   values
	// exceptions are in CEL, and operation is that of all the requests. The command takes no other for a policy in CEL.
	exceptions []byte
	operation  engine.Operation
}

// values is the part of a values file that the library's tests use.
type values struct {
	APIVersion        string            `json:"apiVersion"`
	Kind              string            `json:"kind"`
	NamespaceSelector []namespaceLabels `json:"namespaceSelector,omitempty"`
	Policies          []policyValues    `json:"policies,omitempty"`
	GlobalValues      object            `json:"globalValues,omitempty"`
}

type namespaceLabels struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

type policyValues struct {
	Name      string        `json:"name"`
	Rules     []namedValues `json:"rules,omitempty"`
	Resources []namedValues `json:"resources,omitempty"`
}

type namedValues struct {
	Name   string `json:"name"`
	Values object `json:"values,omitempty"`
}

var (
	// These are the reasons for which Stile may refuse a policy of the library.
	refusedByName   = regexp.MustCompile(`validate\.(manifests|assert)|matchConditions`)
	callsAService   = regexp.MustCompile(`(?m)^\s+service:\s*\n\s+(url|caBundle|headers):|\bhttp\.(Get|Post|Client)\(`)
	comparedKind    = regexp.MustCompile(`^(ClusterPolicy|Policy|(Namespaced)?(Validating|Mutating|Generating)Policy)$`)
	celInARule      = regexp.MustCompile(`(?m)^\s+cel:`)
	readsTheCluster = regexp.MustCompile(`(?m)^[\s-]+(apiCall|targets):`)
)

// loadLibrary returns the policies to compare, those with CEL or those without, and counts the others by reason.
func loadLibrary(t *testing.T, withCEL bool) (subjects []*subject, leftOut map[string]int) {
	leftOut = map[string]int{}
	require.NoError(t, filepath.WalkDir(library, func(path string, entry os.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case filepath.Ext(path) != ".yaml":
			return nil
		}
		switch s, why := loadSubject(t, path); {
		case s != nil && s.usesCEL() != withCEL:
		case why != "":
			leftOut[why]++
		case s != nil:
			subjects = append(subjects, s)
		}
		return nil
	}))
	return subjects, leftOut
}

func loadSubject(t *testing.T, path string) (_ *subject, whyNot string) {
	s := &subject{name: strings.TrimPrefix(filepath.ToSlash(path), library+"/"), text: readFile(t, path)}
	docs, _ := engine.ParseFile(path, s.text)
	for _, doc := range docs {
		if !comparedKind.MatchString(doc.Kind()) {
			continue
		}
		policy, found := engine.Compile(doc)
		if policy == nil {
			require.Regexp(t, refusedByName, found.Err().Error(), "%s does not compile", s.name)
			return nil, "uses a feature that is refused by name"
		}
		s.policies, s.specs = append(s.policies, policy), append(s.specs, decode(doc.JSON())["spec"])
	}
	if len(s.policies) == 0 {
		return nil, ""
	}
	if callsAService.Match(s.text) {
		return s, "would call a service"
	}
	// Release 1.19 answers these from the other requests of the batch, which are no part of a request's circumstances.
	if kyverno.Release(t) == kyverno.Current && readsTheCluster.Match(s.text) {
		return s, "would take the other requests for its cluster"
	}
	if s.loadTests(t, filepath.Dir(path)); len(s.seeds) == 0 {
		return s, "has no test resources"
	}
	return s, ""
}

// loadTests takes the resources of both kinds of test, and the values file.
func (s *subject) loadTests(t *testing.T, folder string) {
	for _, tests := range []string{".kyverno-test", ".chainsaw-test"} {
		paths, err := filepath.Glob(filepath.Join(folder, tests, "*.y*ml"))
		require.NoError(t, err)
		for _, path := range paths {
			docs, _ := engine.ParseFile(path, readFile(t, path))
			for _, doc := range docs {
				switch {
				case doc.Kind() == "Values":
					require.NoError(t, json.Unmarshal(doc.JSON(), &s.values), path)
				case doc.Name() != "" && doc.Kind() != "" && doc.APIVersion() != "" && !strings.Contains(doc.APIVersion(), "kyverno.io/"):
					if seed := decode(doc.JSON()); hasValidMetadata(seed) {
						s.seeds = append(s.seeds, seed)
					}
				}
			}
		}
	}
	// A test's fixtures of other kinds would only dilute the batch.
	named := slices.DeleteFunc(slices.Clone(s.seeds), func(seed object) bool { return !s.mayMatch(seed["kind"].(string)) })
	if len(named) > 0 {
		s.seeds = named
	}
}

var controllerKinds = []string{"CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"}

func (s *subject) mayMatch(kind string) bool {
	names := func(kind string) bool {
		plural := strings.TrimSuffix(strings.ToLower(kind), "y") + "(s|es|ies)"
		return regexp.MustCompile(`\b`+regexp.QuoteMeta(kind)+`\b`).Match(s.text) || s.isCELKind() && regexp.MustCompile(`\b`+plural+`\b`).Match(s.text)
	}
	return names(kind) || slices.Contains(controllerKinds, kind) && names("Pod")
}

func (s *subject) isCELKind() bool { return s.policies[0].ID().Group == "policies.kyverno.io" }

func (s *subject) usesCEL() bool { return s.isCELKind() || celInARule.Match(s.text) }

func (s *subject) has(ruleType engine.RuleType) bool {
	return slices.ContainsFunc(s.policies, func(policy *engine.Policy) bool {
		return slices.ContainsFunc(policy.Rules(), func(rule engine.Rule) bool { return rule.Type == ruleType })
	})
}

func readFile(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

// decode and encode are for JSON that the engine or this package made.
func decode(text []byte) (o object) {
	if err := json.Unmarshal(text, &o); err != nil {
		panic(err)
	}
	return o
}

func encode(v any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(text.Bytes())
}
