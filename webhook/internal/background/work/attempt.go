package work

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// A write is stored within the longest timeout of a webhook, or never.
const (
	FirstLook = 25 * time.Millisecond
	lastLook  = 30 * time.Second
)

// NextLook says how long to wait for the effect of a request that came then, or 0 to give up.
func NextLook(came time.Time) time.Duration {
	if age := time.Since(came); age < lastLook {
		return max(age, FirstLook)
	}
	return 0
}

// Target is the part of a review that says where the request went.
type Target struct {
	Operation       engine.Operation
	Resource        struct{ Group, Version, Resource string }
	Subresource     string
	Namespace, Name string
}

// Attempt is the part of a review that says what the request tried to do. Another
// webhook, a quota or a conflict may have stopped it, so only the stored object can tell.
type Attempt struct {
	Target
	Object, OldObject map[string]any
}

// AttemptOf reads an AdmissionReview.
func AttemptOf(review []byte) (*Attempt, error) {
	var decoded struct{ Request Attempt }
	err := decode.JSON(review, &decoded)
	decoded.Request.Name = cmp.Or(decoded.Request.Name, textAt(decoded.Request.Object, "metadata", "name"), textAt(decoded.Request.OldObject, "metadata", "name"))
	return &decoded.Request, err
}

// Place returns the resource and the key of the object that the request is for.
func (t Target) Place() (kube.Resource, kube.Key) {
	resource := kube.Resource{Group: t.Resource.Group, Version: t.Resource.Version, Name: t.Resource.Resource}
	if resource == kube.Namespaces {
		return resource, kube.Key{Name: t.Name}
	}
	return resource, kube.Key{Namespace: t.Namespace, Name: t.Name}
}

// LeavesNoTrace reports whether the request stores nothing, as an exec does.
func (t Target) LeavesNoTrace() bool {
	isToPart := t.Operation == engine.Create && t.Subresource != ""
	return t.Operation == engine.Connect || (isToPart && t.Subresource != "eviction" && t.Subresource != "binding")
}

// Stored reads the request's object as it is now, or gives nil if there is none.
func (t Target) Stored(ctx context.Context, client *kube.Client) (map[string]any, error) {
	resource, key := t.Place()
	path := resource.Path(key.Namespace, key.Name)
	if t.Subresource == "scale" {
		path += "/scale"
	}
	text, err := client.Do(ctx, kube.Call{Path: path})
	if kube.IsAbsent(err) {
		return nil, nil
	}
	var stored map[string]any
	if err == nil {
		err = decode.JSON(text, &stored)
	}
	return stored, err
}

// MetaOf returns what tells an object, and a version of it, from the others.
func MetaOf(object map[string]any) kube.Meta {
	created, _ := time.Parse(time.RFC3339, textAt(object, "metadata", "creationTimestamp")) // A new object has none.
	return kube.Meta{
		UID: textAt(object, "metadata", "uid"), ResourceVersion: textAt(object, "metadata", "resourceVersion"),
		Created: created, DeletionTimestamp: textAt(object, "metadata", "deletionTimestamp"),
	}
}

// WasCarriedOut reports whether stored, which is nil if there is no object, shows the effect
// of a request that was seen at validation. before is the object that the request found. Without a uid nothing is confirmed.
func (a *Attempt) WasCarriedOut(before kube.Meta, stored map[string]any) bool {
	now := MetaOf(stored)
	if a.Operation == engine.Create && a.Subresource == "" {
		return now.UID != "" && now.UID == MetaOf(a.Object).UID
	}
	isWritten := now.UID == before.UID && now.ResourceVersion != before.ResourceVersion
	switch {
	case before.UID == "":
		return false
	case a.Operation == engine.Delete, a.Subresource == "eviction":
		return now.UID != before.UID || now.DeletionTimestamp != before.DeletionTimestamp
	case a.Subresource == "binding":
		return isWritten && textAt(stored, "spec", "nodeName") == textAt(a.Object, "target", "name")
	}
	for _, key := range []string{"managedFields", "generation"} {
		for _, object := range []map[string]any{a.Object, a.OldObject} {
			metadata, _ := object["metadata"].(map[string]any)
			delete(metadata, key)
		}
	}
	return isWritten && !reflect.DeepEqual(a.OldObject, a.Object) && hasChanges(stored, a.OldObject, a.Object)
}

func textAt(value any, path ...string) string {
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	text, _ := value.(string)
	return text
}

// hasChanges reports whether stored has all that differs between before and after. It may have later changes too.
func hasChanges(stored, before, after any) bool {
	was, _ := before.(map[string]any)
	is, isObject := after.(map[string]any)
	if !isObject && (was == nil || after != nil) {
		return reflect.DeepEqual(before, after) || reflect.DeepEqual(stored, after)
	}
	now, _ := stored.(map[string]any)
	for _, keys := range []map[string]any{was, is} {
		for key := range keys {
			if !hasChanges(now[key], was[key], is[key]) {
				return false
			}
		}
	}
	return true
}
