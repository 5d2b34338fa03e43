package celpolicy

import (
	"regexp"
	"slices"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/verify/attestor"
)

// imagePolicy is an ImageValidatingPolicy.
type imagePolicy struct {
	validating
	// It judges the images that a glob or one of references matches, or all if there are neither.
	globs      []*regexp.Regexp
	references []*celexpr.Expression
	extractors []celexpr.Variable

	attestors    []namedAttestor
	attestations []namedAttestation
	// attestorsByName and attestationsByName are the variables attestors and attestations.
	attestorsByName, attestationsByName value.Value
	credentials                         string

	mutatesDigest, needsDigest, isRequired bool
}

type namedAttestation struct {
	name, statementType string
	isReferrer          bool
}

func compileImagePolicy(spec cursor.Node, p *program.Policy) {
	spec.Allow("matchConstraints", "matchConditions", "variables", "validations", "validationActions", "auditAnnotations",
		"failurePolicy", "autogen", "evaluation", "webhookConfiguration",
		"matchImageReferences", "images", "credentials", "validationConfigurations", "attestors", "attestations")
	spec.Field("evaluation").Allow("admission", "background", "mode")
	v := &imagePolicy{validating: validating{base: compileBase(spec, p, program.Validate)}}
	v.skipsOnError = true
	v.Scope.Needs |= program.NeedsImages
	v.constraints.addEphemeralContainers()
	settings := spec.Field("validationConfigurations")
	settings.Allow("mutateDigest", "verifyDigest", "required")
	v.mutatesDigest, v.needsDigest = settings.Field("mutateDigest").Bool(true), settings.Field("verifyDigest").Bool(true)
	v.isRequired = settings.Field("required").Bool(true)
	if !isRefusedMode(spec) {
		v.compileImages(spec)
		v.compileCredentials(spec.Field("credentials"), p.ID.Namespace)
		v.compileAttestors(spec.Field("attestors"), p.ID.Namespace)
		v.compileAttestations(spec.Field("attestations"))
		v.validations = compileValidations(&v.Scope, spec.Field("validations"))
	}
	p.Action.Mode, p.EmitWarning = compileActions(spec.Field("validationActions"))
	v.ImageNames = nil // They are only for compiling.
	v.install(p, v)
	p.Rules[0].VerifiesImages = true
	if v.mutatesDigest && !v.forPayloads {
		p.Rules[0].Phases |= program.Mutate
		p.Bounds.Phases |= program.Mutate
	}
}

// containerLists are the members that images has for a Pod or a controller.
var containerLists = []string{"containers", "initContainers", "ephemeralContainers"}

// imageNamesOf gives [celexpr.Scope.ImageNames].
func imageNamesOf(spec value.Value) (names []string) {
	for _, list := range containerLists {
		names = append(names, "images."+list)
	}
	for _, key := range [...]string{"images", "attestors", "attestations"} {
		for _, item := range spec.Get(key).Items() {
			names = append(names, key+"."+item.Get("name").Str())
		}
	}
	return names
}

// addEphemeralContainers extends what guards updates of Pods to the subresource by which a running Pod gets another image.
func (c *constraints) addEphemeralContainers() {
	for _, rules := range [...]*[]resourceRule{&c.rules, &c.excluded} {
		for _, rule := range *rules {
			if rule.operations&admission.Update != 0 && listed(rule.groups, "") && listed(rule.resources, "pods") {
				rule.groups, rule.resources = []string{""}, []string{"pods/ephemeralcontainers"}
				rule.operations, rule.hasSubresources = admission.Update, true
				*rules = append(*rules, rule)
			}
		}
	}
}

func (v *imagePolicy) compileImages(spec cursor.Node) {
	for _, item := range spec.Field("matchImageReferences").Items() {
		item.Allow("glob", "expression")
		switch chosen := item.Choice("glob", "expression"); chosen.Key() {
		case "glob":
			v.globs = append(v.globs, compileGlob(chosen))
		case "expression":
			scope := celexpr.Scope{MatchesImages: true, HasNamespace: v.HasNamespace}
			v.references = append(v.references, scope.Compile(chosen, celexpr.Bool))
			v.Scope.Needs |= scope.Needs
		}
	}
	for _, item := range spec.Field("images").Items() {
		item.Allow("name", "expression")
		v.extractors = append(v.extractors, celexpr.Variable{Name: uniqueName(item), Expression: v.Compile(item.Field("expression"), celexpr.Anything)})
	}
}

// uniqueName gives the name of an item, which no earlier item of its list may have.
func uniqueName(item cursor.Node) string {
	name := item.Field("name").Required().String()
	list, _ := item.Parent()
	items := list.Value.Items()
	first := slices.IndexFunc(items, func(other value.Value) bool { return other.Get("name").Str() == name })
	if item.Spend(len(items)) && first >= 0 && !value.Same(items[first], item.Value) {
		item.Field("name").ValueErrorf("another item of %s is already named %q", list.Name(), name)
	}
	return name
}

func (v *imagePolicy) compileCredentials(n cursor.Node, namespace string) {
	attestor.CheckCredentials(n)
	var err error
	v.credentials, err = attestor.Credentials(n.Value, namespace)
	if err != nil {
		n.Errorf("%v", err)
	}
}

func (v *imagePolicy) compileAttestations(n cursor.Node) {
	members := []value.Member{}
	for _, item := range n.Items() {
		item.Allow("name", "intoto", "referrer")
		a, kind := namedAttestation{name: uniqueName(item)}, item.Choice("intoto", "referrer")
		if kind.Allow("type") {
			a.statementType, a.isReferrer = kind.Field("type").Required().String(), kind.Key() == "referrer"
		}
		v.attestations = append(v.attestations, a)
		members = append(members, value.Member{Key: a.name, Value: value.OfString(a.name)})
	}
	v.attestationsByName = value.OfMembers(members)
}

func (v *imagePolicy) compileAttestors(n cursor.Node, namespace string) {
	members := []value.Member{}
	for _, item := range n.Items() {
		a := compileAttestor(&v.Scope, item.Holding(intern.Value(item.Value)), namespace)
		a.name = uniqueName(item)
		v.attestors = append(v.attestors, a)
		members = append(members, value.Member{Key: a.name, Value: a.written})
	}
	v.attestorsByName = value.OfMembers(members)
}
