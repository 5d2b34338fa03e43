package why

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	notInAName = regexp.MustCompile(`[^a-z0-9]+`)
	plainText  = regexp.MustCompile(`^[a-zA-Z][-a-zA-Z0-9./]*$`)
	yamlWord   = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
	printable  = regexp.MustCompile(`^[ -~]*$`)
)

// asYAML writes exceptions in a third of the lines of the block style.
func asYAML(exceptions []object) string {
	var docs []string
	for _, exception := range exceptions {
		var doc strings.Builder
		for _, key := range []string{"apiVersion", "kind", "metadata"} {
			doc.WriteString(key + ": " + flow(exception[key]) + "\n")
		}
		doc.WriteString("spec:\n")
		spec := child(exception, "spec")
		for _, key := range slices.Sorted(maps.Keys(spec)) {
			if list := items(spec, key); len(list) > 1 {
				doc.WriteString("  " + key + ":\n")
				for _, item := range list {
					doc.WriteString("    - " + flow(item) + "\n")
				}
			} else {
				doc.WriteString("  " + key + ": " + flow(spec[key]) + "\n")
			}
		}
		docs = append(docs, doc.String())
	}
	return strings.Join(docs, "---\n")
}

func flow(value any) string {
	var parts []string
	switch value := value.(type) {
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, flow(key)+": "+flow(value[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case string:
		switch {
		case plainText.MatchString(value) && !yamlWord.MatchString(value):
			return value
		case printable.MatchString(value):
			return "'" + strings.ReplaceAll(value, "'", "''") + "'"
		}
		return strconv.QuoteToASCII(value) // YAML has all of Go's escapes.
	}
	return string(encode(value))
}
