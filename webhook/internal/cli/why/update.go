package why

import "slices"

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// updated returns what an update by a file would make of a stored object. One that kubectl apply
// has written is merged as kubectl would. Any other is replaced, but for what the API server owns.
func updated(stored, file object, isCustom bool) object {
	if last := parse([]byte(textOf(child(stored, "metadata", "annotations"), lastApplied))); last != nil {
		ensure(ensure(file, "metadata"), "annotations") // The record itself stays, even if the file's last annotation goes.
		return merge(stored, last, file, isCustom)
	}
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields"} {
		if value, has := child(stored, "metadata")[key]; has {
			ensure(file, "metadata")[key] = value
		}
	}
	if status, has := stored["status"]; has {
		file["status"] = status
	}
	return file
}

// mergeKeys name the items of the lists that Kubernetes' own kinds merge.
var mergeKeys = map[string][]string{
	"containers": {"name"}, "initContainers": {"name"}, "env": {"name"}, "volumes": {"name"}, "imagePullSecrets": {"name"},
	"volumeMounts": {"mountPath"}, "hostAliases": {"ip"}, "ports": {"containerPort", "port"},
}

// merge changes stored: it sets what file has, and removes what only last had.
func merge(stored, last, file object, replacesLists bool) object {
	for key := range last {
		if _, stays := file[key]; !stays {
			delete(stored, key)
		}
	}
	for key, value := range file {
		switch _, isList := value.([]any); {
		case value == nil:
			delete(stored, key)
		case child(file, key) != nil && child(stored, key) != nil:
			merge(child(stored, key), child(last, key), child(file, key), replacesLists)
		case isList && !replacesLists && mergeKeys[key] != nil:
			stored[key] = mergeList(items(stored, key), items(last, key), items(file, key), mergeKeys[key])
		default:
			stored[key] = value
		}
	}
	return stored
}

func mergeList(stored, last, file []object, keys []string) []any {
	idOf := func(item object) (id string) {
		for _, key := range keys {
			id += string(encode(item[key]))
		}
		return id
	}
	byID := func(list []object) map[string]object {
		found := map[string]object{}
		for _, item := range slices.Backward(list) {
			found[idOf(item)] = item
		}
		return found
	}
	inStored, inLast, inFile, merged := byID(stored), byID(last), byID(file), []any{}
	for _, item := range file {
		if id := idOf(item); inStored[id] != nil {
			item = merge(inStored[id], inLast[id], item, false)
			delete(inStored, id) // Two ports may differ only in their protocol.
		}
		merged = append(merged, item)
	}
	for _, item := range stored {
		if id := idOf(item); inLast[id] == nil && inFile[id] == nil { // Someone else added it.
			merged = append(merged, item)
		}
	}
	return merged
}
