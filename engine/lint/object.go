package lint

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// object gives a body the scene's identity, and the fields without which no workload is accepted.
func (s *scene) object(body value.Value) value.Value {
	return completed(merged(merged(s.identity, body), s.identity), s.is)
}

// requiredFields has them by the name of their struct.
var requiredFields = [][2]string{
	{"Pod PodTemplateSpec JobTemplateSpec Deployment StatefulSet DaemonSet Job CronJob", `{"spec": {}}`},
	{"DeploymentSpec StatefulSetSpec DaemonSetSpec JobSpec", `{"template": {}}`},
	{"CronJobSpec", `{"jobTemplate": {}}`},
	{"PodSpec", `{"containers": [{}]}`},
	{"Container EphemeralContainer", `{"name": "app", "image": "example.org/app:1"}`},
	{"Volume", `{"name": "data"}`},
}

func completed(v value.Value, is shapes) value.Value {
	return rebuilt(v, is, func(object value.Value, is shapes) value.Value {
		for _, required := range requiredFields {
			if is.is(strings.Fields(required[0])...) {
				return withContainerNames(withDefaults(object, value.MustParse(required[1])))
			}
		}
		return object
	})
}

func withDefaults(object, defaults value.Value) value.Value {
	for _, member := range defaults.Members() {
		if !object.Get(member.Key).Exists() {
			object = put(object, []string{member.Key}, member.Value)
		}
	}
	return object
}

// extraLists are a Pod's other lists of containers.
var extraLists = []string{"ephemeralContainers", "initContainers"}

// withContainerNames keeps the containers of a Pod's lists from having one name.
func withContainerNames(spec value.Value) value.Value {
	for _, list := range extraLists {
		if container := first(spec.Get(list)); container.Kind() == value.Object && !container.Get("name").Exists() {
			spec = put(spec, []string{list, firstItem, "name"}, value.OfString(strings.TrimSuffix(list, "Containers")))
		}
	}
	return spec
}

// focused drops the extra lists of containers, unless path leads into them.
func focused(v value.Value, is shapes, path []string) value.Value {
	return rebuilt(v, is, func(object value.Value, is shapes) value.Value {
		for _, list := range extraLists {
			if is.is("PodSpec") && !slices.Contains(path, list) {
				object = put(object, []string{list}, value.Value{})
			}
		}
		return object
	})
}

// pruned drops the fields that an API server would.
func pruned(v value.Value, is shapes) value.Value {
	return rebuilt(v, is, func(object value.Value, is shapes) value.Value {
		return value.OfMembers(slices.DeleteFunc(slices.Clone(object.Members()), func(m value.Member) bool {
			inner, has := is.field(m.Key)
			return !has || !inner.mayBe(m.Value.Kind()) || strings.Contains(m.Key, "(")
		}))
	})
}

// rebuilt passes each object in v through change, from the outside in.
func rebuilt(v value.Value, is shapes, change func(value.Value, shapes) value.Value) value.Value {
	switch v.Kind() {
	case value.Array:
		items := slices.Clone(v.Items())
		for i := range items {
			items[i] = rebuilt(items[i], is.item(), change)
		}
		return value.OfItems(items)
	case value.Object:
		members := slices.Clone(change(v, is).Members())
		for i, member := range members {
			inner, _ := is.field(member.Key)
			members[i].Value = rebuilt(member.Value, inner, change)
		}
		return value.OfMembers(members)
	}
	return v
}
