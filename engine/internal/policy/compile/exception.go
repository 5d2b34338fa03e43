package compile

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/condition"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/rule/podsecurity"
)

func compileException(root cursor.Node, p *program.Policy) {
	spec := root.Field("spec").Required()
	if !spec.Allow("background", "match", "conditions", "exceptions", "podSecurity") {
		return
	}
	p.Admission, p.Background = true, spec.Field("background").Bool(true)
	p.Exception = &program.Exception{
		Match:      match.Compile(spec.Field("match").Required()),
		Conditions: condition.Compile(spec.Field("conditions")),
		Controls:   podsecurity.CompileExclusions(spec.Field("podSecurity")),
	}
	if p.Exception.Match == nil && !spec.Report().Failed() { // A cluster accepts it, and it can let nothing through.
		spec.Field("match").Warnf("match is empty, so this exception exempts nothing").Suggest("name some kinds under any: [resources: …]")
	}
	for _, item := range spec.Field("exceptions").Required().Items() {
		item.Allow("policyName", "ruleNames")
		exempted := program.Exempted{
			Policy: item.Field("policyName").Required().String(),
			Rules:  item.Field("ruleNames").Required().Strings(),
		}
		if namespace, name, found := strings.Cut(exempted.Policy, "/"); found {
			exempted.Namespace, exempted.Policy = namespace, name
		}
		p.Exception.From = append(p.Exception.From, exempted)
	}
	p.Bounds.Kinds = unique(kindKeysOf(p.Exception.Match))
	checkException(root, p)
}
