package compile

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

const disableBackground = "set spec.background to false"

// subresourceKinds are Kubernetes' own kinds that exist only as subresources.
var subresourceKinds = []string{
	"Scale", "Eviction", "TokenRequest", "PodExecOptions", "PodAttachOptions", "PodPortForwardOptions",
	"PodProxyOptions", "NodeProxyOptions", "ServiceProxyOptions",
}

// FiltersOf returns the items of a block's any or all, or else the block itself.
func FiltersOf(block cursor.Node) []cursor.Node {
	for _, key := range [...]string{"any", "all"} {
		if block.Value.Get(key).Len() > 0 {
			return block.Field(key).Items()
		}
	}
	if !block.IsSet() {
		return nil
	}
	return []cursor.Node{block}
}

// checkSelection checks a rule's match and exclude.
func (c *checker) checkSelection(rule checkedRule) {
	matches := FiltersOf(rule.node.Field("match"))
	for i, filter := range append(matches, FiltersOf(rule.node.Field("exclude"))...) {
		checkFilter(filter, c.policy.ID.Namespace != "")
		if c.policy.Background {
			checkNoUser(filter)
		}
		kinds := filter.Field("resources").Field("kinds")
		if i < len(matches) && kinds.Value.Len() == 0 {
			filter.ClusterErrorf("each part of match needs kinds").Suggest("name some under resources.kinds")
		}
		for _, kind := range kinds.Items() {
			c.checkKind(rule, kind, kinds.Value.Len())
		}
	}
	checkCancellation(rule.node)
}

func checkFilter(filter cursor.Node, namespaced bool) {
	resources := filter.Field("resources")
	if resources.Value.Get("name").Str() != "" && resources.Value.Get("names").Len() > 0 {
		resources.Field("name").ClusterErrorf(`"name" and "names" cannot be used together`).Suggest("move the name into names")
	}
	if selector := resources.Value.Get("selector"); !selector.IsNil() && selector.Get("matchLabels").Len()+selector.Get("matchExpressions").Len() == 0 {
		resources.Field("selector").ClusterErrorf("this selector is empty, so it selects everything").Suggest("remove it, or add matchLabels")
	}
	if namespaced && resources.Value.Get("namespaces").Len() > 0 {
		resources.Field("namespaces").ClusterErrorf("a namespaced policy applies to its own namespace, so it cannot name namespaces").
			Suggest("remove namespaces, or use a ClusterPolicy")
	}
	for _, role := range filter.Field("roles").Items() {
		if strings.Count(role.Value.Str(), ":") != 1 {
			role.ClusterErrorf("%q is not a role", role.Value.Str()).Suggest("write namespace:name, or use clusterRoles")
		}
	}
}

func checkNoUser(filter cursor.Node) {
	for _, key := range [...]string{"subjects", "roles", "clusterRoles"} {
		if filter.Value.Get(key).Len() > 0 {
			filter.Field(key).ClusterErrorf("invalid variable used: no user takes part in a background scan, so it cannot match %s", key).Suggest(disableBackground)
		}
	}
}

// checkKind checks one of a list of count kinds.
func (c *checker) checkKind(rule checkedRule, n cursor.Node, count int) {
	switch written := n.Value.Str(); {
	case written != "*":
		if c.policy.Background && rule.Phases.Has(program.Validate) && !rule.VerifiesImages && isSubresource(written) {
			n.ClusterErrorf("%s is a subresource, which a background scan cannot list", written).Suggest(disableBackground)
		}
	case c.policy.Background:
		n.ClusterErrorf(`a background scan cannot list the kind "*"`).Suggest("name the kinds, or " + disableBackground)
	case count > 1:
		n.ClusterErrorf(`the kind "*" cannot be listed with other kinds`).Suggest("remove the others, which it includes")
	case rule.Phases.Has(program.Generate), rule.Validation != nil && rule.Validation.ForEach != nil:
		n.ClusterErrorf(`a rule for the kind "*" cannot have generate or validate.foreach`).Suggest("name the kinds")
	default:
		if key := keyBeyondMetadata(rule.node.Value); key != "" {
			n.ClusterErrorf(`a rule for the kind "*" can deal only with metadata, not with %q`, key).Suggest("name the kinds")
		}
	}
}

func isSubresource(written string) bool {
	if !strings.ContainsAny(written, "/.") {
		return slices.Contains(subresourceKinds, written)
	}
	kind, _ := match.ParseKind(written)
	return kind.Subresource != ""
}

// keyBeyondMetadata returns a top key of the rule's patterns or merge patch other than metadata, or "".
func keyBeyondMetadata(rule value.Value) string {
	trees := []value.Value{rule.At("validate", "pattern"), rule.At("mutate", "patchStrategicMerge")}
	for _, tree := range append(trees, rule.At("validate", "anyPattern").Items()...) {
		for _, member := range tree.Members() {
			if _, key := cursor.ParseAnchor(member.Key); key != "metadata" {
				return key
			}
		}
	}
	return ""
}

// checkCancellation reports an exclude that takes back what match, or an item of it, selects.
func checkCancellation(rule cursor.Node) {
	matched, excluded := rule.Value.Get("match"), rule.Value.Get("exclude")
	if excluded.IsNil() {
		return
	}
	if matched.Get("any").Len()+matched.Get("all").Len() == 0 && covers(excluded, matched) {
		rule.Field("exclude").ClusterErrorf("exclude covers all that match selects, so the rule matches an empty set").Suggest("narrow exclude")
	}
	items := matched.Get("any").Items()
	if len(items)*excluded.Get("any").Len() > maxComparisons {
		return
	}
	for _, filter := range rule.Field("exclude").Field("any").Items() {
		if slices.ContainsFunc(items, func(item value.Value) bool { return value.Equal(item, filter.Value) }) {
			filter.ClusterErrorf("this item of exclude is also an item of match, which so matches an empty set").Suggest("remove it from both")
		}
	}
}

// covers reports whether the filter wide asks for something, and for nothing that narrow does not.
func covers(wide, narrow value.Value) bool {
	asks := false
	for _, member := range wide.Members() {
		own := narrow.Get(member.Key)
		switch {
		case member.Value.IsNil(), member.Value.IsContainer() && member.Value.Len() == 0:
			continue
		case member.Key == "resources" && covers(member.Value, own), isSubset(own.Items(), member.Value.Items()), value.Equal(own, member.Value):
			asks = true
		default:
			return false
		}
	}
	return asks
}

func isSubset(part, whole []value.Value) bool {
	isMissing := func(v value.Value) bool {
		return !slices.ContainsFunc(whole, func(other value.Value) bool { return value.Equal(v, other) })
	}
	return len(part) > 0 && len(part)*len(whole) <= maxComparisons && !slices.ContainsFunc(part, isMissing)
}
