package consolidate

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
)

// member is a policy for one namespace, taken apart.
type member struct {
	*offline.Policy
	namespace string
	// spec has no rule names and no namespaces.
	spec                object
	ruleNames           []string
	labels, annotations object
	// shape is equal for policies that differ only in constants, which are in the order of [withConstants].
	shape     string
	constants []any
}

// behavioural are the labels and annotations that change what a policy does.
var behavioural = []string{"pod-policies.kyverno.io/autogen-controllers", "policies.kyverno.io/scored", "reports.kyverno.io/disabled"}

// newMember says why, if a policy cannot be merged with any other.
func newMember(policy *offline.Policy, excepted []string) (*member, error) {
	var doc object
	if err := decode.JSON(policy.Doc.JSON(), &doc); err != nil {
		return nil, err
	}
	metadata := objectAt(doc, "metadata")
	m := &member{Policy: policy, namespace: policy.ID.Namespace, spec: objectAt(doc, "spec"), labels: objectAt(metadata, "labels"), annotations: objectAt(metadata, "annotations")}
	if policy.ID.Group != "kyverno.io" || policy.ID.Kind != "Policy" && policy.ID.Kind != "ClusterPolicy" {
		return nil, errors.New("only a Policy or a ClusterPolicy can be merged")
	}
	if m.namespace == "" {
		if m.namespace = takeNamespace(m.spec); m.namespace == "" {
			return nil, errors.New("it is not for just one namespace")
		}
	}
	if err := m.obstacle(excepted); err != nil {
		return nil, err
	}
	for _, rule := range objectsAt(m.spec, "rules") {
		name, _ := rule["name"].(string)
		m.ruleNames = append(m.ruleNames, name)
		delete(rule, "name")
	}
	shape := []any{doc["apiVersion"], withConstants(m.spec, func(_ string, constant any) any {
		m.constants = append(m.constants, constant)
		return "{{}}" // No constant can be this.
	})}
	for _, key := range behavioural {
		shape = append(shape, m.labels[key], m.annotations[key])
	}
	text, err := json.Marshal(shape)
	m.shape = string(text)
	return m, err
}

// objectName also keeps a name from being read as an option of kubectl.
var objectName = regexp.MustCompile(`^[a-z0-9][-a-z0-9.]*$`)

func (m *member) obstacle(excepted []string) error {
	switch {
	case !objectName.MatchString(m.ID.Name) || !objectName.MatchString(m.namespace):
		return errors.New("its name or its namespace is none that a cluster takes")
	case slices.ContainsFunc(m.Rules, func(r engine.Rule) bool { return r.Type != engine.RuleValidate && r.Type != engine.RuleMutate }):
		return errors.New("it generates or mutates other objects, which belong to it by its name")
	case slices.ContainsFunc(excepted, func(name string) bool { return kindmatch.Glob(name, m.ID.String()) }):
		return errors.New("an exception names it")
	case slices.ContainsFunc(m.Triggers(), func(t engine.Trigger) bool { return kindmatch.IsWildcard(t) || t.Kind == "Namespace" }):
		return errors.New("it matches Namespaces or a wildcard kind, which a ClusterPolicy would see more of")
	case m.ID.Namespace != "" && hasKey(m.spec["rules"], "apiCall", "configMap", "globalReference", "cel"):
		return errors.New("it can look data up, and a ClusterPolicy would not be held to its namespace")
	case m.ReadsImages() || hasKey(m.spec["rules"], "verifyImages"):
		return errors.New("it reads images from a registry, which the check cannot do")
	case hasKey(m.spec, "cel", "matchConditions"):
		return errors.New("it has expressions in CEL")
	case slices.ContainsFunc(objectsAt(m.spec, "rules"), func(rule object) bool { name, _ := rule["name"].(string); return strings.HasPrefix(name, "autogen-") }):
		return errors.New("it holds controller rules that an old Kyverno wrote; remove those first")
	}
	return nil
}

// takeNamespace removes from a ClusterPolicy the one namespace that every part of every match names. It is "" if there is none.
func takeNamespace(spec object) (namespace string) {
	for _, rule := range objectsAt(spec, "rules") {
		for _, filter := range filtersOf(rule) {
			resources := objectAt(filter, "resources")
			names, _ := resources["namespaces"].([]any)
			if len(names) != 1 || namespace != "" && names[0] != namespace {
				return ""
			}
			namespace, _ = names[0].(string)
			delete(resources, "namespaces")
		}
	}
	if strings.ContainsAny(namespace, "*?{") {
		return ""
	}
	return namespace
}

func filtersOf(rule object) []object {
	match := objectAt(rule, "match")
	if filters := append(objectsAt(match, "any"), objectsAt(match, "all")...); len(filters) > 0 {
		return filters
	}
	return []object{match}
}

// exceptedNames lists the policies that exceptions name, as they are written.
func exceptedNames(policies []*offline.Policy) []string {
	names := map[string]bool{}
	for _, policy := range policies {
		var exception struct {
			Spec struct{ Exceptions []struct{ PolicyName string } }
		}
		if policy.IsException() && json.Unmarshal(policy.Doc.JSON(), &exception) == nil {
			for _, entry := range exception.Spec.Exceptions {
				names[entry.PolicyName] = true
			}
		}
	}
	return slices.Collect(maps.Keys(names))
}
