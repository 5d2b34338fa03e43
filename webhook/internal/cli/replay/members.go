package replay

import (
	"bytes"
	"encoding/json"
	"errors"
)

var errNotJSON = errors.New("not a whole JSON object")

// eachMember visits an object's members until visit returns false. It only finds where values end, at a
// fraction of the cost of encoding/json: the engine checks the parts that it is given.
func eachMember(text []byte, visit func(key, value []byte) bool) error {
	i := skipSpace(text, 0)
	if i == len(text) || text[i] != '{' {
		return errNotJSON
	}
	for i = skipSpace(text, i+1); i < len(text) && text[i] == '"'; {
		keyEnd := endOfString(text, i)
		colon := skipSpace(text, keyEnd)
		if colon == len(text) || text[colon] != ':' {
			return errNotJSON
		}
		start := skipSpace(text, colon+1)
		end := endOfValue(text, start)
		if end == start || end == len(text) {
			return errNotJSON
		}
		if !visit(content(text[i:keyEnd]), text[start:end]) {
			return nil
		}
		if i = skipSpace(text, end); i == len(text) || text[i] != ',' {
			break
		}
		i = skipSpace(text, i+1)
	}
	if i == len(text) || text[i] != '}' || skipSpace(text, i+1) != len(text) {
		return errNotJSON
	}
	return nil
}

func skipSpace(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' {
		i++
	}
	return i
}

// endOfString, like endOfValue, gives len(text) if there is no end.
func endOfString(text []byte, i int) int {
	for i++; i < len(text); i++ {
		if c := text[i]; c == '"' {
			return i + 1
		} else if c == '\\' {
			i++
		}
	}
	return len(text)
}

func endOfValue(text []byte, i int) int {
	for depth := 0; i < len(text); {
		switch text[i] {
		case '"':
			if i = endOfString(text, i); depth == 0 {
				return i
			}
			continue
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth <= 0 {
				return i + 1 + depth
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i
			}
		}
		i++
	}
	return len(text)
}

// content returns what stands between a string's quotes, or nil for any other value. It is still JSON, but has
// no escape that encoding/json would not write: some log shippers write "apps\/v1".
func content(value []byte) []byte {
	if len(value) < len(`""`) || value[0] != '"' {
		return nil
	}
	if bytes.IndexByte(value, '\\') >= 0 {
		value = respelt(value)
	}
	return value[1 : len(value)-1]
}

func respelt(quoted []byte) []byte {
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		return quoted // The engine will refuse it, if it matters.
	}
	plain, _ := json.Marshal(text) // A string always encodes.
	return plain
}

func isNull(value []byte) bool { return string(value) == "null" }

func isObject(value []byte) bool { return bytes.HasPrefix(value, []byte("{")) }

// memberOf returns nil if there is none.
func memberOf(object []byte, name string) (found []byte) {
	_ = eachMember(object, func(key, value []byte) bool { // What is broken has no members.
		if string(key) == name {
			found = value
		}
		return found == nil
	})
	return found
}
