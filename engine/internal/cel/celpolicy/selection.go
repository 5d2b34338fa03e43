package celpolicy

import (
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/prefilter"
)

// Selections implements [program.Selective]. It says again what Matches does, in the terms that an API server can test.
func (b *base) Selections(c prefilter.Circumstances, withConditions bool) (selections []program.Selection) {
	selected := c.OfObject(b.constraints.objectSelector.OfObject())
	if c.Scope != prefilter.ClusterScoped {
		selected = selected.And(b.constraints.namespaceSelector.OfNamespace(c))
	}
	seenThrough := func(view program.View) prefilter.Filter {
		filter := selected
		for i := 0; withConditions && i < len(b.conditions); i++ {
			filter = filter.And(b.conditions[i].Prefilter(c, view.Path()))
		}
		return filter
	}
	var except []program.Trigger
	for _, rule := range b.constraints.excluded {
		if rule.names == nil && rule.hasScope(c.Scope) {
			except = append(except, rule.triggers()...)
		}
	}
	if len(except) > program.MaxExcludedKinds {
		except = nil
	}
	direct := seenThrough(program.Direct)
	for _, rule := range b.constraints.rules {
		if rule.hasScope(c.Scope) {
			selections = append(selections, program.Selection{Triggers: rule.triggers(), Except: except, Filter: direct.And(rule.named(c))})
		}
	}
	for _, view := range [...]program.View{program.InTemplate, program.InJobTemplate} {
		if b.controllers.Have(view) {
			selections = append(selections, program.Selection{Triggers: b.controllerTriggers(view), Filter: seenThrough(view)})
		}
	}
	return selections
}

func (r *resourceRule) hasScope(scope prefilter.Scope) bool {
	isNamespaced := scope == prefilter.Namespaced
	return (r.scope != "Cluster" || !isNamespaced) && (r.scope != "Namespaced" || isNamespaced)
}

// named lets through the objects with one of the rule's names, or a generateName that starts with one.
func (r *resourceRule) named(c prefilter.Circumstances) prefilter.Filter {
	if r.names == nil {
		return prefilter.Filter{}
	}
	tests := []string{`request.?name.orValue("") in ` + prefilter.List(r.names)}
	tests = append(tests, prefilter.List(r.names)+`.exists(name, object.?metadata.?generateName.orValue("").startsWith(name))`)
	return c.OfObject(prefilter.Where(prefilter.AnyOf(tests)))
}
