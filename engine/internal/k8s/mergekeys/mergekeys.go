// Package mergekeys knows which lists of the built-in kinds a strategic merge
// merges, and by which keys. Every method is safe on nil, which stands for a
// value with no such list at or below it.
//
// The table is generated from k8s.io/api, in a module that may import it:
// run "go generate ./mergekeys" in the fuzz module.
package mergekeys

// Schema describes one place in an object.
type Schema struct {
	merges bool
	keys   []string
	fields []field
}

type field struct {
	name   string // "*" stands for every key of a map
	schema uint16 // an index into schemas, because a type can contain itself
}

type kind struct{ apiVersion, kind string }

// For returns the schema of a built-in kind, or nil for any other.
func For(apiVersion, kindName string) *Schema {
	if i, known := kinds[kind{apiVersion, kindName}]; known {
		return &schemas[i]
	}
	return nil
}

// Field returns the schema of an object's field, or of a field of a list's items.
func (s *Schema) Field(name string) *Schema {
	if s == nil {
		return nil
	}
	for _, f := range s.fields {
		if f.name == name || f.name == "*" {
			return &schemas[f.schema]
		}
	}
	return nil
}

// Merges reports whether this is a list that is merged, not replaced.
func (s *Schema) Merges() bool { return s != nil && s.merges }

// Keys returns the fields that identify an item of a merged list, the merge key
// first. A list of scalars has none. The caller must not change them.
func (s *Schema) Keys() []string {
	if s == nil {
		return nil
	}
	return s.keys
}
