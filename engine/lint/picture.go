package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// spot is a place in a picture of an object: a pattern, a merge patch or data.
type spot struct {
	outer []shapes
	// isData is set where values are written, and not compared.
	isData bool
	// isNew is set within what a rule makes, such as a sidecar.
	isNew bool
	// checksAllItems is set in ^( ), the one place where a pattern's list can have several items.
	checksAllItems bool
	// isForSome is set in a global condition, in ^( ), and in an item for one container.
	isForSome bool
	// field is the nearest that holds this place, and anchor is the one on its key.
	field  string
	anchor cursor.Anchor
}

// about has a trial vary the field that holds the place.
func (at spot) about(n note) note {
	if len(at.outer) == 0 {
		return n
	}
	return n.about(at.outer[len(at.outer)-1], at.field)
}

// picture checks a part of a picture against what the object has there.
func (r *ruleLinter) picture(n cursor.Node, is shapes, at spot) {
	switch kind := n.Value.Kind(); {
	case !n.IsSet() || r.isFull():
	case !n.Value.IsContainer():
		r.texts(n, unknownField)
		r.leaf(n, is, at)
	case !is.mayBe(kind):
		fix := "write " + cursor.KindNames[is[0].kind()]
		if is.mayBe(value.Array) {
			fix = `start the item with "- "`
		}
		found := wrongType.because("%s must be %s, not %s", n.Name(), cursor.KindNames[is[0].kind()], cursor.KindNames[kind]).so("%s", fix)
		r.report(n, at.about(found.meaning(meantType, n, "")))
	case kind == value.Array:
		r.items(n, is.item(), at)
	default:
		for _, member := range n.Members() {
			r.member(member, is, at)
		}
	}
}

func (r *ruleLinter) items(n cursor.Node, is shapes, at spot) {
	for i, item := range n.Items() {
		inner := at
		name := item.Value.Get("name").Str()
		inner.checksAllItems, inner.isNew = false, at.isNew || at.isData && name != "" && !template.HasVariables(name)
		inner.isForSome = at.isForSome || isOneName(name) || isOneName(item.Value.Get("(name)").Str())
		r.picture(item, is, inner)
		if i == 1 && !at.isData && !at.checksAllItems && item.Value.Kind() != value.Array {
			fix := `write the alternatives in one item, as "a | b", or use deny`
			if item.Value.IsContainer() {
				fix = "use foreach, a rule for each, or ^( )"
			}
			found := ignoredItem.because("a pattern uses only the first item of a list, and checks every item against that").so("%s", fix)
			r.report(item, at.about(found.meaning(meantNoItem, n.Items()[0], "")))
		}
	}
}

// isOneName reports whether a pattern's leaf names a container, or a family of them.
func isOneName(leaf string) bool {
	return strings.Trim(leaf, "*?") != "" && !strings.Contains(leaf, "!") && !template.HasVariables(leaf)
}

var anchorLike = regexp.MustCompile(`^([^\w\s{]?|[a-zA-Z])\s*\((.+?)\)?$`)

// anchorOf also reads an anchor that is written wrongly, which to the engine is a part of the name.
func (r *ruleLinter) anchorOf(n cursor.Node, owner shapes) (cursor.Anchor, string) {
	anchor, key := cursor.ParseAnchor(n.Key())
	parts := anchorLike.FindStringSubmatch(key)
	if anchor != cursor.NoAnchor || parts == nil || template.HasVariables(key) {
		return anchor, key
	}
	found := wrongAnchor.because("%q is no anchor, so it is taken for the name of a field", key)
	written := strings.ToUpper(parts[1]) + "(" + parts[2] + ")"
	if anchor, _ = cursor.ParseAnchor(written); anchor == cursor.NoAnchor {
		found = found.so("the anchors are ( ), =( ), X( ), ^( ), <( ) and +( )")
		if parts[1] == "!" {
			found = found.meaning(meantKey, n, cursor.Negation.Mark(parts[2]))
		}
	} else {
		found = r.renaming(found.so("write %s", written), n, written).meaning(meantKey, n, written)
	}
	r.report(n, found.about(owner, parts[2]))
	return anchor, parts[2]
}

func (r *ruleLinter) member(n cursor.Node, owner shapes, at spot) {
	if r.isFull() {
		return
	}
	anchor, key := r.anchorOf(n, owner)
	is, has := owner.field(key)
	switch {
	case at.isData && strings.HasPrefix(key, "$"):
		return
	case template.Varies(value.OfString(key)):
		is = nil
	case !has && wildcard.Has(key):
		r.report(n, unknownField.because("%q is taken as it is written: only the keys of labels and annotations can have wildcards", key).so("name each field, or use deny"))
	case !has:
		found, meant := absentField(owner, key, at.outer)
		isWellFormed := n.Key() == anchor.Mark(key)
		if meant != "" && isWellFormed && isOnlySlip(key, meant, owner.fieldNames()) {
			found = r.renaming(found, n, anchor.Mark(meant))
		}
		if isSurelyMeant(owner, key, meant) {
			found = found.meaning(meantKey, n, anchor.Mark(meant)).about(owner, meant)
		}
		found.claim.isWritten = at.isData && (anchor == cursor.NoAnchor || anchor == cursor.AddIfMissing)
		if r.report(n, found); meant != "" {
			key = meant
			is, _ = owner.field(meant)
		}
	}
	if has {
		r.foundIn(owner)
	}
	if has && owner.is("PodSpec") && owner.is(controllerSpecs...) && !at.isNew && !r.tellsControllers() {
		if _, isShared := slices.DeleteFunc(slices.Clone(owner), func(s shape) bool { return shapes{s}.is("PodSpec") }).field(key); !isShared {
			r.report(n, unknownField.mildly().because("a controller has %q in its Pod template, where this does not look", key).so("match Pod alone, and the controllers are covered too"))
		}
	}
	at.isForSome = at.isForSome || anchor == cursor.Global || anchor == cursor.Existence
	if !at.isNew {
		r.saw(owner, key, n, !at.isForSome)
	}
	if anchor == cursor.Negation {
		return // Its value is not read.
	}
	at.outer, at.checksAllItems = append(slices.Clip(at.outer), owner), anchor == cursor.Existence
	at.field, at.anchor = key, anchor
	if !has && !r.isHidden && !template.HasVariables(key) {
		r.isHidden = true
		defer func() { r.isHidden = false }()
	}
	if isCondition := anchor == cursor.Conditional || anchor == cursor.Global; isCondition && at.isData {
		if !n.Value.IsContainer() || strings.Contains(n.Value.String(), `"+(`) {
			r.picture(n, nil, at) // A patch compares a scalar as text, and a condition may hold what to add.
			return
		}
		at.isData = false
	}
	r.picture(n, is, at)
}

// tellsControllers reports whether the rule has a part for controllers, or asks for the kind.
func (r *ruleLinter) tellsControllers() bool {
	return strings.Contains(r.text, "template") || strings.Contains(r.text, ".kind")
}

var controllerSpecs = []string{"DeploymentSpec", "StatefulSetSpec", "DaemonSetSpec", "ReplicaSetSpec", "JobSpec", "CronJobSpec"}

func isOnlySlip(key, meant string, names []string) bool {
	isRival := func(name string) bool { return name != meant && diag.IsSlip(key, name) }
	return strings.EqualFold(key, meant) || diag.IsSlip(key, meant) && !slices.ContainsFunc(names, isRival)
}

func hasField(object value.Value, name string) bool {
	return slices.ContainsFunc(object.Members(), func(member value.Member) bool {
		_, key := cursor.ParseAnchor(member.Key)
		return key == name
	})
}

// leaf checks a scalar. In a pattern, one also stands for each item of a list.
func (r *ruleLinter) leaf(n cursor.Node, is shapes, at spot) {
	kind := n.Value.Kind()
	text, _ := n.Value.Text()
	if template.Varies(n.Value) || !at.isData && text == "*" {
		return
	}
	if !at.isData {
		r.tautology(n, text, at)
		if is.mayBe(value.Array) {
			is = is.item()
		}
	}
	if is.mayBe(kind) || !at.isData && (comparesAsText(text, kind, is) || forbids(text, is, at.anchor)) {
		return
	}
	found := wrongType.because("%s must be %s, not %s", n.Name(), cursor.KindNames[is[0].kind()], n.Value)
	switch {
	case is.mayBe(value.String):
		found = found.so("put the value in quotes")
		found.edit.quotes = true
	case is.mayBe(value.Object) && !at.isData:
		found = found.so(`write "*" to require it, or name its fields`)
	default:
		found = found.so("write %s", cursor.KindNames[is[0].kind()])
	}
	r.report(n, at.about(found.meaning(meantType, n, "")))
}

// forbids tells the values that no field of the type has, and that a pattern uses to keep the field out.
func forbids(text string, is shapes, anchor cursor.Anchor) bool {
	if text == "" {
		return true
	}
	isNo := slices.Contains([]string{"null", "nil", "none", "!*", "!?*"}, strings.ToLower(text)) || (text == "false" && is.mayBe(value.Object))
	return isNo && anchor == cursor.Equality
}

// comparesAsText reports whether a pattern's scalar can match a value of another type.
func comparesAsText(text string, kind value.Kind, is shapes) bool {
	switch hasOperators := strings.ContainsAny(text, "*?!|"); {
	case kind == value.Number:
		return is.mayBe(value.String)
	case kind != value.String:
		return false
	case is.mayBe(value.Bool):
		return hasOperators || text == "true" || text == "false"
	default:
		return is.mayBe(value.Number) && (hasOperators || strings.ContainsAny(text, "0123456789"))
	}
}

// tautology finds "!a | !b", which every value passes.
func (r *ruleLinter) tautology(n cursor.Node, text string, at spot) {
	negated := ""
	for alternative := range strings.SplitSeq(text, "|") {
		term, isNegated := strings.CutPrefix(strings.TrimSpace(alternative), "!")
		if !isNegated || strings.Contains(term, "&") {
			continue
		}
		term = strings.TrimSpace(term)
		if negated != "" && areDisjoint(negated, term) {
			found := neverFails.because("every value differs from %q or from %q", negated, term).so(`join them with "&"`)
			r.report(n, at.about(found.meaningText("|", "&")))
			return
		}
		negated = term
	}
}

// areDisjoint reports whether no text can match both wildcards, as their beginnings or their ends show.
func areDisjoint(a, b string) bool {
	ends := func(text string) (prefix, suffix string) {
		if i := strings.IndexAny(text, "*?"); i >= 0 {
			return text[:i], text[strings.LastIndexAny(text, "*?")+1:]
		}
		return text + "\x00", "\x00" + text
	}
	aPrefix, aSuffix := ends(a)
	bPrefix, bSuffix := ends(b)
	return !strings.HasPrefix(aPrefix, bPrefix) && !strings.HasPrefix(bPrefix, aPrefix) || !strings.HasSuffix(aSuffix, bSuffix) && !strings.HasSuffix(bSuffix, aSuffix)
}
