package reply

import (
	"strconv"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// Past 4,096 characters of warnings the API server cuts each to 256 and drops
// the rest, so these keep the whole under that.
const (
	maxWarningBytes  = 256
	maxWarningsBytes = 4096 - maxWarningBytes
)

// warningList appends the member "warnings", if there is any.
type warningList struct {
	dst            []byte
	bytes, dropped int
}

// appendWarnings gives a line to each violation that denies, to each error that
// does not, and to the results of a policy with emitWarning.
func (w *Writer) appendWarnings(dst []byte, v *verdict.Verdict) []byte {
	list := warningList{dst: dst}
	for i := range v.Rules {
		switch rule := &v.Rules[i]; {
		case rule.Denies:
			violations := v.ViolationsOf(rule)
			if len(violations) == 1 && rule.Rule.Confidential {
				continue // With its values hidden, it adds nothing to the denial's text.
			}
			for j := range violations {
				w.startLine(rule)
				if violations[j].Path != "" {
					w.text = appendAll(w.text, cut(violations[j].Path, maxWarningBytes), ": ")
				}
				w.describe(rule, &violations[j])
				list.add(w)
			}
		case rule.Status == verdict.Error, (rule.Policy.EmitWarning || rule.Warns) && isWorthEmitting(rule):
			w.startLine(rule)
			w.text = append(w.text, cut(withoutSecret(rule, v.MessageOf(&w.arena, rule)), maxWarningBytes)...)
			list.add(w)
		}
	}
	if list.dropped > 0 {
		list.dst = append(strconv.AppendInt(append(list.dst, `,"and `...), int64(list.dropped), 10), ` more"`...)
	}
	if list.bytes > 0 {
		list.dst = append(list.dst, ']')
	}
	return list.dst
}

func isWorthEmitting(rule *verdict.Rule) bool {
	return rule.Status == verdict.Fail || (rule.Status == verdict.Pass && rule.Rule.Mutation != nil)
}

// add appends the writer's text as a warning. The API server drops one that
// has a control character, so those become spaces.
func (l *warningList) add(w *Writer) {
	w.text = w.text[:len(cut(w.textString(), maxWarningBytes))]
	if l.bytes+len(w.text) > maxWarningsBytes {
		l.dropped++
		return
	}
	for i, c := range w.text {
		if c < ' ' || c == 0x7f {
			w.text[i] = ' '
		} else if c == 0xc2 && i+1 < len(w.text) && w.text[i+1] < 0xa0 { // U+0080 to U+009F
			w.text[i], w.text[i+1] = ' ', ' '
		}
	}
	if l.bytes == 0 {
		l.dst = append(l.dst, `,"warnings":[`...)
	} else {
		l.dst = append(l.dst, ',')
	}
	l.dst, l.bytes = value.AppendString(l.dst, w.textString()), l.bytes+len(w.text)
}

// appendAuditAnnotation names the Audit rules that failed, for the API
// server's audit log.
func (w *Writer) appendAuditAnnotation(dst []byte, v *verdict.Verdict) []byte {
	const maxBytes = 2048
	w.text = w.text[:0]
	for i := range v.Rules {
		if rule := &v.Rules[i]; rule.Audited && rule.Status == verdict.Fail {
			if len(w.text) > maxBytes {
				w.text = append(w.text, ", …"...)
				break
			}
			w.text = appendAll(w.text, ", ", rule.Policy.ID.Name)
			if !isInCEL(rule) {
				w.text = appendAll(w.text, "/", rule.Name(&w.arena))
			}
		}
	}
	if len(w.text) == 0 {
		return dst
	}
	dst = append(dst, `,"auditAnnotations":{"failed-audit-rules":`...)
	return append(value.AppendString(dst, w.textString()[len(", "):]), '}')
}
