package lint

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// olderImageFields are those of verifyImages that Kyverno has deprecated, each with what to do.
var olderImageFields = [][2]string{
	{"image", "write imageReferences, with a list"},
	{"key", "write keys.publicKeys under attestors"},
	{"issuer", "write keyless.issuer under attestors"},
	{"subject", "write keyless.subject under attestors"},
	{"roots", "write keyless.roots under attestors"},
	{"additionalExtensions", "write keyless.additionalExtensions under attestors"},
}

func (r *ruleLinter) verifyImages(checks cursor.Node) {
	r.texts(checks, unknownField)
	for _, check := range checks.Items() {
		for _, older := range olderImageFields {
			if n := check.Field(older[0]); n.IsSet() {
				r.report(n, deprecated.because("Kyverno has deprecated %s in verifyImages", older[0]).so("%s", older[1]))
			}
		}
		for _, reference := range check.Field("imageReferences").Items() {
			r.imageReference(reference, true)
		}
	}
}

// imageReference reports a pattern that no image matches once its registry and its tag are filled in.
func (r *ruleLinter) imageReference(n cursor.Node, needsRegistry bool) {
	pattern := n.Value.Str()
	if pattern == "" || template.HasVariables(pattern) {
		return
	}
	host, _, hasPath := strings.Cut(pattern, "/")
	mayBeRegistry := strings.ContainsAny(host, "*?") || (hasPath && (host == "localhost" || strings.ContainsAny(host, ".:")))
	last := pattern[strings.LastIndexByte(pattern, '/')+1:]
	_, tag, hasTag := strings.Cut(last, ":")
	switch {
	case strings.Contains(pattern, "://"):
		r.report(n, neverMatches.mildly().because("an image's name has no scheme").so("start it with the registry's host"))
	case needsRegistry && !mayBeRegistry:
		r.report(n, neverMatches.mildly().because("an image is matched with its registry, which %q lacks", pattern).so("start it with the registry, or with */"))
	case !strings.ContainsAny(last, ":@*?"):
		r.report(n, neverMatches.mildly().because("an image is matched with its tag or its digest, which %q lacks", pattern).so("end it with *"))
	case hasTag && tag != "*" && !strings.Contains(last, "@"):
		r.report(n, suspect.because("the same image escapes %q by another tag, or by its digest alone", pattern).so("end it with :*"))
	}
}

// imageGlobs checks an ImageValidatingPolicy. Its globs also see an image as it is written, so they need no registry.
func (r *ruleLinter) imageGlobs(references cursor.Node) {
	for _, item := range references.Items() {
		if glob := item.Value.Get("glob").Str(); strings.Contains(glob, "/") && !strings.ContainsAny(glob, "[{") {
			r.imageReference(item.Field("glob"), false)
		}
	}
}

// verificationAnnotation reports a policy that reads what Kyverno writes of verified images.
func (r *ruleLinter) verificationAnnotation() {
	const annotation = "kyverno.io/verify-images"
	if strings.Contains(r.text, annotation) {
		r.report(r.node, suspect.because("Stile does not write the annotation %s, so it holds whatever a user wrote", annotation).so("verify the image in this policy"))
	}
}
