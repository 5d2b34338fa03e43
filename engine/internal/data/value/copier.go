package value

import "strings"

// Copier is Detach for several values that share subtrees, such as the
// versions of a mutated object. The copies share in the same way.
type Copier struct {
	copies map[Value]Value
}

// Copy returns an independent copy of v.
func (c *Copier) Copy(v Value) Value {
	if v.size == 0 || v.kind == Bool {
		return Value{size: v.size, kind: v.kind}
	}
	copied, known := c.copies[v]
	if known {
		return copied
	}
	copied = copyOneLevel(v, strings.Clone, c.Copy)
	if c.copies == nil {
		c.copies = map[Value]Value{}
	}
	c.copies[v] = copied
	return copied
}

// Detach returns a copy of v on the heap that shares nothing with v.
func Detach(v Value) Value { return copyOneLevel(v, strings.Clone, Detach) }

// DetachWith is Detach with the caller's way of copying text.
func DetachWith(v Value, copyText func(string) string) Value {
	return copyOneLevel(v, copyText, func(child Value) Value { return DetachWith(child, copyText) })
}

func copyOneLevel(v Value, copyText func(string) string, copyChild func(Value) Value) Value {
	switch v.Kind() {
	case String, Number:
		return ofText(copyText(v.text()), v.kind)
	case Array:
		items := make([]Value, v.size)
		for i, item := range v.Items() {
			items[i] = copyChild(item)
		}
		return OfItems(items)
	case Object:
		members := make([]Member, v.size)
		for i, member := range v.Members() {
			members[i] = Member{copyText(member.Key), copyChild(member.Value)}
		}
		return OfMembers(members)
	default:
		return v
	}
}
