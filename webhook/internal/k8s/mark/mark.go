// Package mark lets a stored object say which request made it.
//
// Two users can send the same edit of the same version, and only one is stored. So an update that sets work off
// gets a mark, which its record in the journal repeats. The mark is an entry in managedFields that owns an annotation
// which does not exist. A real annotation would change a Deployment's generation, show as drift, and be lost with
// an update of the status.
package mark

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// prefix has the format's version.
const prefix = "f:stile-policy.io/request.v1."

var syntax = regexp.MustCompile(regexp.QuoteMeta(prefix) + `([0-9a-f]{32})"`)

// Entry is one of an object's managedFields.
type Entry struct {
	Manager    string          `json:"manager"`
	Operation  string          `json:"operation"`
	APIVersion string          `json:"apiVersion"`
	FieldsType string          `json:"fieldsType"`
	Fields     json.RawMessage `json:"fieldsV1"`
}

func isMark(e Entry) bool { return e.Manager == kube.MarkManager }

// In returns the mark among an object's managedFields, or "".
func In(entries []Entry) string {
	if i := slices.IndexFunc(entries, isMark); i >= 0 {
		if found := syntax.FindSubmatch(entries[i].Fields); found != nil {
			return string(found[1])
		}
	}
	return ""
}

// MayBeIn is a quick test of a review's text.
func MayBeIn(review []byte) bool { return bytes.Contains(review, []byte(prefix)) }

// Update is the part of a review that a mark is made from.
type Update struct {
	Object, OldObject Object
	UserInfo          struct{ Username string }
}

// ChangesNothing reports whether the two objects differ only in what the API server keeps for itself.
func (u *Update) ChangesNothing() bool { return u.Object.content() == u.OldObject.content() }

// Mark gives the update's mark, or "" if it is to get none. Without the key nobody can foresee it.
//
// A later webhook, or the API server, may turn an update into no change. The mark then makes it a write, which wakes the
// controller that sent it. So a mark starts with a digest of the old content, and none follows another for the same.
func (u *Update) Mark(key string) string {
	digest := func(format string, parts ...any) string {
		mac := hmac.New(sha256.New, []byte(key))
		fmt.Fprintf(mac, format, parts...)
		return fmt.Sprintf("%.8x", mac.Sum(nil))
	}
	before, after := u.OldObject.content(), u.Object.content()
	start := digest("old %x", before)
	if before == after || strings.HasPrefix(u.OldObject.Mark(), start) {
		return ""
	}
	return start + digest("update %q %x %x", u.UserInfo.Username, before, after)
}

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value *Entry `json:"value,omitempty"`
}

// Patch returns the JSON Patch that gives the object this mark, or nil if none is needed.
// With the mark "", it takes away one that the client has brought and the stored object lacks.
func (u *Update) Patch(mark string) []byte {
	entries := slices.Clone(u.Object.entries)
	isLeftAlone := mark == "" && In(entries) == u.OldObject.Mark()
	// A first entry would have the API server begin to track the object's fields, with no owners for those that it has.
	if isLeftAlone || len(entries) == 0 || In(entries) == mark {
		return nil
	}
	var patch []operation
	for i, entry := range slices.Backward(entries) {
		if isMark(entry) {
			patch = append(patch, operation{Op: "remove", Path: fmt.Sprint("/metadata/managedFields/", i)})
		}
	}
	if mark != "" {
		fields := fmt.Appendf(nil, `{"f:metadata":{"f:annotations":{"%s%s":{}}}}`, prefix, mark)
		// The API server sorts the entries by their time, and this one has none. Anywhere but first, it would move at the next write.
		at := slices.IndexFunc(slices.DeleteFunc(entries, isMark), func(e Entry) bool { return e.Operation == "Update" })
		path := "/metadata/managedFields/-"
		if at >= 0 {
			path = fmt.Sprint("/metadata/managedFields/", at)
		}
		patch = append(patch, operation{"add", path, &Entry{kube.MarkManager, "Update", textOf(u.Object.members["apiVersion"]), "FieldsV1", fields}})
	}
	text, _ := json.Marshal(patch) // These types always encode.
	return text
}
