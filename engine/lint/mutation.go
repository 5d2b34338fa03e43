package lint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

// mutation checks a mutate, or one of its loops.
func (r *ruleLinter) mutation(n cursor.Node, isAtAdmission bool) {
	if overlay := n.Field("overlay"); overlay.IsSet() {
		r.respell(overlay, "overlay", "patchStrategicMerge")
	}
	if patches := n.Field("patches"); patches.Value.Len() > 0 {
		r.report(patches, deprecated.because(`"patches" is an old spelling`).so("write patchesJson6902, with the list as text"))
		r.operationList(patches, patches.Value, template.HasVariables)
	}
	for _, patch := range []cursor.Node{n.Field("patchStrategicMerge"), n.Field("overlay")} {
		r.picture(patch, r.subject, spot{isData: true})
		r.selfReference(patch, nil)
		if isAtAdmission && !r.isGuarded && r.depth == 0 {
			r.claim(patch)
		}
	}
	if text := n.Field("patchesJson6902"); text.Value.Str() != "" {
		r.texts(text, unknownField)
		_, operations, isVariable := template.CompileYAML(text)
		r.operationList(text, operations, isVariable)
	}
	for _, item := range n.Field("foreach").Items() {
		r.loop(item, isAtAdmission).mutation(item, isAtAdmission)
	}
}

const repeatFix = "add a precondition that it is not done yet"

// mayRepeat reports whether nothing keeps an update from running the rule on what it has made.
func (r *ruleLinter) mayRepeat() bool {
	hasTargets := r.node.Value.At("mutate", "targets").Len() > 0
	return !r.isGuarded && (hasTargets || r.operations&admission.Update != 0)
}

// selfReference finds a value that is made from its own old one, and so grows each time.
func (r *ruleLinter) selfReference(n cursor.Node, path []string) {
	if n.Value.Kind() == value.Object {
		if slices.ContainsFunc(n.Value.Members(), isCondition) {
			return // It may be what stops the repeat.
		}
		for _, member := range n.Members() {
			if anchor, key := cursor.ParseAnchor(member.Key()); anchor == cursor.NoAnchor {
				r.selfReference(member, append(slices.Clip(path), key))
			}
		}
	}
	text := strings.TrimSpace(n.Value.Str())
	expressions := template.Expressions(text)
	if isAlone := len(expressions) == 1 && strings.HasPrefix(text, "{{") && strings.HasSuffix(text, "}}"); isAlone || !r.mayRepeat() {
		return
	}
	for _, expression := range expressions {
		read, _, _ := strings.Cut(strings.ReplaceAll(expression, `"`, ""), " ")
		if own := strings.Join(path, "."); read == "@" || read == "request.object."+own || read == "target."+own {
			r.report(n, notIdempotent.because("the value is added to its own old one, again on each update or second call").so(repeatFix).meaning(meantOnce, n, ""))
		}
	}
}

// operationList checks a JSON Patch that is written at n.
func (r *ruleLinter) operationList(n cursor.Node, operations value.Value, isVariable func(string) bool) {
	reading := r.newReader(n, n.Value.Str(), unknownField)
	defer reading.report()
	// A test may stop the repeat, and so may emptying the list first.
	isGuarded, emptied := false, map[string]bool{}
	for _, operation := range operations.Items() {
		op := operation.Get("op").Str()
		reading.isWriting = op == "add"
		isGuarded = isGuarded || op == "test"
		path := operation.Get("path").Str()
		tokens := strings.Split(path, "/")[1:]
		if len(tokens) == 0 {
			continue
		}
		is, isInList := r.subject, false
		for _, token := range tokens {
			_, err := strconv.Atoi(token)
			switch isInList = (err == nil || token == "-") && is.mayBe(value.Array); {
			case isInList, isVariable(token) && is.mayBe(value.Array):
				is = is.item()
			case isVariable(token):
				is = nil
			default:
				is = reading.Field(is, jsonpointer.Unescape(token))
			}
		}
		list := strings.Join(tokens[:len(tokens)-1], "/")
		if !isInList {
			emptied[path[1:]] = true
		} else if op == "remove" {
			emptied[list] = true
		}
		if isInList && op == "add" && !isGuarded && !emptied[list] && r.mayRepeat() {
			found := notIdempotent.because("this adds another item on each update or second call").so(repeatFix + ", or use patchStrategicMerge")
			found.near = "/" + strings.Join(tokens[max(len(tokens)-2, 0):], "/")
			r.report(n, found.meaning(meantOnce, n, ""))
		}
	}
}
