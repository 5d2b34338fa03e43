package kube

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

// StatusError is a refusal by the API server.
type StatusError struct {
	Code    int    `json:"code"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (e *StatusError) Error() string { return e.Message }

func readStatus(response *http.Response) *StatusError {
	const enough = 64 << 10
	var status StatusError
	if json.NewDecoder(io.LimitReader(response.Body, enough)).Decode(&status) != nil || status.Message == "" {
		status.Message = "the API server answered " + response.Status
	}
	status.Code = response.StatusCode
	return &status
}

// HasCode reports whether err is a refusal with that HTTP status.
func HasCode(err error, code int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == code
}

// IsNotFound reports whether the object, or its resource, is not there.
func IsNotFound(err error) bool { return HasCode(err, http.StatusNotFound) }

// IsConflict reports whether someone else wrote first.
func IsConflict(err error) bool { return HasCode(err, http.StatusConflict) }
