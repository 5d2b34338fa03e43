package compile

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// workOf describes a generate rule or one with targets. Its fields have been checked.
func workOf(spec, written value.Value, rule *program.Rule, p *program.Policy, reads cursor.Reads) *program.Work {
	// The rule's setting, if it has one, overrules the policy's.
	setting := func(body value.Value, key string) bool {
		return body.Get(key).IsTrue() || (body.Get(key).IsNil() && spec.Get(key).IsTrue())
	}
	skipsOwn := written.Get("skipBackgroundRequests")
	work := &program.Work{
		SeesOwnWrites: !skipsOwn.IsNil() && !skipsOwn.IsTrue(),
		ReadsRequest:  reads.Request,
		Varies:        reads.Varies,
	}
	work.NeedsRequest = work.ReadsRequest || rule.Match.NeedsUser() || rule.Exclude.NeedsUser() || p.MatchConditions != nil
	if rule.Phases.Has(program.MutateExisting) {
		work.Existing = setting(written.Get("mutate"), "mutateExistingOnPolicyUpdate")
		for _, target := range written.At("mutate", "targets").Items() {
			work.Writes = appendKind(work.Writes, target)
		}
		return work
	}
	generate := written.Get("generate")
	work.Existing, work.Synchronize, work.ServerSideApply = setting(generate, "generateExisting"), generate.Get("synchronize").IsTrue(), spec.Get("useServerSideApply").IsTrue()
	onlyClones := true
	work.OrphanClones = true
	for _, blueprint := range blueprintsOf(generate) {
		isClone := blueprint.Get("clone").Len() > 0
		work.Writes = appendKind(work.Writes, blueprint)
		onlyClones = onlyClones && isClone
		if isClone {
			work.Reads = appendKind(work.Reads, blueprint)
		}
		for _, text := range blueprint.At("cloneList", "kinds").Items() {
			if kind, ok := match.ParseKind(strings.Clone(text.Str())); ok && !template.HasVariables(text.Str()) {
				work.Writes, work.Reads = append(work.Writes, kind), append(work.Reads, kind)
			}
			work.OrphanClones = false
		}
	}
	work.Orphan = onlyClones || generate.Get("orphanDownstreamOnPolicyDelete").IsTrue()
	return work
}

func blueprintsOf(generate value.Value) []value.Value {
	if loops := generate.Get("foreach").Items(); len(loops) > 0 {
		return loops
	}
	return []value.Value{generate}
}

// appendKind adds the apiVersion and kind of an object, unless variables decide them.
func appendKind(kinds []match.Kind, object value.Value) []match.Kind {
	apiVersion, name := strings.Clone(object.Get("apiVersion").Str()), strings.Clone(object.Get("kind").Str())
	if name == "" || template.HasVariables(apiVersion+name) {
		return kinds
	}
	named := admission.KindOf(apiVersion, name)
	kind := match.Kind{Group: named.Group, Version: named.Version}
	kind.Kind, kind.Subresource, _ = strings.Cut(name, "/")
	if apiVersion == "" || apiVersion == "*" {
		kind.Group, kind.Version = "*", "*"
	}
	return append(kinds, kind)
}
