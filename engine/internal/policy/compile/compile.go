// Package compile turns a policy's document into a program.
package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// Kind is a kind of policy.
type Kind struct {
	Group, Name string
	Versions    []string
	Namespaced  bool
	// Compile is given a policy whose ID is set.
	Compile func(root cursor.Node, compiled *program.Policy)
}

var classicKinds = []Kind{
	{"kyverno.io", "ClusterPolicy", []string{"v1", "v2beta1"}, false, compileRules},
	{"kyverno.io", "Policy", []string{"v1", "v2beta1"}, true, compileRules},
	{"kyverno.io", "PolicyException", []string{"v2", "v2beta1", "v2alpha1"}, true, compileException},
	{"kyverno.io", "ClusterCleanupPolicy", []string{"v2", "v2beta1", "v2alpha1"}, false, compileCleanup},
	{"kyverno.io", "CleanupPolicy", []string{"v2", "v2beta1", "v2alpha1"}, true, compileCleanup},
}

// IsPolicy reports whether a document claims to be a policy. That includes a
// misspelt kind or group: passing over such a policy would leave a cluster unguarded.
func IsPolicy(doc value.Value) bool {
	k := admission.KindOf(doc.Get("apiVersion").Str(), doc.Get("kind").Str())
	switch k.Group {
	case classicGroup:
		return !slices.Contains([]string{"GlobalContextEntry", "UpdateRequest", "Test"}, k.Kind)
	case celGroup:
		return true
	}
	return (k.Group == kubernetesGroup && strings.Contains(k.Kind, "AdmissionPolicy")) || isMisspeltPolicy(k, doc)
}

// Policy compiles a document. The program is nil if there is an error.
func Policy(doc *source.Document) (*program.Policy, []diag.Diagnostic) {
	compiled := new(program.Policy)
	report := compileInto(doc, compiled)
	if report.Failed() {
		compiled = nil
	}
	return compiled, report.Diagnostics(doc)
}

func compileInto(doc *source.Document, compiled *program.Policy) (report *cursor.Report) {
	root := cursor.Root(doc)
	report = root.Report()
	// A stored policy that panicked would stop every replica, at each start.
	defer func() {
		if cause := recover(); cause != nil {
			root.Errorf("internal error in Stile: %v", cause).Suggest("please report this, with the policy")
		}
	}()
	k := findKind(root)
	if k == nil {
		return report
	}
	root.Allow("apiVersion", "kind", "metadata", "spec", "status")
	compiled.ID = compileID(root.Field("metadata"), k)
	isWithinLimit := root.Field("spec").SpendOn(root.Value.Get("spec"))
	if isWithinLimit {
		compiled.Annotations = reportAnnotations(root.Value.At("metadata", "annotations"))
		k.Compile(root, compiled)
		spendOnKinds(root, compiled)
	}
	if compiled.Stored && compiled.ID.Namespace != "" {
		compiled.Outline = shortOutline(root.Value, compiled.ID)
	}
	compiled.Memory = memoryOf(root, compiled)
	return report
}

func findKind(root cursor.Node) *Kind {
	apiVersion, name := root.Field("apiVersion").Required(), root.Field("kind").Required()
	given := admission.KindOf(apiVersion.String(), name.String())
	if root.Report().Failed() {
		return nil
	}
	kinds := classicKinds
	if given.Group == celGroup || given.Group == kubernetesGroup {
		kinds = extensionKinds(given.Group)
	} else if group := groupOfKind[diag.Closest(given.Kind, policyKinds)]; group == celGroup || group == kubernetesGroup {
		apiVersion.ValueErrorf("%s has no version %s", given.Kind, apiVersion.Value.Str()).Suggest("write %s/v1", group)
		return nil
	}
	if kinds == nil {
		name.Refuse(given.Kind)
		return nil
	}
	var names []string
	for _, k := range kinds {
		names = append(names, k.Name)
	}
	i := slices.Index(names, name.OneOf(names...))
	if i < 0 || root.Report().Failed() {
		return nil
	}
	k := &kinds[i]
	if k.Group != given.Group || !slices.Contains(k.Versions, given.Version) {
		apiVersion.ValueErrorf("%s has no version %s", k.Name, apiVersion.Value.Str()).Suggest("write %s/%s", k.Group, k.Versions[0])
		return nil
	}
	return k
}

// reportAnnotations keeps the few annotations that describe a policy's results.
func reportAnnotations(all value.Value) (kept value.Value) {
	for _, name := range [...]string{"title", "category", "severity", "scored"} {
		key := intern.String("policies.kyverno.io/" + name)
		kept = (*value.Arena)(nil).With(kept, key, intern.Value(all.Get(key)))
	}
	return kept
}

func compileID(metadata cursor.Node, k *Kind) program.ID {
	metadata.Allow("name", "namespace", "labels", "annotations", "generateName", "uid", "resourceVersion", "generation", "selfLink",
		"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "finalizers", "ownerReferences", "managedFields")
	id := program.ID{Group: k.Group, Kind: k.Name, Name: metadata.Field("name").Required().String()}
	if k.Namespaced {
		id.Namespace = cmp.Or(metadata.Field("namespace").String(), "default")
	}
	return id
}
