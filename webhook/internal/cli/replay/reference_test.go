package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

// This file says with encoding/json, slowly and plainly, what a record means.

type object = map[string]any

// decodeObject refuses what JSON leaves open: a key that an object has twice.
func decodeObject(text []byte) (object, bool) {
	if !json.Valid(text) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	value, isClear := decodeValue(decoder)
	decoded, isObject := value.(object)
	return decoded, isObject && isClear
}

func decodeValue(decoder *json.Decoder) (value any, isClear bool) {
	token, _ := decoder.Token()
	switch isClear = true; token {
	case json.Delim('{'):
		members := object{}
		for decoder.More() {
			key, _ := decoder.Token()
			_, isRepeated := members[key.(string)]
			member, ok := decodeValue(decoder)
			members[key.(string)], isClear = member, isClear && ok && !isRepeated
		}
		value = members
	case json.Delim('['):
		items := []any{}
		for decoder.More() {
			item, ok := decodeValue(decoder)
			items, isClear = append(items, item), isClear && ok
		}
		value = items
	default:
		return token, true
	}
	_, _ = decoder.Token() // The closing bracket.
	return value, isClear
}

func textOf(value any) string {
	text, _ := value.(string)
	return text
}

func isText(value any) bool {
	_, is := value.(string)
	return is
}

var errOtherVersion = errors.New("a decision of version")

func referenceReview(record object) (review any, _ error) {
	switch {
	case record["auditID"] != nil:
		return referenceAuditReview(record)
	case record["version"] != nil && record["phase"] != nil && !isText(record["apiVersion"]):
		switch {
		case record["version"] != json.Number("1"):
			return nil, errOtherVersion
		case record["redacted"] == true:
			return nil, redacted
		case record["review"] == nil:
			return nil, withoutBody
		}
		return record["review"], nil
	case record["kind"] == "AdmissionReview":
		return record, nil
	case isText(record["kind"]) && isText(record["apiVersion"]):
		return nil, errIsResource
	case record["msg"] != nil:
		return nil, otherProgram
	}
	return nil, errUnknownRecord
}

func referenceAuditReview(event object) (review any, _ error) {
	write, isWrite := map[string]struct{ operation, from, into string }{
		"create": {"CREATE", "requestObject", "object"}, "update": {"UPDATE", "requestObject", "object"},
		"patch": {"UPDATE", "responseObject", "object"}, "delete": {"DELETE", "responseObject", "oldObject"},
		"deletecollection": {},
	}[textOf(event["verb"])]
	if !isWrite || event["stage"] != "ResponseComplete" || event["objectRef"] == nil {
		return nil, notAWrite
	}
	if status, _ := event["responseStatus"].(object); event["verb"] == "patch" && status["code"] == json.Number("201") {
		write.operation = "CREATE"
	}
	subject, hasSubject := event[write.from].(object)
	if !hasSubject || write.from == "" {
		return nil, withoutBody
	}
	ref, isSound := event["objectRef"].(object)
	if !isSound {
		return nil, errNotJSON
	}
	kind, apiVersion := textOf(subject["kind"]), textOf(subject["apiVersion"])
	if kind == "Status" && apiVersion == "v1" || strings.HasPrefix(apiVersion, "meta.k8s.io/") {
		return nil, withoutBody
	}
	group, version, isGrouped := strings.Cut(apiVersion, "/")
	if !isGrouped {
		group, version = "", apiVersion
	}
	request := object{
		"uid": event["auditID"], "operation": write.operation, write.into: subject,
		"kind":     object{"group": group, "version": version, "kind": kind},
		"resource": object{"group": textOf(ref["apiGroup"]), "version": textOf(ref["apiVersion"]), "resource": textOf(ref["resource"])},
		"dryRun":   strings.Contains(textOf(event["requestURI"]), "dryRun=All"),
	}
	for from, into := range map[string]string{"subresource": "subResource", "namespace": "namespace", "name": "name"} {
		if textOf(ref[from]) != "" {
			request[into] = ref[from]
		}
	}
	if user, isImpersonated := event["impersonatedUser"].(object); isImpersonated {
		request["userInfo"] = user
	} else if event["user"] != nil {
		request["userInfo"] = event["user"]
	}
	metadata, _ := subject["metadata"].(object)
	if lacksNamespace := metadata["namespace"] == nil || metadata["namespace"] == ""; metadata != nil && lacksNamespace && request["namespace"] != nil && ref["resource"] != "namespaces" {
		metadata["namespace"] = request["namespace"]
	}
	return object{"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": request}, nil
}
