package engine

import (
	"sync/atomic"

	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// Policy is a compiled policy or PolicyException. It is immutable but for its note, and keeps nothing of its file.
type Policy struct {
	program *program.Policy
	note    atomic.Value
}

// PolicyID tells a policy from every other. Namespace is "" for a cluster policy.
type PolicyID struct {
	Group     string
	Kind      string
	Namespace string
	Name      string
}

// String returns "name" or "namespace/name".
func (id PolicyID) String() string {
	if id.Namespace == "" {
		return id.Name
	}
	return id.Namespace + "/" + id.Name
}

// Compile compiles a policy, and reports all its problems at once. The policy
// is nil if one of them is an error. A namespaced policy that names no
// namespace is in "default".
func Compile(doc Document) (*Policy, Diagnostics) {
	compiled, found := compile.Policy(doc.doc)
	return newPolicy(compiled), exportDiagnostics(found)
}

func newPolicy(compiled *program.Policy) *Policy {
	if compiled == nil {
		return nil
	}
	policy := &Policy{program: compiled}
	compiled.Handle = policy
	return policy
}

// Load parses a file and compiles the policies in it. It returns those that
// compiled, so check [Diagnostics.Err] before you rely on having all of them.
// Documents that are not policies are passed over with a warning.
func Load(name string, content []byte) ([]*Policy, Diagnostics) {
	docs, diagnostics := ParseFile(name, content)
	var policies []*Policy
	for _, doc := range docs {
		if !doc.IsPolicy() {
			diagnostics = append(diagnostics, notAPolicy(doc))
			continue
		}
		policy, found := Compile(doc)
		diagnostics = append(diagnostics, found...)
		if policy != nil {
			policies = append(policies, policy)
		}
	}
	return policies, diagnostics
}

func notAPolicy(doc Document) Diagnostic {
	if doc.Kind() == "" || doc.APIVersion() == "" {
		return doc.Errorf("", "this document has no apiVersion or no kind, so it cannot be a policy")
	}
	d := doc.Errorf("/kind", "%s %s is not a policy, and is left out", doc.APIVersion(), doc.Kind())
	d.Warning = true
	return d
}

// ID returns the policy's identity.
func (p *Policy) ID() PolicyID { return PolicyID(p.program.ID) }

// Annotation returns one of the annotations that describe a policy's results:
// policies.kyverno.io/title, category, severity or scored. No other is kept.
func (p *Policy) Annotation(key string) string { return p.program.Annotations.Get(key).Str() }

// Rules describes the policy's rules as written, then its controller rules.
// A rule that does two things is listed for each.
func (p *Policy) Rules() []Rule {
	var rules []Rule
	for rule, view := range p.program.AllRules() {
		for phase := range rule.Phases.Each() {
			rules = append(rules, Rule{Name: view.RuleName(nil, rule.Name), Type: ruleTypes[phase]})
		}
	}
	return rules
}

func handleOf(compiled *program.Policy) *Policy { return compiled.Handle.(*Policy) }

// Rule describes one rule of a policy.
type Rule struct {
	Name string
	Type RuleType
}

// RuleType is what a rule does.
type RuleType string

// The types of rule.
const (
	RuleValidate RuleType = "validate"
	RuleMutate   RuleType = "mutate"
	RuleGenerate RuleType = "generate"
	// RuleMutateExisting is a mutate rule with targets.
	RuleMutateExisting RuleType = "mutateExisting"
	// RuleCleanup is the one rule of a cleanup policy, named like the policy. It
	// passes for an object that the policy would delete.
	RuleCleanup RuleType = "cleanup"
)

var ruleTypes = [1 << 8]RuleType{
	program.Validate: RuleValidate, program.Mutate: RuleMutate, program.Generate: RuleGenerate,
	program.MutateExisting: RuleMutateExisting, program.Cleanup: RuleCleanup,
}
