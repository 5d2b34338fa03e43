package why

import (
	"context"
	"encoding/base64"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// A dry run would give the API server's own defaults, but it needs the right to write, and answers only if the request is admitted.

// specDefaults are the constant defaults of a spec, by apiVersion and kind.
var specDefaults = map[string]object{
	"apps/v1 Deployment":       {"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600},
	"apps/v1 ReplicaSet":       {"replicas": 1},
	"apps/v1 StatefulSet":      {"replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady"},
	"apps/v1 DaemonSet":        {"revisionHistoryLimit": 10},
	"batch/v1 Job":             {"parallelism": 1, "backoffLimit": 6, "completionMode": "NonIndexed", "suspend": false},
	"batch/v1 CronJob":         {"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1},
	"v1 ReplicationController": {"replicas": 1},
	"v1 Pod":                   {"enableServiceLinks": true},
	"v1 Service":               {"type": "ClusterIP", "sessionAffinity": "None"},
	"v1 PersistentVolumeClaim": {"volumeMode": "Filesystem"},
}

func typeOf(o object) string { return textOf(o, "apiVersion") + " " + textOf(o, "kind") }

// fill sets the fields that o lacks, unless o is nil.
func fill(o, defaults object) {
	for key, value := range defaults {
		if o != nil && (o[key] == nil || o[key] == "") {
			o[key] = value
		}
	}
}

// setDefaults gives an object the commonest of the defaults that the API server sets before it calls a webhook.
func setDefaults(o object) {
	spec := child(o, "spec")
	fill(spec, specDefaults[typeOf(o)])
	if maker, isController := controllers[typeOf(o)]; isController {
		setPodDefaults(child(child(o, maker.podTemplate()...), "spec"))
	}
	switch typeOf(o) {
	case "v1 Pod":
		setPodDefaults(spec)
		for _, container := range containersOf(spec) {
			if limits := child(container, "resources", "limits"); len(limits) > 0 {
				fill(ensure(child(container, "resources"), "requests"), limits)
			}
		}
	case "apps/v1 Deployment":
		setStrategy(spec, "strategy", object{"maxSurge": "25%", "maxUnavailable": "25%"})
	case "apps/v1 DaemonSet":
		setStrategy(spec, "updateStrategy", object{"maxSurge": 0, "maxUnavailable": 1})
	case "apps/v1 StatefulSet":
		setStrategy(spec, "updateStrategy", object{"partition": 0})
	case "v1 Service":
		for _, port := range items(spec, "ports") {
			fill(port, object{"protocol": "TCP", "targetPort": port["port"]})
		}
	case "v1 Namespace":
		if name := textOf(child(o, "metadata"), "name"); name != "" {
			ensure(child(o, "metadata"), "labels")[objects.NameLabel] = name
		}
	case "v1 Secret":
		fill(o, object{"type": "Opaque"})
		for key := range child(o, "stringData") {
			ensure(o, "data")[key] = base64.StdEncoding.EncodeToString([]byte(textOf(child(o, "stringData"), key)))
		}
		delete(o, "stringData")
	}
}

func setStrategy(spec object, key string, rolling object) {
	if spec == nil {
		return
	}
	strategy := ensure(spec, key)
	fill(strategy, object{"type": "RollingUpdate"})
	if strategy["type"] == "RollingUpdate" {
		fill(ensure(strategy, "rollingUpdate"), rolling)
	}
}

func containersOf(podSpec object) []object {
	return append(items(podSpec, "containers"), items(podSpec, "initContainers")...)
}

func setPodDefaults(spec object) {
	fill(spec, object{
		"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
		"terminationGracePeriodSeconds": 30, "securityContext": object{},
	})
	for _, container := range containersOf(spec) {
		fill(container, object{
			"imagePullPolicy": pullPolicyOf(textOf(container, "image")), "resources": object{},
			"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
		})
		for _, port := range items(container, "ports") {
			fill(port, object{"protocol": "TCP"})
		}
		for _, name := range []string{"livenessProbe", "readinessProbe", "startupProbe"} {
			fill(child(container, name), object{"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3})
			fill(child(container, name, "httpGet"), object{"path": "/", "scheme": "HTTP"})
		}
	}
}

func pullPolicyOf(image string) string {
	name, digest, _ := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ":")
	if tag == "latest" || (tag == "" && digest == "" && name != "") {
		return "Always"
	}
	return "IfNotPresent"
}

// setSchemaDefaults sets those of a custom resource's definition.
func (q *inquiry) setSchemaDefaults(ctx context.Context, o object, id offline.ResourceID) {
	schema, err := q.host.live.Lookup(ctx, engine.Query{Type: engine.QuerySchema, APIVersion: id.APIVersion, Kind: id.Kind})
	if err != nil {
		q.note("The schema of %s could not be read, so its defaults are left out: %v", id.Kind, err)
		return
	}
	applySchema(o, parse(schema.JSON()))
}

func applySchema(value any, schema object) {
	if schema == nil {
		return
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			applySchema(item, child(schema, "items"))
		}
	case object:
		for key := range child(schema, "properties") {
			if fallback := child(schema, "properties", key)["default"]; fallback != nil && value[key] == nil {
				value[key] = fallback
			}
		}
		for key, member := range value {
			applySchema(member, child(schema, "properties", key))
			applySchema(member, child(schema, "additionalProperties"))
		}
	}
}
