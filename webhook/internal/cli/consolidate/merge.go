package consolidate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// maxObjectBytes keeps an object, with the copy that kubectl apply keeps in an annotation, well within that one's 256 KiB.
const maxObjectBytes = 192 << 10

// column is a constant that differs between the members.
type column struct {
	key, name string
	index     int
}

// merge writes the ClusterPolicy and its ConfigMaps.
func merge(members []*member, name, namespace string) (*Group, error) {
	group := &Group{Name: name}
	for _, m := range members {
		group.Replaces = append(group.Replaces, m.ID)
	}
	taken := variableNames(members[0].spec)
	variable, configMap := numbered("tenant", "", taken), numbered("constants", "", taken)
	spec, columns := templateOf(members, variable)
	rules := objectsAt(spec, "rules")
	isListed := columns == nil || slices.ContainsFunc(rules, func(rule object) bool { return !takesPrecondition(rule, spec) })
	group.Scope = scopeOf(members, isListed)
	var source object
	if columns != nil {
		var err error
		entries := entriesOf(members, columns)
		if group.ConfigMaps, source, err = configMapsOf(entries, name, namespace); err != nil {
			return nil, err
		}
		group.Values = valuesOf(entries, name, configMap)
	}
	for _, c := range columns {
		group.Constants = append(group.Constants, c.name)
	}
	ruleNames := map[string]bool{}
	for i, rule := range rules {
		ruleName := freeName(commonName(members, func(m *member) string { return m.ruleNames[i] }, "rule"), ruleNames)
		rule["name"], ruleNames[ruleName] = ruleName, true
		narrow(rule, group.Scope)
		if columns != nil {
			readConstants(rule, source, configMap, variable, !isListed)
		}
	}
	policy := object{"apiVersion": members[0].Doc.APIVersion(), "kind": "ClusterPolicy", "metadata": metadataOf(members, name), "spec": spec}
	var err error
	if group.Policy, err = json.Marshal(policy); err == nil && len(group.Policy) > maxObjectBytes {
		err = fmt.Errorf("the merged policy would be over %d KiB", maxObjectBytes>>10)
	}
	return group, err
}

// takesPrecondition reports whether a precondition can keep strangers from a rule, and change nothing else.
func takesPrecondition(rule, spec object) bool {
	if rule["preconditions"] != nil {
		// The conditions under any come first, so no condition could keep a stranger from them.
		return objectsAt(objectAt(rule, "preconditions"), "any") == nil
	}
	// A rule's first precondition would switch allowExistingViolations off.
	validate := objectAt(rule, "validate")
	action, _ := cmp.Or(validate["failureAction"], spec["validationFailureAction"]).(string)
	return validate == nil || validate["allowExistingViolations"] == false || !strings.EqualFold(action, "Enforce")
}

// templateOf puts a variable wherever the members differ. Places with the same key and the same values share one.
func templateOf(members []*member, variable string) (spec object, columns []column) {
	next, names := -1, map[string]bool{}
	spec = withConstants(members[0].spec, func(key string, constant any) any {
		next++
		if !slices.ContainsFunc(members, func(m *member) bool { return !reflect.DeepEqual(m.constants[next], constant) }) {
			return constant
		}
		key = identifier(key)
		i := slices.IndexFunc(columns, func(c column) bool {
			return c.key == key && !slices.ContainsFunc(members, func(m *member) bool { return !reflect.DeepEqual(m.constants[next], m.constants[c.index]) })
		})
		if i < 0 {
			name := numbered(key, "", names)
			i, columns, names[name] = len(columns), append(columns, column{key, name, next}), true
		}
		return "{{ " + variable + "." + columns[i].name + " }}"
	})
	return spec, columns
}

func variableNames(spec object) map[string]bool {
	taken := map[string]bool{}
	text, _ := json.Marshal(spec) // It came from JSON.
	for _, rest := range strings.Split(string(text), `"name":"`)[1:] {
		name, _, _ := strings.Cut(rest, `"`)
		taken[name] = true
	}
	return taken
}

// scopeOf keeps other namespaces from depending on the ConfigMaps, as far as one wildcard can.
func scopeOf(members []*member, isListed bool) (namespaces []string) {
	if isListed {
		for _, m := range members {
			namespaces = append(namespaces, m.namespace)
		}
		return namespaces
	}
	prefix := commonPrefix(members, func(m *member) string { return m.namespace })
	if end := strings.LastIndexByte(prefix, '-'); end > 0 {
		return []string{prefix[:end+1] + "*"}
	}
	return nil
}

func narrow(rule object, namespaces []string) {
	for _, filter := range filtersOf(rule) {
		if resources := objectAt(filter, "resources"); namespaces != nil && resources != nil {
			resources["namespaces"] = namespaces
		} else if namespaces != nil {
			filter["resources"] = object{"namespaces": namespaces}
		}
	}
}

// readConstants gives a rule the variable, and with needsEntry, has it skip a namespace that has no entry.
func readConstants(rule, source object, configMap, variable string, needsEntry bool) {
	context, _ := rule["context"].([]any)
	rule["context"] = append([]any{
		object{"name": configMap, "configMap": source},
		object{"name": variable, "variable": object{"jmesPath": "parse_json(lookup(" + configMap + ".data, request.namespace) || '{}')"}},
	}, context...)
	if !needsEntry {
		return
	}
	conditions, isBare := rule["preconditions"].([]any)
	if !isBare {
		conditions, _ = objectAt(rule, "preconditions")["all"].([]any)
	}
	hasEntry := object{"key": "{{ length(" + variable + ") }}", "operator": "GreaterThan", "value": 0}
	rule["preconditions"] = object{"all": append([]any{hasEntry}, conditions...)}
}

// metadataOf keeps the labels and annotations that all members have, but not those by which a tool would take the policy for its own.
func metadataOf(members []*member, name string) object {
	metadata := object{"name": name}
	for field, of := range map[string]func(*member) object{"labels": func(m *member) object { return m.labels }, "annotations": func(m *member) object { return m.annotations }} {
		shared := maps.Clone(of(members[0]))
		maps.DeleteFunc(shared, func(key string, value any) bool {
			isOwn := strings.Contains(key, "kyverno.io/") || strings.HasPrefix(key, "stile-policy.io/")
			return !isOwn || slices.ContainsFunc(members, func(m *member) bool { return !reflect.DeepEqual(of(m)[key], value) })
		})
		if len(shared) > 0 {
			metadata[field] = shared
		}
	}
	return metadata
}
