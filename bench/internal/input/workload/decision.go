package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// Decision is what a webhook makes of a review.
type Decision string

// The decisions.
const (
	Allowed Decision = "allowed"
	Denied  Decision = "denied"
	// Mutated is allowed, with a patch.
	Mutated Decision = "mutated"
)

// Check returns an error unless reply answers this review with that decision.
func (r Review) Check(reply []byte, want Decision) error {
	var review struct {
		Response *struct {
			UID     string `json:"uid"`
			Allowed bool   `json:"allowed"`
			Patch   []byte `json:"patch"`
			Status  struct {
				Message string `json:"message"`
			} `json:"status"`
		} `json:"response"`
	}
	if err := json.Unmarshal(reply, &review); err != nil {
		return fmt.Errorf("the reply is not an AdmissionReview: %w", err)
	}
	response := review.Response
	if response == nil {
		return errors.New("the reply has no response")
	}
	if response.UID != r.UID {
		return fmt.Errorf("the reply to %s has the uid %q", r.UID, response.UID)
	}
	var patch []json.RawMessage
	if len(response.Patch) > 0 {
		if err := json.Unmarshal(response.Patch, &patch); err != nil {
			return fmt.Errorf("the reply's patch is not a JSON Patch: %w", err)
		}
	}
	got := Allowed
	switch {
	case !response.Allowed:
		got = Denied
	case len(patch) > 0:
		got = Mutated
	}
	if got != want {
		return fmt.Errorf("review %s was %s, not %s (message: %.300q)", r.UID, got, want, response.Status.Message)
	}
	if want == Mutated && !bytes.Contains(response.Patch, []byte(r.InPatch)) {
		return fmt.Errorf("the patch for review %s lacks %s: %.300s", r.UID, r.InPatch, response.Patch)
	}
	return nil
}
