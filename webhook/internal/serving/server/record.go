package server

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/stile-policy/stile/engine"
)

// Recorder keeps the requests that set background work off. It must not keep what it is given.
type Recorder interface {
	// Mark returns the JSON Patch that tells an update from its rivals, or nil.
	Mark(request *engine.Request, review []byte, options engine.Options) []byte
	// Record takes a request that the policies which options choose have let pass. It returns nil once the request is safe, or needs no record.
	Record(ctx context.Context, request *engine.Request, review []byte, options engine.Options) *Unrecorded
}

// Unrecorded is why a request's work cannot be promised.
type Unrecorded struct {
	Message string
	// FailsOpen is set if all the policies that it sets off have the failurePolicy Ignore.
	FailsOpen bool
}

func (s *Server) appendMark(x *exchange, exemptions *engine.Exemptions) []byte {
	reply := x.request.AppendAllowed(x.reply[:0])
	if s.config.Recorder == nil {
		return reply
	}
	patch := s.config.Recorder.Mark(&x.request, x.body, engine.Options{Exemptions: exemptions})
	if patch == nil {
		return reply
	}
	return amended(reply, func(response map[string]any) { response["patchType"], response["patch"] = "JSONPatch", patch })
}

// record gives nil unless the request is to be denied, or its client warned.
func (s *Server) record(ctx context.Context, x *exchange, route route, outcome Outcome) *Unrecorded {
	if s.config.Recorder == nil || route.phase != Validating || outcome != Allowed || route.leavesWork {
		return nil
	}
	var options engine.Options
	route.selectPolicies(&options)
	lost := s.config.Recorder.Record(ctx, &x.request, x.body, options)
	if lost != nil && s.config.FailsOpen {
		lost.FailsOpen = true
	}
	return lost
}

// addTo turns a reply that allows the request into one that says what is wrong.
func (u *Unrecorded) addTo(reply []byte) []byte {
	return amended(reply, func(response map[string]any) {
		if u.FailsOpen {
			warnings, _ := response["warnings"].([]any)
			response["warnings"] = append(warnings, u.Message)
			return
		}
		response["allowed"] = false
		response["status"] = map[string]any{"code": http.StatusServiceUnavailable, "reason": "ServiceUnavailable", "message": u.Message}
	})
}

func amended(reply []byte, change func(response map[string]any)) []byte {
	var review map[string]any
	_ = json.Unmarshal(reply, &review) // The engine wrote it.
	change(review["response"].(map[string]any))
	text, _ := json.Marshal(review) // It came from JSON.
	return text
}
