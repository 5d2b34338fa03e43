package objects

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// scalePaths say where an object has its numbers of replicas.
type scalePaths struct{ SpecReplicasPath, StatusReplicasPath string }

var scalableKinds = map[string][]string{"": {"ReplicationController"}, "apps": {"Deployment", "ReplicaSet", "StatefulSet"}}

// scaleOf gives an object's scale subresource, with its numbers of replicas.
func (h *Host) scaleOf(object *Object) (engine.Data, error) {
	paths, unset := &scalePaths{".spec.replicas", ".status.replicas"}, "1"
	if v := h.kinds.version(object.ID.APIVersion, object.ID.Kind, ""); v != nil && v.scale != nil {
		paths, unset = v.scale, "0"
	} else if !slices.Contains(scalableKinds[object.ID.Group()], object.ID.Kind) {
		return engine.Data{}, h.missing("a kind with that subresource")
	}
	replicas := func(path, fallback string) map[string]json.Number {
		return map[string]json.Number{"replicas": json.Number(cmp.Or(object.field(strings.TrimPrefix(path, ".")), fallback))}
	}
	return toData(map[string]any{
		"apiVersion": "autoscaling/v1", "kind": "Scale",
		"metadata": map[string]string{"name": object.ID.Name, "namespace": object.ID.Namespace},
		"spec":     replicas(paths.SpecReplicasPath, unset), "status": replicas(paths.StatusReplicasPath, "0"),
	})
}
