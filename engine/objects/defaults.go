package objects

import (
	"bytes"
	"slices"

	"github.com/stile-policy/stile/engine"
)

// scanned is an object as compact JSON, and where its metadata is. Working on
// the text is many times faster than decoding and encoding it.
type scanned struct {
	text []byte
	// These are the offsets of values in text, or 0 for one that is missing.
	metadata, name, namespace int
}

var null = []byte("null")

// scanObject reads `labels:` with nothing after it, as templates leave it, as an
// empty map. It reuses the memory of text, which is valid and compact JSON.
func scanObject(text []byte) scanned {
	var s scanned
	out, depth, inMetadata := text[:0], 0, false
	for i := 0; i < len(text); {
		start := i
		switch i++; text[start] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			i = endOfString(text, i)
		}
		if text[start] != '"' || text[i] != ':' {
			out = append(out, text[start:i]...)
			continue
		}
		i++
		out = append(out, text[start:i]...)
		key := out[len(out)-(i-start)+1 : len(out)-2]
		switch {
		case depth == 1:
			if inMetadata = string(key) == "metadata"; inMetadata {
				s.metadata = len(out)
			}
		case depth == 2 && inMetadata && string(key) == "name":
			s.name = len(out)
		case depth == 2 && inMetadata && string(key) == "namespace":
			s.namespace = len(out)
		}
		if bytes.HasPrefix(text[i:], null) && slices.Contains(mapFields, string(key)) {
			out, i = append(out, "{}"...), i+len(null)
		}
	}
	s.text = out
	return s
}

var mapFields = []string{"annotations", "data", "labels", "matchLabels", "nodeSelector", "stringData"}

// endOfString returns the offset after the quote that closes the string at i.
func endOfString(text []byte, i int) int {
	for ; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i + 1
}

// isOtherThan reports whether the value at an offset is there, is not null, and
// does not start with first.
func (s *scanned) isOtherThan(offset int, first byte) bool {
	return offset > 0 && s.text[offset] != first && s.text[offset] != null[0]
}

// check refuses what would otherwise be misread as a missing name or namespace,
// such as `namespace: 2024`.
func (s *scanned) check(doc engine.Document, pointer string) (found engine.Diagnostics) {
	if s.isOtherThan(s.metadata, '{') {
		return engine.Diagnostics{doc.Errorf(pointer+"/metadata", "metadata must be an object")}
	}
	checkString := func(key string, offset int) {
		if s.isOtherThan(offset, '"') {
			problem := doc.Errorf(pointer+"/metadata/"+key, "metadata.%s must be a string", key)
			problem.Suggestion = "put it in quotes"
			found = append(found, problem)
		}
	}
	checkString("name", s.name)
	checkString("namespace", s.namespace)
	return found
}

// setDefaultNamespace is for an object with a kind whose namespace is missing,
// null or empty.
func (s *scanned) setDefaultNamespace() {
	const value, member = `"default"`, `"namespace":"default"`
	replace := func(at, length int, with string) { s.text = slices.Replace(s.text, at, at+length, []byte(with)...) }
	switch {
	case s.namespace > 0 && s.text[s.namespace] == '"':
		replace(s.namespace, len(`""`), value)
	case s.namespace > 0:
		replace(s.namespace, len(null), value)
	case s.metadata == 0:
		replace(1, 0, `"metadata":{`+member+"},")
	case s.text[s.metadata] != '{':
		replace(s.metadata, len(null), "{"+member+"}")
	case s.text[s.metadata+1] == '}':
		replace(s.metadata+1, 0, member)
	default:
		replace(s.metadata+1, 0, member+",")
	}
}
