package mark

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Object is an object that is decoded only as far as a mark needs. Null, or anything else that is no object, gives the zero one.
type Object struct {
	members, metadata map[string]json.RawMessage
	entries           []Entry
}

// UnmarshalJSON implements [json.Unmarshaler], and never fails.
func (o *Object) UnmarshalJSON(text []byte) error {
	_ = json.Unmarshal(text, &o.members)
	_ = json.Unmarshal(o.members["metadata"], &o.metadata)
	_ = json.Unmarshal(o.metadata["managedFields"], &o.entries)
	return nil
}

// Mark returns the object's mark, or "".
func (o *Object) Mark() string { return In(o.entries) }

// Metadata returns a member of the metadata that is a string, or "".
func (o *Object) Metadata(key string) string { return textOf(o.metadata[key]) }

func textOf(member json.RawMessage) (text string) {
	_ = json.Unmarshal(member, &text) // Anything else is "".
	return text
}

// content is a digest of all but what the API server keeps for itself. That writes equal values alike.
func (o *Object) content() [sha256.Size]byte {
	digest := sha256.New()
	add := func(members map[string]json.RawMessage, except ...string) {
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if !slices.Contains(except, key) {
				fmt.Fprintf(digest, "%q:%d:", key, len(members[key]))
				digest.Write(members[key])
			}
		}
		fmt.Fprintln(digest)
	}
	add(o.members, "metadata")
	add(o.metadata, "managedFields", "generation", "resourceVersion")
	return [sha256.Size]byte(digest.Sum(nil))
}
