// Package reply writes a verdict as the API server wants it.
package reply

import (
	"encoding/base64"
	"unicode/utf8"
	"unsafe"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/jsonpatch"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// maxCauses bounds status.details.causes.
const maxCauses = 100

// Writer writes replies, and keeps its buffers between them.
type Writer struct {
	text   []byte
	arena  value.Arena
	differ jsonpatch.Differ
}

// Reset lets go of any large buffer.
func (w *Writer) Reset() {
	const keep = 256 << 10
	w.arena.Reset()
	if cap(w.text) > keep {
		*w = Writer{}
	}
}

// AppendReview appends the AdmissionReview for a verdict.
func (w *Writer) AppendReview(dst []byte, v *verdict.Verdict) []byte {
	w.arena.Reset()
	dst = appendHead(dst, v.UID)
	if v.Allowed() {
		dst = w.appendPatch(append(dst, `,"allowed":true`...), v)
	} else {
		dst = w.appendStatus(append(dst, `,"allowed":false`...), v)
	}
	if v.HasRemarks {
		dst = w.appendAuditAnnotation(w.appendWarnings(dst, v), v)
	}
	return append(dst, "}}"...)
}

// AppendAllowed appends an AdmissionReview that allows a request unchanged, and says nothing else.
func AppendAllowed(dst []byte, uid string) []byte {
	return append(appendHead(dst, uid), `,"allowed":true}}`...)
}

func appendHead(dst []byte, uid string) []byte {
	dst = append(dst, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":`...)
	return value.AppendString(dst, uid)
}

func (w *Writer) appendPatch(dst []byte, v *verdict.Verdict) []byte {
	if value.Same(v.Original, v.Object) {
		return dst
	}
	w.text = w.differ.AppendPatch(w.text[:0], v.Original, v.Object)
	if len(w.text) == 0 {
		return dst
	}
	dst = append(dst, `,"patchType":"JSONPatch","patch":"`...)
	return append(base64.StdEncoding.AppendEncode(dst, w.text), '"')
}

func (w *Writer) appendStatus(dst []byte, v *verdict.Verdict) []byte {
	// With the reason Invalid, kubectl would print the causes in place of the message.
	dst = append(dst, `,"status":{"status":"Failure","code":400,"message":`...)
	w.text = appendDenial(w.text[:0], v, &w.arena)
	dst = append(value.AppendString(dst, w.textString()), `,"details":{"causes":[`...)
	causes := 0
	for i := range v.Rules {
		rule := &v.Rules[i]
		if !rule.Denies {
			continue
		}
		violations := v.ViolationsOf(rule)
		for j := 0; j < max(len(violations), 1) && causes < maxCauses; j++ {
			causes++
			if causes > 1 {
				dst = append(dst, ',')
			}
			dst = w.appendCause(dst, rule, violations[min(j, len(violations)):])
		}
	}
	return append(dst, "]}}"...)
}

// appendCause describes the first of violations, or the rule itself if it has none.
func (w *Writer) appendCause(dst []byte, rule *verdict.Rule, violations []verdict.Violation) []byte {
	w.startLine(rule)
	if len(violations) == 0 {
		w.text = append(w.text, cut(withoutSecret(rule, rule.Message), maxMessageBytes)...)
		return append(value.AppendString(append(dst, `{"reason":"PolicyViolation","message":`...), w.textString()), '}')
	}
	w.describe(rule, &violations[0])
	dst = value.AppendString(append(dst, `{"reason":"FieldValueInvalid","message":`...), w.textString())
	if path := violations[0].Path; path != "" {
		dst = value.AppendString(append(dst, `,"field":`...), cut(path, maxMessageBytes))
	}
	return append(dst, '}')
}

// InPlaceOfSecret stands in for a message that others than the requester may read.
const InPlaceOfSecret = "failed, with a message that may quote the Secret"

// withoutSecret leaves what a policy chose to say of a Secret to the denial's text alone.
func withoutSecret(rule *verdict.Rule, message string) string {
	if rule.MayQuoteSecret {
		return InPlaceOfSecret
	}
	return message
}

func (w *Writer) startLine(rule *verdict.Rule) {
	if isInCEL(rule) {
		w.text = appendCELPrefix(w.text[:0], rule)
		return
	}
	w.text = appendAll(w.text[:0], "policy ", rule.Policy.ID.Name, ".", rule.Name(&w.arena), ": ")
}

func (w *Writer) describe(rule *verdict.Rule, violation *verdict.Violation) {
	switch {
	case rule.Rule.Confidential:
		w.text = append(w.text, "not allowed"...)
	case violation.Found == "":
		w.text = appendAll(w.text, "missing, expected ", violation.Expected)
	default:
		w.text = appendAll(w.text, "found ", violation.Found, ", expected ", violation.Expected)
	}
}

// textString views the scratch text, until that is next written.
func (w *Writer) textString() string { return unsafe.String(unsafe.SliceData(w.text), len(w.text)) }

// cut shortens text to at most size bytes, between characters.
func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}
