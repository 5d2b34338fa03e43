package compile

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// The check_ files find what is wrong with a policy that compiles. None of it
// stops the policy from running from a file. What Kyverno refuses on creation
// is a ClusterErrorf; what it lets through is at most a plain warning, so
// that a policy which is in a cluster today can stay there.

// maxComparisons bounds a check that compares each item of a list with each of another.
const maxComparisons = 10_000

// checker checks the rules of one policy.
type checker struct {
	root, spec cursor.Node
	policy     *program.Policy
	rules      []checkedRule
	hasTargets bool
}

// checkedRule is a rule as written and as compiled.
type checkedRule struct {
	*program.Rule
	node cursor.Node
	uses []cursor.Use
}

func newChecker(root cursor.Node, p *program.Policy) checker {
	return checker{root: root, spec: root.Field("spec"), policy: p}
}

// add takes the rule that was compiled last, whose uses start at firstUse.
func (c *checker) add(n cursor.Node, rule *program.Rule, firstUse int) {
	c.rules = append(c.rules, checkedRule{rule, n, n.Report().Uses[firstUse:]})
	c.hasTargets = c.hasTargets || rule.Phases.Has(program.MutateExisting)
}

// run checks only a policy without errors, since a misspelt field would look like a missing one.
func (c *checker) run() {
	if c.root.Report().Failed() {
		return
	}
	checkName(c.root)
	c.checkSettings()
	for _, rule := range c.rules {
		c.checkMode(rule)
		c.checkSelection(rule)
		c.checkVariables(rule)
		checkContext(rule.node)
		checkConditions(rule.node, "preconditions")
		switch {
		case rule.Phases.Has(program.Validate):
			validate := rule.node.Field("validate")
			checkOverrides(validate.Field("failureActionOverrides"), rule.Validation.Action)
			checkConditions(validate.Field("deny"), "conditions")
		case rule.Phases.Has(program.Generate):
			c.checkGeneration(rule.node)
		case rule.Phases.Has(program.MutateExisting):
			c.checkTargets(rule.node.Field("mutate").Field("targets"))
		}
	}
}

func checkName(root cursor.Node) {
	const longestLabelValue = 63
	if len(root.Value.At("metadata", "name").Str()) > longestLabelValue {
		root.Field("metadata").Field("name").ClusterErrorf("a policy's name can have at most %d bytes", longestLabelValue)
	}
}

func (c *checker) checkSettings() {
	spec := c.spec
	if !c.policy.Admission && !c.policy.Background {
		spec.Field("admission").ClusterErrorf("admission and background are both false, so the policy would never run").Suggest("set one of them to true")
	}
	if !spec.Value.Get("generateExistingOnPolicyUpdate").IsNil() {
		spec.Field("generateExistingOnPolicyUpdate").ClusterErrorf("generateExistingOnPolicyUpdate is no longer read").
			Suggest("write generateExisting under generate")
	}
	for _, keys := range [...][2]string{{"failurePolicy", "failurePolicy"}, {"webhookTimeoutSeconds", "timeoutSeconds"}} {
		if !spec.Value.Get(keys[0]).IsNil() && !spec.Value.At("webhookConfiguration", keys[1]).IsNil() {
			spec.Field(keys[0]).ClusterErrorf("%s is deprecated, and webhookConfiguration.%s overrules it", keys[0], keys[1]).Suggest("remove it")
		}
	}
	if c.root.Value.At("metadata", "annotations", controllersAnnotation).Str() == "all" {
		c.root.Field("metadata").Field("annotations").Field(controllersAnnotation).
			ClusterErrorf(`"all" is no longer a value of this annotation`).Suggest("remove the annotation: all controllers are the default")
	}
	overrides := spec.Field("validationFailureActionOverrides")
	if c.policy.ID.Namespace != "" && overrides.Value.Len() > 0 {
		overrides.ClusterErrorf("a namespaced policy has only one namespace, so it cannot have overrides").Suggest("set failureAction, or use a ClusterPolicy")
	}
	checkOverrides(overrides, c.policy.Action)
}

// checkMode checks that the policy runs at the times that the rule needs.
func (c *checker) checkMode(rule checkedRule) {
	if !c.policy.Admission && c.policy.Background && rule.Phases != program.Validate && !rule.VerifiesImages {
		rule.node.Field("name").ClusterErrorf("only a validate rule can run with admission set to false").Suggest("remove admission: false")
	}
	if rule.Work != nil && rule.Work.Existing && c.policy.MatchConditions != nil {
		rule.Work.Existing = false
		rule.node.Field("name").Warnf("only the API server evaluates matchConditions, so this rule leaves existing objects alone").Suggest("write them as preconditions")
	}
	const onUpdate = "mutateExistingOnPolicyUpdate"
	if rule.Phases == program.Mutate && (c.spec.Value.Get(onUpdate).IsTrue() || rule.node.Value.At("mutate", onUpdate).IsTrue()) {
		rule.node.Field("mutate").ClusterErrorf("%s needs targets", onUpdate).Suggest("list the objects to mutate under targets")
	}
}

// checkOverrides reports a namespace that is given both actions.
func checkOverrides(n cursor.Node, action program.Action) {
	earlier, comparisons := map[program.Mode][]string{}, 0
	for i, override := range action.Overrides {
		opposed := earlier[program.Audit]
		if override.Mode == program.Audit {
			opposed = earlier[program.Enforce]
		}
		for _, namespace := range override.Namespaces {
			comparisons += len(opposed)
			if comparisons > maxComparisons {
				return
			}
			overlaps := func(other string) bool { return wildcard.Match(other, namespace) || wildcard.Match(namespace, other) }
			if at := slices.IndexFunc(opposed, overlaps); at >= 0 {
				n.Items()[i].Field("namespaces").ClusterErrorf("%q conflicts with %q, which an earlier override gives the other action", namespace, opposed[at]).
					Suggest("name each namespace under one action")
				return
			}
		}
		earlier[override.Mode] = append(earlier[override.Mode], override.Namespaces...)
	}
}

func checkException(root cursor.Node, p *program.Policy) {
	if root.Report().Failed() {
		return
	}
	for _, filter := range FiltersOf(root.Field("spec").Field("match")) {
		checkFilter(filter, false)
		if p.Background {
			checkNoUser(filter)
		}
	}
}

func checkCleanup(root cursor.Node, p *program.Policy) {
	if root.Report().Failed() {
		return
	}
	spec := root.Field("spec")
	checkName(root)
	for _, filter := range append(FiltersOf(spec.Field("match")), FiltersOf(spec.Field("exclude"))...) {
		checkFilter(filter, p.ID.Namespace != "")
	}
	checkCancellation(spec)
	for _, entry := range spec.Field("context").Items() {
		if configMap := entry.Field("configMap"); configMap.IsSet() {
			configMap.ClusterErrorf("a cleanup policy cannot have a configMap in its context").Suggest("read the ConfigMap with an apiCall")
		}
	}
	scopes := scopes{rule: spec, phases: program.Cleanup}
	for _, use := range root.Report().Uses {
		scopes.check(use)
	}
}
