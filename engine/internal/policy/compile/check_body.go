package compile

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

// checkContext checks a rule's own context.
func checkContext(rule cursor.Node) {
	for _, entry := range rule.Field("context").Items() {
		v := entry.Value
		if name, _, _ := strings.Cut(v.Get("name").Str(), "."); slices.Contains(reservedNames, name) {
			entry.Field("name").ClusterErrorf("%q is a built-in variable, so a context entry cannot take its name", name).Suggest("choose another name")
		}
		if !v.Get("configMap").IsNil() && v.At("configMap", "namespace").Str() == "" {
			entry.Field("configMap").ClusterErrorf(`"configMap" needs "namespace"`).Suggest("name the ConfigMap's namespace")
		}
		if !v.At("variable", "default").IsNil() && v.At("variable", "jmesPath").Str() == "" {
			entry.Field("variable").Field("default").ClusterErrorf(`"default" needs "jmesPath"`).Suggest("write the default into the value, after ||")
		}
	}
}

// checkConditions checks the conditions under a key of holder.
func checkConditions(holder cursor.Node, key string) {
	if holder.Value.Get(key).IsNil() {
		return
	}
	n := holder.Field(key)
	lists := []cursor.Node{n}
	if n.Value.Kind() == value.Object {
		lists = []cursor.Node{n.Field("any"), n.Field("all")}
	}
	for _, list := range lists {
		for _, item := range list.Items() {
			switch key := item.Value.Get("key"); {
			case key.IsNil() || item.Value.Get("value").IsNil():
				item.ClusterErrorf(`a condition needs "key" and "value"`).Suggest(`write value: "" to compare with an empty string`)
			case strings.ReplaceAll(key.Str(), " ", "") == "{{request.operation}}":
				checkOperations(item.Field("value"))
			}
		}
	}
}

func checkOperations(n cursor.Node) {
	items := []cursor.Node{n}
	if n.Value.Kind() == value.Array {
		items = n.Items()
	}
	for _, item := range items {
		if written := item.Value.Str(); !slices.Contains(admission.OperationNames, written) && !template.HasVariables(written) {
			item.ClusterErrorf("%s is not an operation", item.Value).Suggest("the operations are %s", strings.Join(admission.OperationNames, ", "))
		}
	}
}

func (c *checker) checkTargets(targets cursor.Node) {
	for _, target := range targets.Items() {
		if target.Value.Get("namespace").Str() != "" {
			c.checkOwnNamespace(target, "mutate targets in")
		}
	}
}

func (c *checker) checkGeneration(rule cursor.Node) {
	generate := rule.Field("generate")
	blueprints := generate.Field("foreach").Items()
	if len(blueprints) == 0 {
		blueprints = []cursor.Node{generate}
	}
	for _, blueprint := range blueprints {
		c.checkBlueprint(withoutEmptySources(blueprint))
	}
	kind := generate.Field("kind")
	if slices.ContainsFunc(rule.Value.At("match", "resources", "kinds").Items(), func(v value.Value) bool { return value.Equal(v, kind.Value) }) {
		kind.ClusterErrorf("the rule generates the kind that it matches, so it could set itself off").Suggest("narrow match under any")
	}
	checkNoAnchors(generate.Field("data"))
}

func (c *checker) checkBlueprint(n cursor.Node) {
	c.checkOwnNamespace(n, "generate in")
	for _, key := range [...]string{"clone", "cloneList"} {
		if !n.Value.Get(key).IsNil() {
			c.checkOwnNamespace(n.Field(key), "clone from")
		}
	}
	// Only the kinds decide what is watched. A name or a namespace may vary.
	for _, kind := range [...]cursor.Node{n.Field("apiVersion"), n.Field("kind"), n.Field("cloneList").Field("kinds")} {
		if template.Varies(kind.Value) {
			kind.Warnf("with a variable in %s, generated objects may not be kept in step with their source", kind.Key()).Suggest("write a fixed value")
		}
	}
	if n.Value.Get("cloneList").IsNil() && n.Value.Get("apiVersion").Str() == "" {
		n.ClusterErrorf(`%s needs "apiVersion"`, n.Name()).Suggest("name the API version of the object to generate")
	}
	if selector := n.Field("cloneList").Field("selector"); selector.IsSet() && !template.Varies(selector.Value) && wildcard.Has(selector.Value.String()) {
		selector.ClusterErrorf("the selector of cloneList cannot have wildcards").Suggest("use matchExpressions with Exists")
	}
}

// checkOwnNamespace checks that the namespace under n is a namespaced policy's own, written out.
func (c *checker) checkOwnNamespace(n cursor.Node, verb string) {
	if c.policy.ID.Namespace == "" {
		return
	}
	// A file that names no namespace may be applied to any.
	own, written := c.root.Value.At("metadata", "namespace").Str(), n.Value.Get("namespace").Str()
	if written == "" || (own != "" && written != own) || template.HasVariables(written) {
		n.Field("namespace").ClusterErrorf("a namespaced policy can %s only its own namespace, and must name it", verb).
			Suggest("write namespace: %s, or use a ClusterPolicy", c.policy.ID.Namespace)
	}
}

func checkNoAnchors(n cursor.Node) {
	switch n.Value.Kind() {
	case value.Array:
		for _, item := range n.Items() {
			checkNoAnchors(item)
		}
	case value.Object:
		for _, member := range n.Members() {
			if anchor, key := cursor.ParseAnchor(member.Key()); anchor != cursor.NoAnchor {
				member.ClusterErrorf("an anchor means nothing in generated data").Suggest("write %s", key)
			}
			checkNoAnchors(member)
		}
	}
}
