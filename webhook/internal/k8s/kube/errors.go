package kube

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// StatusError is a refusal by the API server.
type StatusError struct {
	Code    int    `json:"code"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Meta has, when a list has expired, the way to go on with it.
	Meta listMeta `json:"metadata,omitzero"`
	// retryAfter is set if the server asks for the call to be made again.
	retryAfter *time.Duration
}

func (e *StatusError) Error() string { return e.Message }

func readStatus(response *http.Response) *StatusError {
	const enough = 64 << 10
	var status StatusError
	if json.NewDecoder(io.LimitReader(response.Body, enough)).Decode(&status) != nil || status.Message == "" {
		status.Message = "the API server answered " + response.Status
	}
	status.Code = response.StatusCode
	seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32)
	if err == nil && (status.Code == http.StatusTooManyRequests || status.Code >= http.StatusInternalServerError) {
		status.retryAfter = new(time.Duration(seconds) * time.Second)
	}
	return &status
}

// HasCode reports whether err is a refusal with that HTTP status.
func HasCode(err error, code int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == code
}

// IsNotFound reports whether the object, or its resource, is not there.
func IsNotFound(err error) bool { return HasCode(err, http.StatusNotFound) }

// IsAbsent reports whether the API server said that the object is not there. A bare
// 404, as for a resource that is not served just now, says nothing of the object.
func IsAbsent(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == http.StatusNotFound && strings.HasSuffix(status.Message, `" not found`)
}

// IsUnauthorized reports whether the client lacks a permission. A refusal by admission has the same code.
func IsUnauthorized(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == http.StatusForbidden && strings.Contains(strings.ToLower(status.Message), `forbidden: user "`)
}

// IsTransient reports whether the API server failed or could not be reached.
func IsTransient(err error) bool {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code >= http.StatusInternalServerError || status.Code == http.StatusTooManyRequests || status.Code == http.StatusUnauthorized
	}
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || errors.Is(err, io.ErrUnexpectedEOF)
}

// IsConflict reports whether someone else wrote first.
func IsConflict(err error) bool { return HasCode(err, http.StatusConflict) }
