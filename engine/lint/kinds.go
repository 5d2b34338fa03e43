package lint

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/k8s/schema"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// wanted is a kind as a rule names it: by Kind, or by its plural.
type wanted struct {
	match.Kind
	isPlural bool
	at       cursor.Node
}

func (w wanted) nameOf(k Kind) string {
	if w.isPlural {
		return k.Resource
	}
	return k.Kind
}

func (w wanted) inGroup(k Kind) bool { return wildcard.Match(w.Group, k.Group) }

// anyResource is what every object has.
var anyResource = variables(map[string]shapes{"metadata": builtin(schema.Metadata)})

// find returns the kinds that w names, and reports it if there can be none.
func (l *linter) find(w wanted, severity func(check) check) []Kind {
	if l.isFull() {
		return nil
	}
	named := l.catalog.where(func(k Kind) bool { return w.nameOf(k) == w.Kind.Kind })
	found := slices.DeleteFunc(slices.Clone(named), func(k Kind) bool { return !w.inGroup(k) || !wildcard.Match(w.Version, k.Version) })
	if len(found) > 0 || w.Kind.Kind == "" || w.IsWildcard() || template.HasVariables(w.at.Value.Str()) {
		return found
	}
	isClosed := l.catalog.cluster != nil || l.catalog.ownGroups[w.Group]
	c := severity(unknownKind)
	if strings.Contains(w.Version, "alpha") || strings.Contains(w.Version, "beta") {
		c = c.mildly() // Policies keep these for older and newer clusters.
	}
	if !isClosed && w.Group == "*" && len(named) > 0 {
		c = c.mildly() // Another group may have a kind of this name.
	}
	switch meant, isSure := l.meant(w); {
	case len(named) > 0 && (isClosed || slices.ContainsFunc(named, w.inGroup) || diag.Closest(w.Group, []string{named[0].Group}) != "" || w.Group == "core"):
		n := c.because("there is no %s with the group %q and the version %s", w.Kind.Kind, w.Group, w.Version).
			so("write the group %q and the version %s", named[0].Group, named[0].Version)
		n.claim = claim{theory: meantKind, kind: named[0]}
		l.report(w.at, n)
	case meant != "" && (isSure || isClosed):
		n := c.because("there is no kind %q", w.Kind.Kind).so("did you mean %q?", meant)
		if isSure {
			n = n.meaningText(w.Kind.Kind, meant)
		}
		if written := w.at.Value.Str(); isSure && strings.Count(written, w.Kind.Kind) == 1 {
			n = n.replacing(written, strings.Replace(written, w.Kind.Kind, meant, 1))
		}
		l.report(w.at, n)
	case isClosed:
		// A policy may come before its kind's definition.
		l.report(w.at, c.mildly().because("there is no kind %q", w.Kind.Kind).so("install its CustomResourceDefinition, or remove it"))
	case diag.IsSlip(w.Kind.Kind, meant):
		l.report(w.at, c.mildly().because("Kubernetes has no kind %q", w.Kind.Kind).so("did you mean %q? If not, name its group", meant))
	default:
		l.unchecked[w.Kind.Kind] = true
	}
	return nil
}

// meant returns the kind that w is a slip for. Unless isSure, w may as well be a custom kind.
func (l *linter) meant(w wanted) (name string, isSure bool) {
	var names []string
	for _, k := range l.catalog.where(w.inGroup) {
		if strings.EqualFold(w.Kind.Kind, k.Kind) || strings.EqualFold(w.Kind.Kind, k.Resource) || strings.EqualFold(w.Kind.Kind, k.Kind+"s") {
			return w.nameOf(k), true
		}
		names = append(names, w.nameOf(k))
	}
	name = diag.Closest(w.Kind.Kind, names)
	// Custom kinds are often a known name with a letter more or less, as XDeployment is.
	isVariant := name == "" || name[0] != w.Kind.Kind[0] || strings.Contains(w.Kind.Kind, name) || strings.Contains(name, w.Kind.Kind)
	return name, !isVariant && diag.IsSlip(w.Kind.Kind, name) && (l.catalog.ownGroups[w.Group] || isMistyped(w.Kind.Kind, name))
}

// isMistyped reports whether letters are swapped, or one is dropped or added. With
// other letters it may be another word: StorageClaim is no slip for StorageClass.
func isMistyped(written, name string) bool {
	short, long := strings.ToLower(written), strings.ToLower(name)
	if len(short) > len(long) {
		short, long = long, short
	}
	for _, letter := range short {
		long = strings.Replace(long, string(letter), "", 1)
	}
	return len(long) == 0 || (len(long) == 1 && len(written) != len(name))
}

// subjectOf returns what the objects of some kinds look like.
func (l *linter) subjectOf(all []wanted) (subject shapes) {
	for i, w := range all {
		if one := l.shapesOf(w); i == 0 {
			subject = one
		} else {
			subject = either(subject, one)
		}
	}
	return subject
}

var subresources = strings.Fields("approval attach binding ephemeralcontainers eviction exec finalize log portforward proxy resize scale status token")

func (l *linter) shapesOf(w wanted) (all shapes) {
	kinds := l.find(w, func(c check) check { return c })
	isOwn := len(kinds) > 0 && !slices.ContainsFunc(kinds, func(k Kind) bool { return !l.catalog.ownGroups[k.Group] })
	if isOwn && w.Subresource != "" && !wildcard.Has(w.Subresource) && !slices.Contains(subresources, w.Subresource) {
		n := unknownKind.because("there is no subresource %q", w.Subresource).so("%s", choose(w.Subresource, subresources))
		if meant := diag.Closest(w.Subresource, subresources); meant != "" {
			n = n.meaningText(w.Subresource, meant)
		}
		l.report(w.at, n)
	}
	if !slices.Contains([]string{"", "status", "ephemeralcontainers", "resize"}, w.Subresource) {
		return nil // Its requests have an object of another kind.
	}
	for _, k := range kinds {
		one := l.catalog.shapeOf(k)
		if one == nil {
			l.unchecked[k.Kind] = true
			return anyResource
		}
		all = append(all, one...)
	}
	if all == nil {
		return anyResource
	}
	return all
}

// namedBy returns the kind in an object's apiVersion and kind, as a target or a generated object has them.
func namedBy(n cursor.Node) []wanted {
	k, ok := match.ParseKind(n.Value.Get("kind").Str())
	if apiVersion := n.Value.Get("apiVersion").Str(); !ok || template.HasVariables(apiVersion) {
		return nil
	} else if apiVersion != "" {
		given := admission.KindOf(apiVersion, "")
		k.Group, k.Version = given.Group, given.Version
	}
	return []wanted{{Kind: k, at: n.Field("kind")}}
}
