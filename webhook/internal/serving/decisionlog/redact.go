package decisionlog

import (
	"bytes"
	"encoding/json"
)

const (
	hidden      = "(hidden)"
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
)

type object = map[string]any

func holdsCredentials(kind string) bool {
	return kind == "Secret" || kind == "TokenReview" || kind == "TokenRequest"
}

// redact fills in the user, and takes credentials out of the review and the messages.
func (r *Record) redact() {
	r.Redacted = holdsCredentials(r.Kind)
	var review object
	decoder := json.NewDecoder(bytes.NewReader(r.Review))
	decoder.UseNumber()
	if decoder.Decode(&review) != nil {
		r.Review = nil // What was not searched is not written.
	}
	request := member(review, "request")
	user, _ := member(request, "userInfo")["username"].(string)
	r.User = clip(user)
	for _, side := range []string{"object", "oldObject"} {
		resource := member(request, side)
		if holdsCredentials(r.Kind) {
			hideCredentials(resource, r.Kind) // The object may not say what it is.
		}
		if hideWithin(resource) {
			r.Redacted = true
			hide(member(member(resource, "metadata"), "annotations"), lastApplied)
		}
	}
	if !r.Redacted {
		return
	}
	for i := range r.Rules {
		r.Rules[i].Message = hidden
	}
	if r.Review != nil {
		if r.Review = encode(review); len(r.Review) > maxReviewBytes {
			r.Review = nil
		}
	}
}

// hideWithin also finds a Secret that another object wraps, and reports whether there was one.
func hideWithin(value any) (found bool) {
	switch value := value.(type) {
	case object:
		// A mere reference to a Secret has none of these.
		hasBody := value["data"] != nil || value["stringData"] != nil || value["metadata"] != nil
		if kind, _ := value["kind"].(string); hasBody && holdsCredentials(kind) {
			hideCredentials(value, kind)
			found = true
		}
		for _, inner := range value {
			found = hideWithin(inner) || found
		}
	case []any:
		for _, inner := range value {
			found = hideWithin(inner) || found
		}
	}
	return found
}

func hideCredentials(resource object, kind string) {
	hideValues(member(resource, "metadata"), "annotations") // Several tools keep a copy of the object in one.
	if kind == "Secret" {
		hideValues(resource, "data")
		hideValues(resource, "stringData")
		return
	}
	hide(member(resource, "spec"), "token")
	hide(member(resource, "status"), "token")
}

func hideValues(parent object, key string) {
	values := member(parent, key)
	if values == nil {
		hide(parent, key)
	}
	for name := range values {
		hide(values, name)
	}
}

func hide(parent object, key string) {
	if parent[key] != nil {
		parent[key] = hidden
	}
}

func member(parent object, key string) object {
	inner, _ := parent[key].(object)
	return inner
}
