package jobs

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// parseRecorded names the object of an exec or an attach after its Pod, as rules written for Kyverno expect.
func parseRecorded(review []byte) (*engine.Request, error) {
	request := new(engine.Request)
	if err := request.ParseReview(review); err != nil {
		return nil, err
	}
	summary := request.Summary()
	if summary.Operation != engine.Connect {
		return request, nil
	}
	named, err := editReview(review, func(members map[string]any) {
		if object, _ := members["object"].(map[string]any); object != nil && object["metadata"] == nil {
			object["metadata"] = kube.Meta{Namespace: summary.Namespace, Name: summary.Name}
		}
	})
	request = new(engine.Request)
	return request, errors.Join(err, request.ParseReview(named))
}

// editReview returns a copy of a review, whose request edit has changed.
func editReview(review []byte, edit func(request map[string]any)) ([]byte, error) {
	var whole map[string]any
	if err := decode.JSON(review, &whole); err != nil {
		return nil, err
	}
	if request, isObject := whole["request"].(map[string]any); isObject {
		edit(request)
	}
	return json.Marshal(whole)
}

func triggerOf(request engine.RequestSummary) kube.Reference {
	object := request.Object
	trigger := kube.Reference{APIVersion: object.APIVersion, Kind: request.Kind, Namespace: request.Namespace, Name: cmp.Or(object.Name, request.Name), UID: object.UID}
	if trigger.APIVersion == "v1" && trigger.Kind == "Namespace" {
		trigger.Namespace = ""
	}
	return trigger
}
