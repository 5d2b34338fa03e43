package lint

import (
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
)

// settingKey is one field of one kind.
type settingKey struct{ kind, path string }

// setting is a constant that a rule always writes to a field.
type setting struct {
	value, rule string
	operations  admission.Operation
}

// setters are the settings of one field, so that each new one is compared in constant time.
type setters struct {
	// byNamespace has the first for each namespace, and under "" the first for all.
	byNamespace map[string]setting
	// distinct has the first two that differ.
	distinct []setting
}

// reach is a kind in a namespace, or in all of them.
type reach struct{ kind, namespace string }

// claim notes what a patch sets, and reports what another rule sets otherwise. It passes over
// a rule that selects by anything but kinds and namespaces, since two of those may never meet.
func (r *ruleLinter) claim(patch cursor.Node) {
	const mostReaches = 256
	block := r.node.Field("match")
	if !patch.IsSet() || r.node.Value.Get("exclude").Len() > 0 || block.Value.Get("all").Len() > 1 || r.doc.Value.At("spec", "applyRules").Str() == "One" {
		return
	}
	if r.doc.Value.At("spec", "webhookConfiguration", "matchConditions").Len() > 0 || hasGlobalCondition(patch.Value) {
		return
	}
	var reaches []reach
	for _, filter := range compile.FiltersOf(block) {
		resources := filter.Value.Get("resources")
		if filter.Value.Len() > 1 || slices.ContainsFunc(resources.Members(), func(m value.Member) bool { return m.Key != "kinds" && m.Key != "namespaces" && m.Key != "operations" }) {
			continue
		}
		namespaces := resources.Get("namespaces").Items()
		if len(namespaces) == 0 {
			namespaces = []value.Value{value.OfString(r.id.Namespace)}
		}
		for _, kind := range resources.Get("kinds").Items() {
			for i := 0; i < len(namespaces) && len(reaches) < mostReaches; i++ {
				reaches = append(reaches, reach{kind.Str(), namespaces[i].Str()})
			}
		}
	}
	r.claimFields(patch, "", reaches)
}

func (r *ruleLinter) claimFields(n cursor.Node, path string, reaches []reach) {
	// Both are far above what a real patch has.
	const mostClaims, longestPath = 10_000, 1024
	if r.claims > mostClaims || len(path) > longestPath {
		return
	}
	switch n.Value.Kind() {
	case value.Array:
		for _, item := range n.Items() {
			if name := item.Value.Get("name").Str(); item.Value.Kind() == value.Object && (name != "" || appliesToAll(item.Value.Get("(name)"))) {
				r.claimFields(item, path+"["+name+"]", reaches)
			}
		}
	case value.Object:
		if slices.ContainsFunc(n.Value.Members(), func(m value.Member) bool {
			anchor, _ := cursor.ParseAnchor(m.Key)
			return anchor == cursor.Conditional && (m.Key != "(name)" || !appliesToAll(m.Value))
		}) {
			return
		}
		for _, member := range n.Members() {
			if anchor, key := cursor.ParseAnchor(member.Key()); anchor == cursor.NoAnchor && !template.HasVariables(key) {
				r.claimFields(member, path+"."+key, reaches)
			}
		}
	default:
		if path != "" && !template.Varies(n.Value) {
			r.claimField(n, path, reaches)
		}
	}
}

// hasGlobalCondition finds <( ), which decides for the whole patch from any depth.
func hasGlobalCondition(v value.Value) bool {
	return slices.ContainsFunc(v.Items(), hasGlobalCondition) || slices.ContainsFunc(v.Members(), func(m value.Member) bool {
		anchor, _ := cursor.ParseAnchor(m.Key)
		return anchor == cursor.Global || hasGlobalCondition(m.Value)
	})
}

func appliesToAll(name value.Value) bool { return name.Str() == "*" || name.Str() == "?*" }

func (r *ruleLinter) claimField(n cursor.Node, path string, reaches []reach) {
	own := setting{n.Value.String(), fmt.Sprintf("%s/%s", r.id, r.node.Value.Get("name").Str()), r.operations}
	r.claims += len(reaches)
	// Two files with one policy are its versions, which no cluster holds together.
	differs := func(s setting) bool {
		return s.value != own.value && s.rule != own.rule && s.operations&own.operations != 0
	}
	for _, at := range reaches {
		all := r.settings[settingKey{at.kind, path}]
		if all == nil {
			all = &setters{byNamespace: map[string]setting{}}
			r.settings[settingKey{at.kind, path}] = all
		}
		rivals := all.distinct
		if at.namespace != "" {
			rivals = []setting{all.byNamespace[""], all.byNamespace[at.namespace]}
		}
		if i := slices.IndexFunc(rivals, differs); i >= 0 {
			r.report(n, conflict.because("the rule %s sets %s to %s for the same objects", rivals[i].rule, path[1:], rivals[i].value).
				so("keep one of them, or use +( ) for a default"))
		}
		if _, isTaken := all.byNamespace[at.namespace]; !isTaken {
			all.byNamespace[at.namespace] = own
		}
		if len(all.distinct) == 0 || len(all.distinct) == 1 && differs(all.distinct[0]) {
			all.distinct = append(all.distinct, own)
		}
	}
}
