package compile

import (
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

var entrySources = []string{"variable", "configMap", "apiCall", "globalReference", "imageRegistry"}

func compileContext(n cursor.Node) []program.Entry {
	var entries []program.Entry
	for _, item := range n.Items() {
		if item.Required().Allow(append([]string{"name"}, entrySources...)...) {
			entries = append(entries, compileEntry(item))
		}
	}
	return slices.Clip(entries)
}

func compileEntry(n cursor.Node) program.Entry {
	entry := program.Entry{Name: n.Field("name").Required().String()}
	source := n.Choice(entrySources...)
	switch source.Key() {
	case "variable":
		source.Allow("value", "jmesPath", "default")
		if !source.Field("value").IsSet() && source.Field("jmesPath").Value.Str() == "" && !source.Field("default").IsSet() {
			source.Errorf("a variable needs a value, a jmesPath or a default")
		}
		tree := template.CompileTree(source.Field("value"))
		entry.Variable = &tree
	case "configMap":
		source.Allow("name", "namespace")
		entry.ConfigMap = &program.ObjectName{
			Namespace: template.CompileText(source.Field("namespace")),
			Name:      template.CompileText(source.Field("name").Required()),
		}
	case "apiCall":
		entry.Call = compileCall(source)
	case "globalReference":
		source.Allow("name", "jmesPath")
		entry.Global = template.CompileText(source.Field("name").Required())
	default:
		entry.Source = compileSource(source)
	}
	if entry.Variable != nil && !source.Field("value").IsSet() {
		entry.Filter = template.CompileQuery(source.Field("jmesPath"))
	} else {
		entry.Filter = template.CompileFilter(source.Field("jmesPath"))
	}
	entry.Default = template.CompileTree(source.Field("default"))
	return entry
}

func compileCall(n cursor.Node) *program.Call {
	n.Allow("urlPath", "method", "data", "service", "default", "jmesPath")
	call := &program.Call{Method: "GET"}
	if n.Field("method").OneOf("GET", "POST") == "POST" {
		call.Method, call.Body = "POST", template.CompileTree(pairs(n.Field("data")))
	} else if data := n.Field("data"); data.Value.Len() > 0 {
		data.Warnf("data is sent only with the method POST").Suggest("write method: POST")
	}
	switch where := n.Choice("urlPath", "service"); where.Key() {
	case "urlPath":
		call.URL = template.CompileText(where)
	case "service":
		where.Allow("url", "headers", "caBundle")
		call.IsService, call.URL = true, template.CompileText(where.Field("url").Required())
		call.Headers, call.CABundle = template.CompileTree(pairs(where.Field("headers"))), template.CompileText(where.Field("caBundle"))
		if isNamespaced(n) {
			where.Errorf("a namespaced policy cannot call a service").Suggest("use a ClusterPolicy")
		}
	}
	return call
}

// pairs checks a list of {key, value}, and returns it.
func pairs(n cursor.Node) cursor.Node {
	for _, item := range n.Items() {
		item.Allow("key", "value")
		_ = item.Field("key").Required().String()
	}
	return n
}

// isNamespaced reports whether n stands in a namespaced policy.
func isNamespaced(n cursor.Node) bool {
	for parent, ok := n.Parent(); ok; parent, ok = n.Parent() {
		n = parent
	}
	return !strings.HasPrefix(n.Value.Get("kind").Str(), "Cluster")
}

// looksUp reports whether any context within v asks the host for data.
func looksUp(v value.Value) bool {
	for _, entry := range v.Get("context").Items() {
		if entry.Get("variable").IsNil() {
			return true
		}
	}
	for _, key := range []string{"validate", "mutate", "generate"} {
		if v.Get(key).Exists() && looksUp(v.Get(key)) {
			return true
		}
	}
	return slices.ContainsFunc(v.Get("foreach").Items(), looksUp)
}

func compileExtractors(n cursor.Node) []program.Extractor {
	byKind := map[string]cursor.Node{}
	for _, member := range n.Members() {
		byKind[member.Key()] = member
	}
	var extractors []program.Extractor
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		for _, item := range byKind[kind].Items() {
			const stepBytes = 8 // for each byte of a path, which is split into steps
			if item.Keep(len(kind) + stepBytes*len(item.Value.Get("path").Str())) {
				extractors = append(extractors, compileExtractor(strings.Clone(kind), item))
			}
		}
	}
	return extractors
}

func compileExtractor(kind string, n cursor.Node) program.Extractor {
	n.Allow("path", "value", "name", "key", "jmesPath")
	x := program.Extractor{
		Kind:     kind,
		Name:     n.Field("name").String(),
		Path:     strings.FieldsFunc(n.Field("path").Required().String(), func(r rune) bool { return r == '/' || r == ' ' }),
		ImageKey: n.Field("value").String(),
		NameKey:  n.Field("key").String(),
		Filter:   template.CompileFilter(n.Field("jmesPath")),
	}
	if x.Name == "" {
		x.Name = "custom"
	}
	if last := len(x.Path) - 1; x.ImageKey == "" && last >= 0 {
		x.Path, x.ImageKey = x.Path[:last], x.Path[last]
	}
	return x
}
