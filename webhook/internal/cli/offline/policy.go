package offline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel" // Policies may be in CEL.
)

// Policy is a compiled policy, with what the command line needs beside it.
type Policy struct {
	ID    engine.PolicyID
	Rules []engine.Rule
	Doc   engine.Document

	compiled *engine.Policy
	// unscored policies report a failure as a warning.
	unscored    bool
	readsImages bool
}

// Policies compiles the policies in the given files and folders.
func (l *Loader) Policies(paths ...string) []*Policy {
	return l.holdings(paths, func(engine.Document) bool { return false }).Policies
}

// PoliciesAndConfigMaps also keeps the ConfigMaps that stand beside the policies, for their look-ups.
func (l *Loader) PoliciesAndConfigMaps(paths ...string) Holdings {
	return l.holdings(paths, func(doc engine.Document) bool { return doc.APIVersion() == "v1" && doc.Kind() == "ConfigMap" })
}

func newPolicy(doc engine.Document) (*Policy, engine.Diagnostics) {
	if !doc.IsPolicy() {
		return nil, leaveOut(doc, "a policy")
	}
	compiled, found := engine.Compile(doc)
	return policyOf(doc, compiled), found
}

func policyOf(doc engine.Document, compiled *engine.Policy) *Policy {
	if compiled == nil {
		return nil
	}
	unscored := compiled.Annotation("policies.kyverno.io/scored") == "false"
	policy := &Policy{ID: compiled.ID(), Rules: compiled.Rules(), Doc: doc, compiled: compiled, unscored: unscored}
	policy.readsImages = policy.Asks(engine.QueryImages)
	return policy
}

// StoredPolicy compiles a policy as the server does, and reports only its errors.
func (l *Loader) StoredPolicy(doc engine.Document) *Policy {
	compiled, found := engine.CompileStored(doc)
	for _, problem := range found {
		if problem.Message = fmt.Sprintf("%s %s: %s", doc.Kind(), path.Join(doc.Namespace(), doc.Name()), problem.Message); !problem.Warning {
			l.Report(problem)
		}
	}
	return policyOf(doc, compiled)
}

// Scanned is that part of [engine.Policy.Background].
func (p *Policy) Scanned() []engine.Trigger { return p.compiled.Background().Scanned }

const exceptionKind = "PolicyException"

// Exceptions compiles the PolicyExceptions in the given files and folders.
func (l *Loader) Exceptions(paths ...string) []*Policy {
	return loadObjects(l, paths, func(doc engine.Document) (*Policy, engine.Diagnostics) {
		if doc.Kind() != exceptionKind || doc.APIVersion() == "" {
			return nil, leaveOut(doc, "a PolicyException")
		}
		return newPolicy(doc)
	})
}

// ExceptionsAmong compiles those of resources that are PolicyExceptions.
func (l *Loader) ExceptionsAmong(resources []*Resource) []*Policy {
	var exceptions []*Policy
	for _, resource := range resources {
		if resource.ID.Kind == exceptionKind && resource.Doc.IsPolicy() {
			exception, found := newPolicy(resource.Doc)
			if l.Report(found...); exception != nil {
				exceptions = append(exceptions, exception)
			}
		}
	}
	return exceptions
}

// IsException reports whether p is a PolicyException.
func (p *Policy) IsException() bool { return p.ID.Kind == exceptionKind }

// IsBinding reports whether p only puts one of Kubernetes' own policies into force.
func (p *Policy) IsBinding() bool { return strings.HasSuffix(p.ID.Kind, "Binding") }

func (p *Policy) isAttached() bool { return p.IsException() || p.IsBinding() }

// Triggers are the requests that any of the policy's rules can match.
func (p *Policy) Triggers() []engine.Trigger {
	triggers := p.compiled.Webhook().Triggers
	for _, job := range p.compiled.Background().Jobs {
		triggers = append(triggers, job.Triggers...)
	}
	return append(triggers, p.Scanned()...)
}

// QueriesOf returns the queries of all the policies.
func QueriesOf(policies []*Policy) (queries []engine.Query) {
	for _, policy := range policies {
		queries = append(queries, policy.compiled.Queries()...)
	}
	return queries
}

// Asks reports whether the policy has a look-up of one of the types.
func (p *Policy) Asks(types ...engine.QueryType) bool {
	return slices.ContainsFunc(p.compiled.Queries(), func(q engine.Query) bool { return slices.Contains(types, q.Type) })
}

// ReadsNamespaces reports whether the policy needs a namespace or its labels.
func (p *Policy) ReadsNamespaces() bool {
	return p.Asks(engine.QueryNamespaceLabels, engine.QueryNamespace)
}

// ReadsImages reports whether the policy verifies images or reads their metadata.
func (p *Policy) ReadsImages() bool { return p.readsImages }

// VerifiesImages reports whether a rule, which may be a controller's, is one of verifyImages or of an ImageValidatingPolicy.
func (p *Policy) VerifiesImages(rule string) bool {
	if !p.readsImages || p.ID.Group != "kyverno.io" {
		return strings.HasSuffix(p.ID.Kind, "ImageValidatingPolicy")
	}
	type written struct {
		Name         string
		VerifyImages []json.RawMessage
	}
	var policy struct{ Spec struct{ Rules []written } }
	_ = json.Unmarshal(p.Doc.JSON(), &policy) // It has been compiled.
	return slices.ContainsFunc(policy.Spec.Rules, func(r written) bool {
		return len(r.VerifyImages) > 0 && (rule == r.Name || rule == ControllerRuleName(r.Name, false) || rule == ControllerRuleName(r.Name, true))
	})
}

// Distinct drops a policy that is given twice, and reports two different
// policies that share an identity: a cluster could hold only one of them.
func (l *Loader) Distinct(policies []*Policy) []*Policy {
	first := make(map[engine.PolicyID]*Policy, len(policies))
	return slices.DeleteFunc(policies, func(policy *Policy) bool {
		earlier, seen := first[policy.ID]
		if !seen {
			first[policy.ID] = policy
		} else if !bytes.Equal(earlier.Doc.JSON(), policy.Doc.JSON()) {
			l.Report(policy.Doc.Errorf("/metadata/name", "%s %s is already defined at %s", policy.ID.Kind, policy.ID, earlier.Doc.Position("")))
		}
		return seen
	})
}

func (p *Policy) mutates() bool { return p.has(engine.RuleMutate) }

// HasMutateRules reports whether the policy is of a kyverno.io kind, and changes resources or existing targets.
func (p *Policy) HasMutateRules() bool {
	return p.ID.Group == "kyverno.io" && (p.mutates() || p.has(engine.RuleMutateExisting))
}

func (p *Policy) has(ruleType engine.RuleType) bool {
	return slices.ContainsFunc(p.Rules, func(rule engine.Rule) bool { return rule.Type == ruleType })
}

// leaveOut says that a document is not what was wanted: by a warning if it has another type, and by an error if it has none.
func leaveOut(doc engine.Document, what string) engine.Diagnostics {
	if doc.Kind() == "" || doc.APIVersion() == "" {
		return engine.Diagnostics{doc.Errorf("", "this document has no apiVersion or no kind, so it cannot be %s", what)}
	}
	problem := doc.Errorf("/kind", "%s %s is not %s, and is left out", doc.APIVersion(), doc.Kind(), what)
	problem.Warning = true
	return engine.Diagnostics{problem}
}
