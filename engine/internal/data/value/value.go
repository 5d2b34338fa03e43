// Package value is the one representation of JSON in the engine: requests,
// policy literals, looked-up data and computed results.
//
// A Value is two words and immutable. Strings and numbers point into the text
// that they were parsed from, and containers point into an Arena, so a Value
// lives only as long as both. Detach makes an independent copy.
package value

import "unsafe"

// Kind is the JSON type of a Value.
type Kind uint8

// The kinds. Absent is the zero Value: what Get returns for a missing key.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// String returns the name that JMESPath gives the kind.
func (k Kind) String() string {
	return [...]string{"null", "null", "boolean", "number", "string", "array", "object"}[k]
}

// Value is a JSON value. Every accessor is safe on every kind, and returns a
// zero result on the wrong one.
type Value struct {
	data unsafe.Pointer // the first byte, item or member
	size uint32         // how many of them; 1 for true
	kind Kind
}

// Member is one entry of an object. Keys are unique within an object.
type Member struct {
	Key   string
	Value Value
}

// Constants of the representation.
var (
	NullValue   = Value{kind: Null}
	True        = Value{kind: Bool, size: 1}
	False       = Value{kind: Bool}
	EmptyArray  = Value{kind: Array}
	EmptyObject = Value{kind: Object}
)

// OfBool returns true or false.
func OfBool(b bool) Value {
	if b {
		return True
	}
	return False
}

// OfString wraps s without copying it.
func OfString(s string) Value { return ofText(s, String) }

// OfItems wraps items, which must not change afterwards.
func OfItems(items []Value) Value {
	return Value{unsafe.Pointer(unsafe.SliceData(items)), uint32(len(items)), Array}
}

// OfMembers wraps members, which must have unique keys and not change afterwards.
func OfMembers(members []Member) Value {
	return Value{unsafe.Pointer(unsafe.SliceData(members)), uint32(len(members)), Object}
}

func ofText(s string, kind Kind) Value {
	return Value{unsafe.Pointer(unsafe.StringData(s)), uint32(len(s)), kind}
}

func (v Value) text() string { return unsafe.String((*byte)(v.data), v.size) }

// Kind returns the type of v.
func (v Value) Kind() Kind { return min(v.kind, Object) }

// Exists reports whether v is anything but Absent. Null exists.
func (v Value) Exists() bool { return v.kind != Absent }

// IsNil reports whether v is Absent or null.
func (v Value) IsNil() bool { return v.kind <= Null }

// IsContainer reports whether v is an array or an object.
func (v Value) IsContainer() bool { return v.kind >= Array }

// IsTrue reports whether v is the boolean true.
func (v Value) IsTrue() bool { return v.kind == Bool && v.size == 1 }

// Str returns the content of a string.
func (v Value) Str() string {
	if v.kind != String {
		return ""
	}
	return v.text()
}

// Text returns a string's content, or how a number or a boolean is written.
// ok is false for null and for containers.
func (v Value) Text() (text string, ok bool) {
	switch v.kind {
	case String, Number:
		return v.text(), true
	case Bool:
		if v.size == 1 {
			return "true", true
		}
		return "false", true
	default:
		return "", false
	}
}

// Len returns the number of items or members of a container.
func (v Value) Len() int {
	if v.kind < Array {
		return 0
	}
	return int(v.size)
}

// Items returns an array's items. The caller must not change them.
func (v Value) Items() []Value {
	if v.kind != Array {
		return nil
	}
	return unsafe.Slice((*Value)(v.data), v.size)
}

// Members returns an object's members in order. The caller must not change them.
func (v Value) Members() []Member {
	if v.kind != Object {
		return v.deferredMembers()
	}
	return unsafe.Slice((*Member)(v.data), v.size)
}

// OrNull turns Absent into null.
func (v Value) OrNull() Value {
	if v.kind == Absent {
		return NullValue
	}
	return v
}

// Same reports whether a and b are one value in memory. Copy on write keeps
// untouched subtrees Same, which lets a comparison skip them.
func Same(a, b Value) bool { return a == b }
