package bridge

import (
	"maps"
	"slices"
	"strings"
)

// A library's emitter would add a tenth of a megabyte to the page.

func jsonToYAML(text []byte) string {
	if text == nil {
		return ""
	}
	return toYAML(decode(text))
}

// toYAML lays a decoded value out as kubectl does: keys sorted, lists not indented.
func toYAML(v any) string {
	var out strings.Builder
	writeYAML(&out, v, "")
	return out.String()
}

// writeYAML writes v from the current column, which is that of indent, to the end of a line.
func writeYAML(out *strings.Builder, v any, indent string) {
	object, _ := v.(map[string]any)
	list, _ := v.([]any)
	// Indentation grows with the square of the depth, so what is deeper stays JSON.
	const deepest = 200
	if len(object)+len(list) == 0 || len(indent) > deepest {
		writeScalar(out, v, indent+"  ")
		return
	}
	for i, item := range list {
		if i > 0 {
			out.WriteString(indent)
		}
		out.WriteString("- ")
		writeYAML(out, item, indent+"  ")
	}
	for i, key := range slices.Sorted(maps.Keys(object)) {
		if i > 0 {
			out.WriteString(indent)
		}
		out.WriteString(yamlString(key) + ":")
		if child, _ := object[key].(map[string]any); len(child) > 0 {
			out.WriteString("\n  " + indent)
			writeYAML(out, child, indent+"  ")
		} else if child, _ := object[key].([]any); len(child) > 0 {
			out.WriteString("\n" + indent)
			writeYAML(out, child, indent)
		} else {
			out.WriteByte(' ')
			writeScalar(out, object[key], indent+"  ")
		}
	}
}

func writeScalar(out *strings.Builder, v any, blockIndent string) {
	text, isText := v.(string)
	switch {
	case !isText:
		out.WriteString(string(mustMarshal(v)) + "\n")
	case !fitsBlock(text):
		out.WriteString(yamlString(text) + "\n")
	default:
		body, endsLine := strings.CutSuffix(text, "\n")
		if out.WriteByte('|'); !endsLine {
			out.WriteByte('-')
		}
		for line := range strings.SplitSeq(body, "\n") {
			if out.WriteByte('\n'); line != "" {
				out.WriteString(blockIndent + line)
			}
		}
		out.WriteByte('\n')
	}
}

func fitsBlock(text string) bool {
	return strings.Contains(text, "\n") && text[0] > ' ' && !strings.HasSuffix(text, "\n\n") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && needsEscape(r) })
}

// yamlString quotes whatever could be read as anything but this string.
func yamlString(text string) string {
	if text == "" || strings.ContainsFunc(text, needsEscape) || strings.ContainsAny(text[len(text)-1:], ": ") ||
		strings.Contains(text, ": ") || strings.Contains(text, " #") {
		return quote(text)
	}
	lower := strings.ToLower(text)
	isWord := ('a' <= lower[0] && lower[0] <= 'z' || lower[0] == '/') &&
		!slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, lower)
	unit := strings.TrimLeft(text, "0123456789")
	isQuantity := unit != text && slices.Contains([]string{"m", "s", "h", "k", "M", "G", "Ki", "Mi", "Gi", "Ti"}, unit)
	if isWord || isQuantity {
		return text
	}
	return quote(text)
}
