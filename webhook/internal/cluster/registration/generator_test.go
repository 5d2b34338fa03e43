package registration

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// generator makes policies and requests from a few names and labels, so that they often meet.
type generator struct{ *rand.Rand }

type fields = map[string]any

var (
	someNamespaces = []string{"shop", "team-a", "team-b", "lab"}
	someNames      = []string{"web", "web-1", "db", "team-a"}
	someKeys       = []string{"tier", "app", "example.com/pci"}
	someValues     = []string{"prod", "dev", ""}
	someOperations = []string{"CREATE", "UPDATE", "DELETE", "CONNECT"}
)

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) pick(items ...string) string { return items[g.IntN(len(items))] }

func (g generator) some(items ...string) []string {
	picked := []string{g.pick(items...)}
	for g.oneIn(3) {
		picked = append(picked, g.pick(items...))
	}
	return picked
}

// maybe sets a field once in n times.
func (g generator) maybe(n int, object fields, key string, value any) {
	if g.oneIn(n) {
		object[key] = value
	}
}

func (g generator) labels() map[string]string {
	labels := map[string]string{}
	for _, key := range someKeys {
		if g.oneIn(2) {
			labels[key] = g.pick(someValues...)
		}
	}
	return labels
}

func (g generator) selector() fields {
	selector := fields{}
	if g.oneIn(2) {
		selector["matchLabels"] = fields{g.pick("tier", "tier", "app", "a*"): g.pick("prod", "prod", "dev", "*", "?*", "p*")}
	}
	var expressions []fields
	for len(selector)+len(expressions) == 0 || g.oneIn(4) {
		e := fields{"key": g.pick(someKeys...), "operator": g.pick("In", "NotIn", "Exists", "DoesNotExist")}
		if strings.HasSuffix(e["operator"].(string), "In") {
			e["values"] = g.some("prod", "dev", "", "prod", "dev", "not valid")
			if g.oneIn(6) {
				e["key"], e["values"] = "kubernetes.io/metadata.name", g.some(someNamespaces...)
			}
		}
		expressions = append(expressions, e)
		selector["matchExpressions"] = expressions
	}
	return selector
}

func (g generator) namespacePatterns() []string {
	return g.some("shop", "team-a", "team-b", "lab", "shop", "team-*", "?ab", "*")
}

func (g generator) filter(isMatch bool) fields {
	resources := fields{}
	if isMatch || g.oneIn(3) {
		resources["kinds"] = g.some("Pod", "Pod", "Pod", "Pod", "ConfigMap", "Secret", "Namespace", "Node", "apps/v1/Deployment", "*", "*/*",
			"Pod/exec", "Pod/status", "Scale", "autoscaling/v1/Scale", "Deployment/scale", "Namespace/status")
	}
	g.maybe(4, resources, "namespaces", g.namespacePatterns())
	g.maybe(8, resources, "names", g.some("web", "web*", "d?", "team-a", "gen-*"))
	g.maybe(5, resources, "operations", g.some(someOperations...))
	g.maybe(5, resources, "selector", g.selector())
	g.maybe(4, resources, "namespaceSelector", g.selector())
	g.maybe(12, resources, "annotations", fields{g.pick("tier", "a*"): g.pick("prod", "*", "p*")})
	filter := fields{"resources": resources}
	g.maybe(8, filter, "subjects", []fields{{"kind": g.pick("User", "Group"), "name": g.pick("ann", "a*", "admins")}})
	g.maybe(16, filter, "clusterRoles", []string{g.pick("admin", "view")})
	return filter
}

func (g generator) block(isMatch bool) fields {
	filters := []fields{g.filter(isMatch)}
	for g.oneIn(3) {
		filters = append(filters, g.filter(isMatch))
	}
	return fields{g.pick("any", "any", "all"): filters}
}

func (g generator) action() fields {
	validate := fields{"failureAction": g.pick("Enforce", "Enforce", "Audit"), "deny": fields{}}
	var overrides []fields
	for g.oneIn(5) {
		override := fields{"action": g.pick("Enforce", "Audit"), "namespaces": g.namespacePatterns()}
		if g.oneIn(2) {
			override = fields{"action": override["action"], "namespaceSelector": g.selector()}
		}
		overrides = append(overrides, override)
		validate["failureActionOverrides"] = overrides
	}
	return validate
}

func (g generator) classicSpec(namespace string) fields {
	var rules []fields
	for len(rules) == 0 || g.oneIn(3) {
		rule := fields{"name": fmt.Sprint("r", len(rules)), "match": g.block(true)}
		g.maybe(2, rule, "exclude", g.block(false))
		switch {
		case g.oneIn(4):
			rule["mutate"] = fields{"patchStrategicMerge": fields{"metadata": fields{"finalizers": []string{"example.com/seen"}}}}
		case g.oneIn(6):
			rule["generate"] = fields{
				"apiVersion": "v1", "kind": "ConfigMap", "name": "made", "namespace": namespace, "data": fields{"data": fields{"by": "{{request.userInfo.username}}"}},
			}
		default:
			rule["validate"] = g.action()
		}
		rules = append(rules, rule)
	}
	return fields{"background": false, "rules": rules}
}

func (g generator) condition(depth int) string {
	if depth < 3 && g.oneIn(2) {
		return fmt.Sprintf(g.pick("(%s && %s)", "(%s || %s)", "!(%s && %s)", "(!(%s) || %s)"), g.condition(depth+1), g.condition(depth+1))
	}
	return g.pick(
		`request.userInfo.username != 'ann'`, `'admins' in request.userInfo.groups`, `request.namespace == 'shop'`, `request.name.startsWith('web')`,
		`request.operation in ['CREATE', 'DELETE']`, `request.subResource == 'exec'`, `request.?namespace.orValue('lab') == 'lab'`, `request.kind.kind == 'Pod'`,
		`has(object.metadata.labels)`, `has(object.metadata.labels.tier)`, `object.metadata.labels.tier == 'prod'`, `'app' in object.metadata.labels`,
		`object.metadata.?labels[?'example.com/pci'].orValue('') != 'prod'`, `object.metadata.?labels.app.hasValue()`, `oldObject.metadata.labels['tier'] == 'dev'`,
		`object.metadata.name.endsWith('b')`, `object.metadata.namespace != 'team-a'`, `object.kind == 'Pod'`, `object.?spec.?hostPID.orValue(false) == true`,
		`object.spec.hostPID != false`, `has(object.spec.containers)`, `dyn(object).spec.containers.size() == 1`, `object["spec"]["containers"]["name"] == 'a'`,
		`variables.isWeb`, `oldObject == null`, `size(request.userInfo.username) == 3`,
	)
}

func (g generator) resourceRule() fields {
	rule := fields{"apiGroups": []string{g.pick("", "", "*")}, "apiVersions": []string{g.pick("v1", "*")}, "operations": g.some("CREATE", "UPDATE", "DELETE", "CONNECT", "*")}
	rule["resources"] = g.some("pods", "configmaps", "secrets", "namespaces", "nodes", "*", "*/*", "pods/exec", "pods/*", "deployments/scale")
	g.maybe(6, rule, "resourceNames", g.some("web", "db", "gen-"))
	g.maybe(8, rule, "scope", g.pick("Namespaced", "Cluster"))
	return rule
}

func (g generator) celSpec(kind string) fields {
	constraints := fields{"resourceRules": []fields{{"apiGroups": []string{""}, "apiVersions": []string{"v1"}, "operations": []string{"*"}, "resources": []string{"pods"}}}}
	g.maybe(2, constraints, "resourceRules", []fields{g.resourceRule(), g.resourceRule()}[g.IntN(2):])
	g.maybe(5, constraints, "excludeResourceRules", []fields{g.resourceRule()})
	g.maybe(3, constraints, "namespaceSelector", g.selector())
	g.maybe(4, constraints, "objectSelector", g.selector())
	spec := fields{"matchConstraints": constraints, "variables": []fields{{"name": "isWeb", "expression": "request.?name.orValue('') == 'web'"}}}
	var conditions []fields
	for g.oneIn(2) {
		conditions = append(conditions, fields{"name": fmt.Sprint("c", len(conditions)), "expression": g.condition(0)})
		spec["matchConditions"] = conditions
	}
	if kind == "ValidatingPolicy" {
		spec["validations"], spec["validationActions"] = []fields{{"expression": "false"}}, []string{g.pick("Deny", "Deny", "Audit")}
		return spec
	}
	spec["reinvocationPolicy"] = g.pick("Never", "IfNeeded")
	spec["mutations"] = []fields{{"patchType": "JSONPatch", "jsonPatch": fields{"expression": `[JSONPatch{op: "add", path: "/seen", value: 1}]`}}}
	return spec
}

// policy is sometimes a tenant's. Not all that it makes compile.
func (g generator) policy(name string) string {
	namespace := ""
	if g.oneIn(3) {
		namespace = g.pick(someNamespaces[:3]...)
	}
	kind := g.pick("Policy", "Policy", "Policy", "ValidatingPolicy", "ValidatingPolicy", "MutatingPolicy")
	policy := fields{"metadata": fields{"name": name, "namespace": namespace}}
	var spec fields
	if kind == "Policy" {
		spec = g.classicSpec(namespace + g.pick(map[bool]string{true: "shop"}[namespace == ""]))
		policy["apiVersion"], policy["kind"] = "kyverno.io/v1", map[bool]string{true: "Cluster"}[namespace == ""]+kind
	} else {
		spec = g.celSpec(kind)
		policy["apiVersion"], policy["kind"] = "policies.kyverno.io/v1", map[bool]string{true: "Namespaced"}[namespace != ""]+kind
	}
	g.maybe(6, spec, "failurePolicy", "Ignore")
	g.maybe(4, spec, "webhookConfiguration", fields{"timeoutSeconds": 5 * (1 + g.IntN(6))})
	policy["spec"] = spec
	text, _ := json.Marshal(policy)
	return string(text)
}

func (g generator) object(r request, isTemplate bool) fields {
	metadata := fields{}
	if r.name != "" && !isTemplate {
		metadata["name"] = r.name
	}
	if r.namespace != "" && r.kind.Kind != "Namespace" && !isTemplate {
		metadata["namespace"] = r.namespace
	}
	labels := g.labels()
	if r.kind.Kind == "Namespace" && r.name != "" {
		labels["kubernetes.io/metadata.name"] = r.name
	}
	for key, pairs := range map[string]map[string]string{"labels": labels, "annotations": g.labels()} {
		if len(pairs) > 0 && r.kind.Kind != "Scale" {
			metadata[key] = pairs
		}
	}
	object := fields{"apiVersion": r.kind.GroupVersion().String(), "kind": r.kind.Kind, "metadata": metadata}
	switch {
	case isTemplate || r.kind.Kind == "Pod":
		spec := fields{"containers": []fields{{"name": "app", "image": "app"}}}
		g.maybe(2, spec, "hostPID", true)
		object["spec"] = spec
	case r.kind.Kind == "Deployment":
		object["spec"] = fields{"template": g.object(r, true)}
	case r.kind.Kind == "CronJob":
		object["spec"] = fields{"jobTemplate": fields{"spec": fields{"template": g.object(r, true)}}}
	}
	return object
}

func (g generator) request() request {
	target := g.pick("Pod", "Pod", "Pod", "ConfigMap", "Secret", "Namespace", "Node", "Deployment", "CronJob",
		"Pod/exec", "Pod/status", "Pod/ephemeralcontainers", "Deployment/scale", "Namespace/status")
	kind, subresource, _ := strings.Cut(target, "/")
	r := creation(kind, g.pick(someNamespaces...), nil)
	r.subresource, r.operation, r.name = subresource, g.pick("CREATE", "UPDATE", "DELETE"), g.pick(someNames...)
	r.user, r.groups = g.pick("ann", "bob"), g.some("admins", "system:authenticated")
	switch kind {
	case "Node":
		r.namespace = ""
	case "Namespace":
		r.name = r.namespace
	}
	if subresource != "" {
		r.operation = "UPDATE"
	}
	switch subresource {
	case "scale":
		r.kind = schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}
	case "exec":
		r.operation, r.kind.Kind, r.object = "CONNECT", "PodExecOptions", fields{"apiVersion": "v1", "kind": "PodExecOptions"}
		return r
	}
	r.object, r.oldObject = g.object(r, false), g.object(r, false)
	switch {
	case r.operation == "DELETE":
		r.object = nil
		if kind != "Namespace" && g.oneIn(4) {
			r.name = "" // A collection is deleted.
		}
	case r.operation == "CREATE" && kind != "Namespace" && g.oneIn(3):
		r.name = g.pick("", "gen-x7k2p") // As a mutation sees it, and as a validation does.
		r.object, r.oldObject = g.object(r, false), nil
		r.object["metadata"].(fields)["generateName"] = "gen-"
	case r.operation == "CREATE":
		r.oldObject = nil
	}
	return r
}
