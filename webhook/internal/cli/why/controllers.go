package why

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// controller says what a kind makes on the way to its Pods, and as which of kube-system's accounts.
type controller struct {
	makes, account string
	// suffix, if set, ends the name of what it makes. Otherwise the API server generates that.
	suffix string
}

const podType = "v1 Pod"

var controllers = map[string]controller{
	"apps/v1 Deployment":       {"apps/v1 ReplicaSet", "deployment-controller", "5d9c7b8f6d"},
	"apps/v1 ReplicaSet":       {podType, "replicaset-controller", ""},
	"apps/v1 StatefulSet":      {podType, "statefulset-controller", "0"},
	"apps/v1 DaemonSet":        {podType, "daemon-set-controller", ""},
	"batch/v1 CronJob":         {"batch/v1 Job", "cronjob-controller", "29000000"},
	"batch/v1 Job":             {podType, "job-controller", ""},
	"v1 ReplicationController": {podType, "replication-controller", ""},
}

func (c controller) podTemplate() []string {
	if c.makes == "batch/v1 Job" {
		return []string{"spec", "jobTemplate", "spec", "template"}
	}
	return []string{"spec", "template"}
}

// madeBy returns the request that a controller makes once r has stored an object, or nil if it makes none.
func madeBy(r *request, stored []byte) *request {
	owner := parse(stored)
	maker, isController := controllers[typeOf(owner)]
	if !isController || r.operation == engine.Delete || child(owner, maker.podTemplate()...) == nil {
		return nil
	}
	var made object
	var place []string
	if spec := child(owner, "spec"); maker.makes == "apps/v1 ReplicaSet" {
		made = object{
			"metadata": object{"labels": ensure(ensure(child(spec, "template"), "metadata"), "labels")},
			"spec":     object{"replicas": spec["replicas"], "selector": spec["selector"], "template": spec["template"]},
		}
		child(made, "metadata", "labels")["pod-template-hash"] = maker.suffix
		ensure(child(made, "metadata"), "annotations")
		fill(child(made, "metadata", "annotations"), child(owner, "metadata", "annotations"))
	} else {
		place = maker.podTemplate()[:2]
		made = child(owner, place...)
	}
	apiVersion, kind, _ := strings.Cut(maker.makes, " ")
	id, name := r.resource.ID, textOf(child(owner, "metadata"), "name")
	metadata := ensure(made, "metadata")
	made["apiVersion"], made["kind"], metadata["namespace"] = apiVersion, kind, id.Namespace
	metadata["ownerReferences"] = []any{object{
		"apiVersion": id.APIVersion, "kind": id.Kind, "name": name, "uid": textOf(child(owner, "metadata"), "uid"), "controller": true, "blockOwnerDeletion": true,
	}}
	delete(metadata, "name")
	if maker.suffix == "" {
		metadata["generateName"] = name + "-"
	} else {
		metadata["name"] = name + "-" + maker.suffix
	}
	setDefaults(made)
	if kind == "Pod" {
		fill(child(made, "spec"), object{"serviceAccountName": "default"}) // Kubernetes' own admission comes before the webhooks.
	}
	prefix, isPrefix := strings.CutSuffix(id.Name, "*")
	if !isPrefix {
		prefix = namePrefix(prefix + "-")
	}
	resource := *r.resource
	resource.ID = offline.ResourceID{APIVersion: apiVersion, Kind: kind, Namespace: id.Namespace, Name: prefix + "*"}
	return &request{
		resource: &resource, plural: strings.ToLower(kind) + "s", operation: engine.Create, object: encode(made),
		user: impersonated("system:serviceaccount:kube-system:"+maker.account, nil), template: slices.Concat(r.template, place),
	}
}
