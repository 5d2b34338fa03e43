package offline

import (
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// Values is a values file, or the `values` of a test manifest.
type Values struct {
	Global            Variables         `json:"globalValues"`
	Policies          []policyValues    `json:"policies"`
	NamespaceSelector []namespaceLabels `json:"namespaceSelector"`
	Namespaces        []namespace       `json:"namespaces"`
	Subresources      []subresource     `json:"subresources"`

	file engine.Document // if they are a file of their own
}

type policyValues struct {
	Name      string           `json:"name"`
	Resources []resourceValues `json:"resources"`
	Rules     []ruleValues     `json:"rules"`
}

type resourceValues struct {
	Name   string    `json:"name"`
	Values Variables `json:"values"`
}

type ruleValues struct {
	Name          string           `json:"name"`
	Values        Variables        `json:"values"`
	ForeachValues map[string][]any `json:"foreachValues"`
}

// variables are the rule's values. As in Kyverno, the first of a variable's
// foreachValues stands for every element.
func (r ruleValues) variables() Variables {
	all := overlay(r.Values)
	for key, values := range r.ForeachValues {
		if len(values) > 0 {
			all[key] = values[0]
		}
	}
	return all
}

type namespaceLabels struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

type namespace struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		namespaceLabels
		otherMetadata
	} `json:"metadata"`
	Spec   any `json:"spec"`
	Status any `json:"status"`
}

// otherMetadata is what a Namespace copied from a cluster has, and no selector reads.
type otherMetadata struct {
	Annotations                any `json:"annotations"`
	CreationTimestamp          any `json:"creationTimestamp"`
	DeletionGracePeriodSeconds any `json:"deletionGracePeriodSeconds"`
	DeletionTimestamp          any `json:"deletionTimestamp"`
	Finalizers                 any `json:"finalizers"`
	GenerateName               any `json:"generateName"`
	Generation                 any `json:"generation"`
	ManagedFields              any `json:"managedFields"`
	Namespace                  any `json:"namespace"`
	OwnerReferences            any `json:"ownerReferences"`
	ResourceVersion            any `json:"resourceVersion"`
	SelfLink                   any `json:"selfLink"`
	UID                        any `json:"uid"`
}

type subresource struct {
	Subresource apiResource `json:"subresource"`
	Parent      apiResource `json:"parentResource"`
}

// apiResource is an entry of the API server's discovery.
type apiResource struct {
	Name               string   `json:"name"`
	Group              string   `json:"group"`
	Version            string   `json:"version"`
	Kind               string   `json:"kind"`
	SingularName       string   `json:"singularName"`
	Namespaced         bool     `json:"namespaced"`
	Verbs              []string `json:"verbs"`
	ShortNames         []string `json:"shortNames"`
	Categories         []string `json:"categories"`
	StorageVersionHash string   `json:"storageVersionHash"`
}

// APIVersion joins a group, which may be empty, and a version.
func APIVersion(group, version string) string { return strings.TrimPrefix(group+"/"+version, "/") }

// Values reads a values file.
func (l *Loader) Values(path string) Values {
	var file struct {
		Header
		Values
	}
	if doc, ok := l.decodeOne(path, &file); ok {
		l.Report(file.Check(doc, "")...)
		file.file = doc
	}
	return file.Values
}

// Check reports the mistakes in values that were decoded from doc at pointer.
func (v *Values) Check(doc engine.Document, pointer string) engine.Diagnostics {
	var found engine.Diagnostics
	checkKeys := func(variables Variables, at string) {
		for _, key := range variables.keys() {
			if _, err := splitKey(key); err != nil {
				found = append(found, doc.Errorf(decode.Child(at, key), "%v", err))
			}
		}
	}
	checkKeys(v.Global, pointer+"/globalValues")
	if operation, set := v.Global[operationKey]; set && operationOf(operation) == "" {
		found = append(found, doc.Errorf(pointer+"/globalValues/"+operationKey, "%s must be CREATE, UPDATE, DELETE or CONNECT", operationKey))
	}
	for i, policy := range v.Policies {
		at := decode.Item(pointer+"/policies", i)
		for j, resource := range policy.Resources {
			checkKeys(resource.Values, decode.Item(at+"/resources", j)+"/values")
		}
		for j, rule := range policy.Rules {
			checkKeys(rule.Values, decode.Item(at+"/rules", j)+"/values")
			foreachAt, keys := decode.Item(at+"/rules", j)+"/foreachValues", Variables{}
			for _, key := range slices.Sorted(maps.Keys(rule.ForeachValues)) {
				if keys[key] = nil; len(rule.ForeachValues[key]) == 0 {
					found = append(found, doc.Errorf(decode.Child(foreachAt, key), "%s has no values", key))
				}
			}
			checkKeys(keys, foreachAt)
		}
	}
	for i, entry := range v.Subresources {
		if _, name, _ := strings.Cut(entry.Subresource.Name, "/"); name == "" {
			at := decode.Item(pointer+"/subresources", i) + "/subresource/name"
			found = append(found, doc.Errorf(at, "a subresource's name has two parts, such as pods/exec"))
		}
	}
	return found
}

// scope names a policy, and a resource or a rule within its values.
type scope struct{ policy, name string }

// index returns the values of each resource and of each rule.
func (v *Values) index() (resources, rules map[scope]Variables) {
	resources, rules = map[scope]Variables{}, map[scope]Variables{}
	for _, policy := range v.Policies {
		for _, resource := range policy.Resources {
			key := scope{policy.Name, resource.Name}
			resources[key] = overlay(resources[key], resource.Values)
		}
		for _, rule := range policy.Rules {
			key := scope{policy.Name, rule.Name}
			rules[key] = overlay(rules[key], rule.variables())
		}
	}
	return resources, rules
}
