package consolidate

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// kind is one that a group's rules match.
type kind struct {
	apiVersion, name string
	// template is the path to the Pod's template, if the rules are written for Pods and this is a controller.
	template []string
}

var controllers = map[string]kind{
	"Deployment": {"apps/v1", "Deployment", []string{"spec", "template"}},
	"CronJob":    {"batch/v1", "CronJob", []string{"spec", "jobTemplate", "spec", "template"}},
}

func kindsOf(m *member) (kinds []kind) {
	triggers := m.Triggers()
	hasPods := slices.ContainsFunc(triggers, func(t engine.Trigger) bool { return t.Kind == "Pod" })
	for _, t := range triggers {
		k := kind{apiVersion: path.Join(strings.Trim(t.Group, "*"), cmp.Or(strings.Trim(t.Version, "*"), "v1")), name: t.Kind}
		if controller, isController := controllers[t.Kind]; hasPods && isController {
			k = controller
		} else if hasPods && slices.Contains([]string{"DaemonSet", "StatefulSet", "ReplicaSet", "ReplicationController", "Job"}, t.Kind) {
			continue // A Deployment stands for these.
		}
		if !slices.ContainsFunc(kinds, func(other kind) bool { return other.name == k.name }) {
			kinds = append(kinds, k)
		}
	}
	return kinds
}

// bodyFor returns the fields that the rules ask for and set, given these constants.
func bodyFor(spec object, constants []any) (body object) {
	next := -1
	filled := withConstants(spec, func(string, any) any {
		next++
		return constants[next]
	})
	for _, rule := range objectsAt(filled, "rules") {
		resources := objectAt(filtersOf(rule)[0], "resources")
		selected := object{}
		if labels := objectAt(objectAt(resources, "selector"), "matchLabels"); labels != nil {
			selected["labels"] = labels
		}
		if names, _ := resources["names"].([]any); len(names) > 0 {
			selected["name"] = names[0]
		}
		validate := objectAt(rule, "validate")
		alternatives := append(objectsAt(validate, "anyPattern"), nil)
		for _, picture := range []object{{"metadata": selected}, objectAt(validate, "pattern"), alternatives[0], objectAt(objectAt(rule, "mutate"), "patchStrategicMerge")} {
			body, _ = overlay(body, instanceOf(picture)).(object)
		}
	}
	return body
}

var (
	anchored   = regexp.MustCompile(`^([=X^<+]?)\((.+)\)$`)
	firstBound = regexp.MustCompile(`^(?:[<>]=?\s*(.*)|(\d+\w*)-\d+\w*)$`)
)

// instanceOf returns a value that is likely to pass a pattern.
func instanceOf(picture any) any {
	switch picture := picture.(type) {
	case object:
		instance := object{}
		for key, member := range picture {
			if parts := anchored.FindStringSubmatch(key); parts != nil && parts[1] != "X" {
				instance[parts[2]] = instanceOf(member)
			} else if parts == nil && member != nil && !strings.HasPrefix(key, "$") {
				instance[key] = instanceOf(member)
			}
		}
		return instance
	case []any:
		var items []any
		for _, item := range picture {
			items = append(items, instanceOf(item))
		}
		return items
	case string:
		first, _, _ := strings.Cut(picture, "|")
		return strings.NewReplacer("*", "x", "?", "x", "!", "not-").Replace(firstBound.ReplaceAllString(strings.TrimSpace(first), "$1$2"))
	}
	return picture
}

// overlay merges lists item by item.
func overlay(base, top any) any {
	switch top := top.(type) {
	case object:
		under, _ := base.(object)
		merged := object{}
		maps.Copy(merged, under)
		for key, member := range top {
			merged[key] = overlay(merged[key], member)
		}
		return merged
	case []any:
		under, _ := base.([]any)
		merged := slices.Clone(top)
		for i := range min(len(under), len(top)) {
			merged[i] = overlay(under[i], top[i])
		}
		return merged
	}
	return top
}

// with returns an object of the kind, with a body.
func (k kind) with(body object, namespace string) []byte {
	if k.name == "Pod" || k.template != nil {
		body = overlay(object{"spec": object{"containers": []any{object{"name": "app", "image": "example.com/app:1"}}}}, body).(object)
	}
	for _, key := range slices.Backward(k.template) {
		body = object{key: body}
	}
	named := overlay(object{"metadata": object{"name": "example"}}, body)
	text, _ := json.Marshal(overlay(named, object{"apiVersion": k.apiVersion, "kind": k.name, "metadata": object{"namespace": namespace}})) // It came from JSON.
	return text
}
