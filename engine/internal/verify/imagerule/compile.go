package imagerule

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/condition"
)

// script is the body of a rule: its verifyImages.
type script []check

// check is one item of verifyImages.
type check struct {
	references, skipped template.Tree
	credentials         credentials
	attestors           []attestorSet
	attestations        []attestation
	// deny, if hasDeny, is evaluated after the attestations.
	deny    *condition.Set
	message *template.Text
	mode    program.Mode

	hasDeny, skipsCache                    bool
	mutatesDigest, needsDigest, isRequired bool
	// onlyAudits is set if the check is enforced nowhere. It then changes no object.
	onlyAudits bool
}

type attestation struct {
	name          string
	predicateType *template.Text
	attestors     []attestorSet
	conditions    []*condition.Set
}

// Needs implements [program.Script].
func (script) Needs() program.Needs { return program.NeedsImages }

// Triggers implements [program.Script]. The rule has a match block.
func (script) Triggers() []program.Trigger { return nil }

func (c *check) verifies() bool { return c.attestors != nil || c.attestations != nil }

func (c *check) pins() bool { return c.mutatesDigest && !c.onlyAudits }

func compileRule(n cursor.Node, rule *program.Rule) {
	var checks script
	rule.Phases, rule.VerifiesImages = program.Validate, true
	rule.Validation = &program.Validation{Action: program.Action{Mode: program.Audit}}
	for _, item := range n.Field("verifyImages").Items() {
		c := compileCheck(item)
		checks = append(checks, c)
		if c.pins() {
			rule.Phases |= program.Mutate
		}
		// The rule has the strictest action of its checks. One that audits says so in its outcome.
		if action := &rule.Validation.Action; c.mode != program.Audit && action.Mode != program.Enforce {
			action.Mode = c.mode
		}
	}
	rule.Script = checks
	if !slices.ContainsFunc(checks, func(c check) bool { return c.verifies() || !c.isRequired }) {
		n.Field("verifyImages").Warnf("images are required to be verified, but this rule has no attestors, so each one fails").
			Suggest("add attestors, or write required: false")
	}
}

func compileCheck(n cursor.Node) (c check) {
	if !n.Required().Allow("type", "imageReferences", "skipImageReferences", "attestors", "attestations", "validate", "repository",
		"cosignOCI11", "failureAction", "imageRegistryCredentials", "mutateDigest", "verifyDigest", "required", "useCache",
		"image", "key", "issuer", "subject", "roots", "annotations", "additionalExtensions") {
		return c
	}
	n.Field("cosignOCI11").Bool(false) // Referrers are always searched.
	c.references, c.skipped = compileReferences(n), compileTexts(n.Field("skipImageReferences"))
	c.credentials, c.skipsCache = compileCredentials(n.Field("imageRegistryCredentials")), !n.Field("useCache").Bool(true)
	c.needsDigest, c.isRequired = n.Field("verifyDigest").Bool(true), n.Field("required").Bool(true)
	c.compileAction(n)

	signers := newSetCompiler(n)
	c.attestors = signers.compileAll(n.Field("attestors"))
	older := signers.compileOlderFields(n)
	for _, item := range n.Field("attestations").Items() {
		c.attestations = append(c.attestations, compileAttestation(item, signers, older))
	}
	if c.attestations == nil {
		c.attestors = append(c.attestors, older...)
	}
	c.compileValidate(n.Field("validate"))
	return c
}

func compileTexts(n cursor.Node) template.Tree {
	n.Strings()
	return template.CompileTree(n)
}

func compileReferences(check cursor.Node) template.Tree {
	n := check.Field("imageReferences")
	if older := check.Field("image"); older.String() != "" {
		n = n.Holding(value.OfItems(append(slices.Clone(n.Value.Items()), older.Value)))
	}
	if n.Value.Len() == 0 {
		check.Errorf(`%s needs "imageReferences"`, check.Name())
	}
	return compileTexts(n)
}

func (c *check) compileAction(n cursor.Node) {
	c.mode, c.mutatesDigest = compile.CompileMode(n.Field("failureAction")), n.Field("mutateDigest").Bool(true)
	root := n
	for parent, ok := root.Parent(); ok; parent, ok = root.Parent() {
		root = parent
	}
	spec := root.Value.Get("spec")
	isEnforce := func(action value.Value) bool { return strings.EqualFold(action.Str(), "Enforce") }
	policyEnforces := isEnforce(spec.Get("validationFailureAction")) ||
		slices.ContainsFunc(spec.Get("validationFailureActionOverrides").Items(), func(o value.Value) bool { return isEnforce(o.Get("action")) })
	c.onlyAudits = c.mode == program.Audit || (c.mode == program.Inherit && !policyEnforces)
	if c.onlyAudits && c.mutatesDigest {
		report := n.Warnf
		if written := n.Field("mutateDigest"); written.IsSet() {
			report = written.ClusterErrorf
		}
		report("a check that only audits pins no digest").Suggest("write mutateDigest: false and verifyDigest: false, or failureAction: Enforce")
	}
}

// anyKeyless is what Kyverno verifies an attestation with if it has no attestors.
var anyKeyless = value.MustParse(`{"keyless": {}}`)

func compileAttestation(n cursor.Node, signers *setCompiler, older []attestorSet) (a attestation) {
	n.Required().Allow("name", "type", "predicateType", "attestors", "conditions")
	written := n.Field("type")
	if written.String() == "" && n.Field("predicateType").IsSet() {
		written = n.Field("predicateType")
	}
	a.name, a.predicateType = n.Field("name").String(), template.CompileText(written.Required())
	a.attestors = append(signers.compileAll(n.Field("attestors")), older...)
	if a.attestors == nil {
		report := n.Warnf
		if signers.isNotary {
			report = n.Errorf
		}
		report("this attestation has no attestors, so it does not say who must have signed it").Suggest("add attestors")
		anyone := signers.compileSigner(n.Holding(anyKeyless), entry{path: ".attestors[0].entries[0]"})
		a.attestors = []attestorSet{{entries: []entry{anyone}}}
	}
	for _, item := range n.Field("conditions").Items() {
		a.conditions = append(a.conditions, withAnyVariables(item, condition.Compile))
	}
	return a
}

func (c *check) compileValidate(n cursor.Node) {
	n.Allow("message", "deny")
	deny := n.Field("deny")
	deny.Allow("conditions")
	c.hasDeny, c.deny = deny.IsSet(), withAnyVariables(deny.Field("conditions"), condition.Compile)
	c.message = withAnyVariables(n.Field("message"), template.CompileMessage)
	if c.hasDeny && c.attestations == nil {
		deny.Warnf("deny is evaluated only after attestations, and there are none").Suggest("move it to a validate rule")
	}
}

// withAnyVariables compiles a part that reads a predicate, whose fields nothing declares.
func withAnyVariables[T any](n cursor.Node, compilePart func(cursor.Node) T) T {
	report := n.Report()
	first := len(report.Uses)
	part := compilePart(n)
	kept := slices.DeleteFunc(report.Uses[first:], func(use cursor.Use) bool { return use.Path[0] != "request" })
	report.Uses = report.Uses[:first+len(kept)]
	return part
}
