package engine

import "strings"

// GenerateName returns the metadata.generateName of the request's object, or "".
// While such an object is mutated, it has no name yet.
func (r *Request) GenerateName() string {
	return strings.Clone(r.request.Subject().At("metadata", "generateName").Str())
}
