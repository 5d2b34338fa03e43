package offline

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// A fragment has a policy's kind and name, but is for another tool: a Kustomize
// patch, or a stub that Chainsaw compares a stored policy with.

// candidate is a document of a policy file, and what came of reading it.
type candidate struct {
	doc    engine.Document
	policy *Policy
	object *Resource
	found  engine.Diagnostics
}

func (c *candidate) isWhole() bool {
	return c.policy != nil && (len(c.policy.Rules) > 0 || c.policy.isAttached())
}

// fragments knows the documents beside which a fragment stands.
type fragments struct {
	// roles says of a file what a kustomization or a Chainsaw test uses it as.
	roles map[string]string
	// originals are the whole policies in the files without a role.
	originals map[ResourceID]engine.Document
}

func newFragments(all []*candidate) fragments {
	f := fragments{map[string]string{}, map[ResourceID]engine.Document{}}
	for _, c := range all {
		if !c.doc.IsPolicy() {
			f.addRoles(c.doc)
		}
	}
	for _, c := range all {
		if c.isWhole() && (len(f.roles) == 0 || f.roleOf(c.doc) == "") {
			f.originals[nameOf(c.doc)] = c.doc
		}
	}
	return f
}

// nameOf leaves out the version, in which a patch may differ from its policy.
func nameOf(doc engine.Document) ResourceID {
	group, _, _ := strings.Cut(doc.APIVersion(), "/")
	return ResourceID{APIVersion: group, Kind: doc.Kind(), Namespace: doc.Namespace(), Name: doc.Name()}
}

func (f fragments) roleOf(doc engine.Document) string { return f.roles[doc.Position("").File] }

func (f fragments) addRoles(doc engine.Document) {
	isChainsaw := strings.HasPrefix(doc.APIVersion(), "chainsaw.kyverno.io/")
	isKustomize := strings.HasPrefix(doc.APIVersion(), "kustomize.config.k8s.io/") || doc.APIVersion() == ""
	if !isChainsaw && !isKustomize {
		return
	}
	fields, dir := fieldsOf(doc), filepath.Dir(doc.Position("").File)
	add := func(role string, paths []string) {
		for _, path := range paths {
			f.roles[filepath.Join(dir, path)] = role
		}
	}
	if isKustomize {
		add("a Kustomize patch", slices.Concat(textsAt(fields, "patches", "path"), textsAt(fields, "patches"), textsAt(fields, "patchesStrategicMerge")))
		return
	}
	applied := chainsawFiles(fields, "apply", "create", "update")
	compared := chainsawFiles(fields, "assert", "error", "patch", "delete")
	// A file that the test also applies is a policy, and its mistakes count.
	add(chainsawStub, slices.DeleteFunc(compared, func(path string) bool { return slices.Contains(applied, path) }))
}

const chainsawStub = "a Chainsaw stub"

// chainsawFiles returns the files that a test, or a template of a step, gives to some operations.
func chainsawFiles(test map[string]any, operations ...string) (paths []string) {
	for _, operation := range operations {
		for _, block := range []string{"try", "catch", "finally", "cleanup"} {
			paths = slices.Concat(paths, textsAt(test, "spec", "steps", block, operation, "file"), textsAt(test, "spec", block, operation, "file"))
		}
	}
	for i, path := range paths {
		paths[i] = filepath.Clean(path)
	}
	return paths
}

// textsAt returns the strings at a path of keys, through any lists on the way.
func textsAt(value any, keys ...string) (texts []string) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			texts = append(texts, textsAt(item, keys...)...)
		}
	case map[string]any:
		if len(keys) > 0 {
			return textsAt(v[keys[0]], keys[1:]...)
		}
	case string:
		if len(keys) == 0 {
			return []string{v}
		}
	}
	return texts
}

// describe says what sort of fragment a document is, or "" if it is none.
func (f fragments) describe(c *candidate) string {
	original, hasOriginal := f.originals[nameOf(c.doc)]
	switch {
	case c.isWhole() && (!hasOriginal || original == c.doc):
		return ""
	case c.policy == nil && c.found.Err() == nil:
		return ""
	case f.roleOf(c.doc) == chainsawStub && !hasOriginal && !isBareOrHasStatus(c.doc):
		return "" // It may be the policy itself, which a script applies.
	case f.roleOf(c.doc) != "":
		return f.roleOf(c.doc)
	case c.isWhole() || !c.doc.IsPolicy():
		return ""
	case isStatusOnly(c.doc):
		return "only a policy's status"
	case hasOriginal && patches(original, c.doc):
		return "a part of the policy at " + original.Position("").String()
	}
	return ""
}

func isBareOrHasStatus(doc engine.Document) bool {
	fields := fieldsOf(doc)
	return hasAny(fields, "status") || slices.Equal(slices.Sorted(maps.Keys(fields)), []string{"apiVersion", "kind", "metadata"})
}

func isStatusOnly(doc engine.Document) bool {
	fields := fieldsOf(doc)
	if spec, isObject := fields["spec"].(map[string]any); isObject && len(spec) == 0 {
		delete(fields, "spec")
	}
	return slices.Equal(slices.Sorted(maps.Keys(fields)), []string{"apiVersion", "kind", "metadata", "status"})
}

// patches reports whether a policy still compiles with a document merged into it, which it does not if a field is misspelt.
func patches(original, doc engine.Document) bool {
	merged, err := mergeInto(original.JSON(), fieldsOf(doc))
	docs, _ := engine.ParseFile("", merged)
	if err != nil || len(docs) != 1 {
		return false
	}
	compiled, _ := engine.Compile(docs[0])
	return compiled != nil
}
