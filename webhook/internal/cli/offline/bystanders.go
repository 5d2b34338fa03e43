package offline

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// A folder often has other tools' files beside the wanted ones. They are passed
// over with a warning, but only if they cannot be a wanted file with a mistake in
// it. A file that the user names is never passed over.

// passOver is the warning for such a document.
func passOver(doc engine.Document, what string) engine.Diagnostics {
	note := doc.Errorf("", "this is %s, and is left out", what)
	note.Warning = true
	return engine.Diagnostics{note}
}

// holdsNoObject reports whether a file is valid YAML in which nothing claims to be
// a Kubernetes object, as in a JSON Patch. Other readers refuse such a file.
func holdsNoObject(content []byte) bool {
	const mostBytes, lookAhead = 1 << 20, 4096
	if len(content) > mostBytes {
		return false
	}
	text := transform.NewReader(bytes.NewReader(content), unicode.BOMOverride(transform.Nop))
	decoder := yaml.NewYAMLOrJSONDecoder(text, lookAhead)
	for {
		var doc any
		if err := decoder.Decode(&doc); err != nil {
			return errors.Is(err, io.EOF)
		}
		if claimsToBeObject(doc) {
			return false
		}
	}
}

func claimsToBeObject(value any) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, claimsToBeObject)
	case map[string]any:
		return hasAny(v, "apiVersion", "kind", "metadata", "spec")
	case string: // A manifest that lost the spaces after its colons is one string.
		return strings.Contains(v, "apiVersion")
	}
	return false
}

// isOtherYAML reports whether a document is of no Kubernetes kind, and does not
// look like one that lacks its type: a chart's description or values, or a kustomization.
func isOtherYAML(doc engine.Document) bool {
	if doc.Kind() != "" && doc.APIVersion() != "" {
		return false
	}
	if doc.Kind() == "Kustomization" || doc.Kind() == "Component" {
		return true
	}
	return doc.Kind() == "" && !hasAny(fieldsOf(doc), "metadata", "spec")
}

// mayBePolicy reports whether a document that lacks its apiVersion or its kind has some other mark of a policy.
func mayBePolicy(doc engine.Document) bool {
	spec, _ := fieldsOf(doc)["spec"].(map[string]any)
	group, _, _ := strings.Cut(doc.APIVersion(), "/")
	return strings.Contains(doc.Kind(), "Policy") ||
		slices.Contains([]string{"kyverno.io", "policies.kyverno.io", "admissionregistration.k8s.io"}, group) ||
		hasAny(spec, "rules", "matchConstraints", "validations", "exceptions", "policyRefs")
}

func fieldsOf(doc engine.Document) (fields map[string]any) {
	_ = decode.JSON(doc.JSON(), &fields) // A document is always an object.
	return fields
}

func hasAny(fields map[string]any, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return fields[key] != nil })
}

// loadObjects is [load] for Kubernetes objects. It passes over the other YAML in folders.
func loadObjects[T comparable](l *Loader, paths []string, convert func(engine.Document) (T, engine.Diagnostics)) []T {
	return load(l, paths, passingOverOtherYAML(paths, convert))
}

func passingOverOtherYAML[T any](paths []string, convert func(engine.Document) (T, engine.Diagnostics)) func(engine.Document) (T, engine.Diagnostics) {
	return func(doc engine.Document) (none T, found engine.Diagnostics) {
		if isOtherYAML(doc) && !isNamed(doc.Position("").File, paths) {
			return none, passOver(doc, "no Kubernetes object")
		}
		return convert(doc)
	}
}
