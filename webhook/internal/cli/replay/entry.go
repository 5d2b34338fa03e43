package replay

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/stile-policy/stile/webhook/internal/serving/decisionlog"
)

// entry has the members by which a JSON object is told for an audit event, a decision, a review or a resource.
type entry struct {
	kind, apiVersion, message []byte

	version, phase, review, redacted []byte

	auditID, stage, verb, uri, objectRef, status []byte
	user, impersonated, request, response        []byte

	// written is the memory of the reviews that are made of audit events.
	written []byte
}

var (
	errIsResource    = errors.New("a resource, which has no review")
	errUnknownRecord = errors.New("not an audit event, a decision, an AdmissionReview or a resource")
)

// reviewOf returns the AdmissionReview that a JSON object is, holds or tells of. It is valid until the next call.
func (e *entry) reviewOf(text []byte) (review []byte, lacksOld bool, err error) {
	switch err = e.read(text); {
	case err != nil:
	case e.auditID != nil:
		e.written, lacksOld, err = e.appendReview(e.written[:0])
		review = e.written
	case e.isDecision():
		review, err = e.decision()
	case string(e.kind) == "AdmissionReview":
		review = text
	case e.kind != nil && e.apiVersion != nil:
		err = errIsResource
	case e.message != nil:
		err = otherProgram
	default:
		err = errUnknownRecord
	}
	return review, lacksOld, err
}

func (e *entry) read(text []byte) error {
	*e = entry{written: e.written}
	return eachMember(text, func(key, value []byte) bool {
		if isNull(value) {
			return true
		}
		switch string(key) {
		case "kind":
			e.kind = content(value)
		case "apiVersion":
			e.apiVersion = content(value)
		case "msg":
			e.message = value
		case "version":
			e.version = value
		case "phase":
			e.phase = value
		case "review":
			e.review = value
		case "redacted":
			e.redacted = value
		case "auditID":
			e.auditID = value
		case "stage":
			e.stage = content(value)
		case "verb":
			e.verb = content(value)
		case "requestURI":
			e.uri = value
		case "objectRef":
			e.objectRef = value
		case "responseStatus":
			e.status = value
		case "user":
			e.user = value
		case "impersonatedUser":
			e.impersonated = value
		case "requestObject":
			e.request = value
		case "responseObject":
			e.response = value
		}
		return true
	})
}

// omission is why a record that is in order gives no request.
type omission string

func (o omission) Error() string { return string(o) }

const (
	notAWrite    omission = "they are no writes, or are earlier stages of one"
	otherProgram omission = "they are other log lines"
	withoutBody  omission = "the log does not have their objects"
	redacted     omission = "their values were hidden when they were logged"
)

func (e *entry) isDecision() bool { return e.version != nil && e.phase != nil && e.apiVersion == nil }

func (e *entry) decision() (review []byte, _ error) {
	switch {
	case string(e.version) != strconv.Itoa(decisionlog.Version):
		return nil, fmt.Errorf("a decision of version %.20s, and this Stile reads version %d", e.version, decisionlog.Version)
	case string(e.redacted) == "true":
		return nil, redacted
	case e.review == nil:
		return nil, withoutBody
	}
	return e.review, nil
}

// withoutPrefix drops what kubectl logs puts before a line. It gives nil for a line of Stile's own log.
func withoutPrefix(line []byte) []byte {
	if line[0] == '{' {
		return line
	}
	start := bytes.IndexByte(line, '{')
	if level := bytes.Index(line, []byte(" level=")); level >= 0 && (start < 0 || level < start) {
		return nil
	}
	return line[max(start, 0):]
}
