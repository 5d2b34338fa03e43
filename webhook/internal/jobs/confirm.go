package jobs

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/decode"
	"github.com/stile-policy/stile/webhook/internal/kube"
)

// attempt is the part of a review that says what the request tried to do.
type attempt struct {
	Operation         engine.Operation
	Resource          struct{ Group, Version, Resource string }
	Subresource       string
	Namespace, Name   string
	Object, OldObject map[string]any
	UserInfo          struct{ Username string }
	Options           struct{ FieldManager string }
}

// wasCarriedOut looks for the request's effect in the cluster, since another webhook, a quota or a conflict may have stopped it.
func (c *Controller) wasCarriedOut(ctx context.Context, a *attempt, request *engine.Request) (bool, error) {
	resource := kube.Resource{Group: a.Resource.Group, Version: a.Resource.Version, Name: a.Resource.Resource}
	subject := request.Summary().Object
	namespace := a.Namespace
	if resource == kube.Namespaces {
		namespace = ""
	}
	path := resource.Path(namespace, cmp.Or(a.Name, subject.Name))
	switch {
	case a.Subresource == "scale":
		path += "/scale"
	case a.Operation == engine.Connect, a.Operation == engine.Create && a.Subresource != "" && a.Subresource != "eviction" && a.Subresource != "binding":
		// These leave no trace, so only Stile's own verdict can be known.
		return !slices.ContainsFunc(c.Env.Evaluate(ctx, (*engine.Set).Validate, request, engine.Options{}), func(r engine.RuleResult) bool { return r.Denies }), nil
	}
	var stored map[string]any
	text, err := c.Env.Client.Do(ctx, kube.Call{Path: path})
	if err == nil {
		err = decode.JSON(text, &stored)
	}
	if err != nil && !kube.IsAbsent(err) {
		return false, err
	}
	isSame := stored != nil && (subject.UID == "" || textAt(stored, "metadata", "uid") == subject.UID)
	switch {
	case a.Operation == engine.Delete, a.Subresource == "eviction":
		return !isSame || textAt(stored, "metadata", "deletionTimestamp") != "", nil
	case a.Subresource == "binding":
		return textAt(stored, "spec", "nodeName") == textAt(a.Object, "target", "name"), nil
	case a.Operation == engine.Create:
		return isSame, nil
	}
	for _, key := range []string{"managedFields", "generation"} {
		for _, object := range []map[string]any{a.Object, a.OldObject} {
			metadata, _ := object["metadata"].(map[string]any)
			delete(metadata, key)
		}
	}
	isWritten := isSame && textAt(stored, "metadata", "resourceVersion") != textAt(a.OldObject, "metadata", "resourceVersion")
	return isWritten && !reflect.DeepEqual(a.OldObject, a.Object) && hasChanges(stored, a.OldObject, a.Object), nil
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
