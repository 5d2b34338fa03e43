package replay

import (
	"bytes"
	"errors"

	"github.com/stile-policy/stile/engine"
)

// target is an audit event's objectRef. Its strings are as they are written.
type target struct {
	group, version, resource, subresource, namespace, name []byte
}

func (t *target) read(objectRef []byte) error {
	return eachMember(objectRef, func(key, value []byte) bool {
		switch string(key) {
		case "apiGroup":
			t.group = content(value)
		case "apiVersion":
			t.version = content(value)
		case "resource":
			t.resource = content(value)
		case "subresource":
			t.subresource = content(value)
		case "namespace":
			t.namespace = content(value)
		case "name":
			t.name = content(value)
		}
		return true
	})
}

// subject returns what admission saw of the event, as nearly as the log has it.
func (e *entry) subject() (operation engine.Operation, object []byte, _ error) {
	if string(e.stage) != "ResponseComplete" || e.objectRef == nil {
		return "", nil, notAWrite
	}
	switch string(e.verb) {
	case "create":
		operation, object = engine.Create, e.request
	case "update":
		operation, object = engine.Update, e.request
	case "patch": // The request has only the patch.
		if operation, object = engine.Update, e.response; string(memberOf(e.status, "code")) == "201" {
			operation = engine.Create
		}
	case "delete":
		operation, object = engine.Delete, e.response
	case "deletecollection": // It names no object.
	default:
		return "", nil, notAWrite
	}
	if !isObject(object) {
		return "", nil, withoutBody
	}
	return operation, object, nil
}

// appendReview appends the AdmissionReview of an audit event. lacksOld is set for an update, since no event has the old object.
func (e *entry) appendReview(dst []byte) (review []byte, lacksOld bool, err error) {
	operation, object, err := e.subject()
	if err != nil {
		return dst, false, err
	}
	var t target
	var kind, apiVersion, metadata []byte
	if err := errors.Join(t.read(e.objectRef), eachMember(object, func(key, value []byte) bool {
		switch string(key) {
		case "kind":
			kind = content(value)
		case "apiVersion":
			apiVersion = content(value)
		case "metadata":
			metadata = value
		}
		return kind == nil || apiVersion == nil || metadata == nil
	})); err != nil {
		return dst, false, errNotJSON
	}
	if string(kind) == "Status" && string(apiVersion) == "v1" || bytes.HasPrefix(apiVersion, []byte("meta.k8s.io/")) { // The client asked for a table, or for metadata.
		return dst, false, withoutBody
	}
	group, version, isGrouped := bytes.Cut(apiVersion, []byte("/"))
	if !isGrouped {
		group, version = nil, apiVersion
	}
	w := writer(dst)
	w.add(`{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{"uid":`, e.auditID)
	w.add(`,"kind":{"group":"`, group).add(`","version":"`, version).add(`","kind":"`, kind)
	w.add(`"},"resource":{"group":"`, t.group).add(`","version":"`, t.version).add(`","resource":"`, t.resource)
	w.add(`"},"operation":"`, nil).add(string(operation), nil)
	w.optional(`","subResource":"`, t.subresource).optional(`","namespace":"`, t.namespace).optional(`","name":"`, t.name)
	w.add(`"`, nil).optional(`,"userInfo":`, e.requester())
	if bytes.Contains(content(e.uri), []byte("dryRun=All")) {
		w.add(`,"dryRun":true`, nil)
	} else {
		w.add(`,"dryRun":false`, nil)
	}
	if operation == engine.Delete {
		w.add(`,"oldObject":`, nil)
	} else {
		w.add(`,"object":`, nil)
	}
	if string(t.resource) == "namespaces" {
		t.namespace = nil
	}
	w.addObject(object, metadata, t.namespace)
	return *w.add("}}", nil), operation == engine.Update, nil
}

func (e *entry) requester() []byte {
	if isObject(e.impersonated) {
		return e.impersonated
	}
	return e.user
}

type writer []byte

func (w *writer) add(literal string, written []byte) *writer {
	*w = append(append(*w, literal...), written...)
	return w
}

func (w *writer) optional(literal string, written []byte) *writer {
	if len(written) == 0 {
		return w
	}
	return w.add(literal, written)
}

// addObject fills in a namespace that only the URL had, as the API server does before admission. metadata is a part of object.
func (w *writer) addObject(object, metadata, namespace []byte) {
	offsetOf := func(part []byte) int { return cap(object) - cap(part) }
	switch own := memberOf(metadata, "namespace"); {
	case len(namespace) == 0 || !isObject(metadata):
		w.add("", object)
	case own == nil:
		inside := offsetOf(metadata) + len("{")
		if w.add("", object[:inside]).add(`"namespace":"`, namespace).add(`"`, nil); object[skipSpace(object, inside)] != '}' {
			w.add(",", nil)
		}
		w.add("", object[inside:])
	case isNull(own) || string(own) == `""`:
		w.add("", object[:offsetOf(own)]).add(`"`, namespace).add(`"`, object[offsetOf(own)+len(own):])
	default:
		w.add("", object)
	}
}
