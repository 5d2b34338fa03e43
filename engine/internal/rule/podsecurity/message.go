package podsecurity

import (
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// maxListed bounds the fields that a message lists for one check.
const maxListed = 50

// AppendMessage appends Kyverno's message for the findings, which names the
// overridden checks too. templatePath leads from the object to its Pod template.
func (c *Checker) AppendMessage(dst []byte, rule *Rule, ruleName string, templatePath []string) []byte {
	dst = appendAll(dst, "Validation rule '", ruleName, `' failed. It violates PodSecurity "`, rule.standard, `": `)
	for rest := c.offences; len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].check == rest[0].check {
			count++
		}
		dst, rest = appendCheck(dst, rest[:count], templatePath), rest[count:]
	}
	return dst
}

func appendCheck(dst []byte, findings []Finding, templatePath []string) []byte {
	dst = appendAll(dst, "(Forbidden reason: ", reason(findings), ", field error list: [")
	for i := range min(len(findings), maxListed) {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		for _, key := range templatePath {
			dst = appendAll(dst, key, ".")
		}
		dst = appendCulprit(appendField(dst, findings[i].Path), findings[i].culprit)
	}
	if more := len(findings) - maxListed; more > 0 {
		dst = append(strconv.AppendInt(append(dst, ", and "...), int64(more), 10), " more"...)
	}
	return append(dst, "])"...)
}

// reason is plural for different values, and counts each annotation as one.
func reason(findings []Finding) string {
	first := &findings[0]
	if first.check.pluralReason != "" {
		for _, f := range findings[1:] {
			if f.culprit.Str() != first.culprit.Str() || strings.HasPrefix(f.Path, annotationsPointer) {
				return first.check.pluralReason
			}
		}
	}
	return first.check.reason
}

func appendCulprit(dst []byte, culprit value.Value) []byte {
	const forbiddenValues = " is forbidden, forbidden values found: "
	text, isScalar := culprit.Text()
	switch {
	case !culprit.Exists():
		return append(dst, ": Required value"...)
	case isScalar && text == "":
		return append(dst, ": Forbidden"...)
	case isScalar:
		return appendAll(dst, forbiddenValues, text)
	}
	dst, separator := append(dst, forbiddenValues...), "["
	for _, item := range culprit.Items() {
		dst, separator = appendAll(dst, separator, item.Str()), " "
	}
	return append(dst, ']')
}

// appendField writes a finding's pointer as Kubernetes writes a field's path.
func appendField(dst []byte, pointer string) []byte {
	if key, ok := strings.CutPrefix(pointer, annotationsPointer); ok {
		dst = append(dst, "metadata.annotations["...)
		for {
			before, after, escaped := strings.Cut(key, "~")
			if dst = append(dst, before...); !escaped {
				return append(dst, ']')
			}
			dst, key = append(dst, "~/"[after[0]-'0']), after[1:]
		}
	}
	separator := ""
	for token := range strings.SplitSeq(pointer[1:], "/") {
		if isDigit(token[0]) {
			dst = appendAll(dst, "[", token, "]")
		} else {
			dst, separator = appendAll(dst, separator, token), "."
		}
	}
	return dst
}

func appendAll(dst []byte, parts ...string) []byte {
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
