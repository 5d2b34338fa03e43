package consolidate

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// aboutKey keeps data from being empty. No namespace can have this name.
const aboutKey = "_about"

// entriesOf gives each namespace's constants as JSON.
func entriesOf(members []*member, columns []column) map[string]string {
	entries := map[string]string{}
	for _, m := range members {
		constants := object{}
		for _, c := range columns {
			constants[c.name] = m.constants[c.index]
		}
		text, _ := json.Marshal(constants) // They came from JSON.
		entries[m.namespace] = string(text)
	}
	return entries
}

func valuesOf(entries map[string]string, policy, variable string) []byte {
	text, _ := json.Marshal(object{ // Strings always encode.
		"apiVersion": "cli.kyverno.io/v1alpha1", "kind": "Value", "metadata": object{"name": policy}, "globalValues": object{variable: object{"data": entries}},
	})
	return text
}

// configMapsOf holds the entries. If one ConfigMap would be too large, the first hex digits of the
// SHA-256 of the namespace's name choose among 16 or 256. source is the reference that finds the right one.
func configMapsOf(entries map[string]string, policy, namespace string) (configMaps [][]byte, source object, err error) {
	name := policy + "-constants"
	for digits := range 3 {
		// Half of the room is left for the tenants to come.
		if configMaps = split(entries, digits, name, namespace); !slices.ContainsFunc(configMaps, func(text []byte) bool { return len(text) > maxObjectBytes/2 }) {
			if digits > 0 {
				name += fmt.Sprintf("-{{ truncate(sha256(request.namespace), `%d`) }}", digits)
			}
			return configMaps, object{"name": name, "namespace": namespace}, nil
		}
	}
	return nil, nil, errors.New("the constants do not fit in 256 ConfigMaps")
}

func split(entries map[string]string, digits int, name, namespace string) (configMaps [][]byte) {
	parts := make([]map[string]string, 1<<(4*digits))
	for i := range parts {
		parts[i] = map[string]string{aboutKey: "Each other key is a namespace, and its value has that namespace's constants."}
	}
	for key, entry := range entries {
		parts[int(sha256.Sum256([]byte(key))[0])>>(8-4*digits)][key] = entry
	}
	for i, data := range parts {
		// Kyverno caches a ConfigMap only if it has this label.
		metadata := object{"name": name, "namespace": namespace, "labels": object{"cache.kyverno.io/enabled": "true"}}
		if digits > 0 {
			metadata["name"] = fmt.Sprintf("%s-%0*x", name, digits, i)
		}
		text, _ := json.Marshal(object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}) // Strings always encode.
		configMaps = append(configMaps, text)
	}
	return configMaps
}
