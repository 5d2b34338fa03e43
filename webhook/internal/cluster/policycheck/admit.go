package policycheck

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Namespaces lists namespaces by name, or all of them as "*".
type Namespaces []string

// Has reports whether namespace is listed.
func (n Namespaces) Has(namespace string) bool {
	return slices.Contains(n, "*") || slices.Contains(n, namespace)
}

// Admitter answers the reviews of policies that are being created or changed.
type Admitter struct {
	ExceptionNamespaces Namespaces
	// CheckEntry checks a GlobalContextEntry.
	CheckEntry func(object []byte) error
	// CheckWebhook returns what the cluster has against a policy's webhook:
	// an error refuses it, and the rest are warnings.
	CheckWebhook func(context.Context, engine.Webhook) (warnings []string, err error)
	// CheckShare says why there is no room for a policy.
	CheckShare func(*engine.Policy) error
	// Catalog gives the cluster's kinds, or nil.
	Catalog func() *kube.Catalog
	// RefreshCatalog reads them from the cluster.
	RefreshCatalog func(context.Context) (*kube.Catalog, error)
	// Client reads the definitions of the custom kinds that a policy matches.
	Client *kube.Client
	// Shadow refuses nothing, and warns in its place.
	Shadow bool

	turns turns
}

type storedObject struct {
	Kind string          `json:"kind"`
	Meta kube.Meta       `json:"metadata"`
	Spec json.RawMessage `json:"spec"`
}

type review struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Request    *request  `json:"request,omitempty"`
	Response   *response `json:"response,omitempty"`
}

type request struct {
	UID       string          `json:"uid"`
	Object    json.RawMessage `json:"object"`
	OldObject *storedObject   `json:"oldObject"`
}

type response struct {
	UID      string            `json:"uid"`
	Allowed  bool              `json:"allowed"`
	Status   *kube.StatusError `json:"status,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
}

// Review returns the reply to an AdmissionReview, or says why it is malformed.
func (a *Admitter) Review(ctx context.Context, body []byte) ([]byte, error) {
	var in review
	var object storedObject
	if err := json.Unmarshal(body, &in); err != nil {
		return nil, err
	}
	if in.Request == nil || in.Request.UID == "" || json.Unmarshal(in.Request.Object, &object) != nil || object.Kind == "" {
		return nil, errors.New("the review has no request with a uid and an object")
	}
	var reasons, warnings []string
	// A policy that is already stored must stay free to lose a finalizer or gain a label.
	if old := in.Request.OldObject; old == nil || !bytes.Equal(old.Spec, object.Spec) {
		reasons, warnings = a.judge(ctx, &object, in.Request.Object)
		if old != nil && reasons == nil {
			var more []string
			reasons, more = checkEdit(old.Spec, object.Spec)
			warnings = append(warnings, more...)
		}
	} else if object.Kind != "GlobalContextEntry" && !maps.Equal(old.Meta.Annotations, object.Meta.Annotations) {
		// Some annotations are kept, and so take room, and some are a part of the policy.
		checked, noRoom := a.compile(ctx, &object, in.Request.Object)
		reasons = append(checked.annotationErrors, noRoom...)
	}
	out := response{UID: in.Request.UID, Allowed: len(reasons) == 0 || a.Shadow}
	for i := 0; a.Shadow && i < len(reasons); i++ {
		warnings = append(warnings, "Stile would refuse this: "+reasons[i])
	}
	if !out.Allowed {
		out.Status = &kube.StatusError{Code: 400, Message: strings.Join(reasons, "\n")}
	}
	for _, warning := range warnings {
		out.Warnings = append(out.Warnings, strings.Join(strings.FieldsFunc(warning, unicode.IsControl), " "))
	}
	return json.Marshal(review{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview", Response: &out})
}

func (a *Admitter) judge(ctx context.Context, object *storedObject, text []byte) (reasons, warnings []string) {
	if object.Kind == "GlobalContextEntry" {
		if err := a.CheckEntry(text); err != nil {
			return []string{err.Error()}, nil
		}
		return nil, nil
	}
	checked, noRoom := a.compile(ctx, object, text)
	reasons, warnings = append(checked.Reasons(), noRoom...), checked.Warnings
	if len(reasons) > 0 {
		return reasons, warnings
	}
	if object.Kind == "PolicyException" && !a.ExceptionNamespaces.Has(object.Meta.Namespace) {
		warnings = append(warnings, fmt.Sprintf("this exception has no effect: Stile's --exception-namespace does not name %s", object.Meta.Namespace))
	}
	more, err := a.CheckWebhook(ctx, checked.Policy.Webhook())
	if catalog := a.Catalog(); err == nil && catalog != nil {
		err = checkScopes(object.Spec, checked.Policy.ID().Namespace != "", a.freshFinder(ctx, catalog))
	}
	if err != nil {
		reasons = []string{err.Error()}
	}
	var findings []string
	_ = a.turns.do(ctx, object.Meta.Namespace, func() { findings = a.lint(ctx, text, &checked) }) // They are only advice.
	return reasons, slices.Concat(warnings, more, findings)
}

// compile also says if there is no room for a policy that would run, or no time to find out.
func (a *Admitter) compile(ctx context.Context, object *storedObject, text []byte) (checked Checked, noRoom []string) {
	isIgnored := object.Kind == "PolicyException" && !a.ExceptionNamespaces.Has(object.Meta.Namespace)
	err := a.turns.do(ctx, object.Meta.Namespace, func() {
		checked = Compile(text)
		if checked.Errors != nil || isIgnored {
			return
		}
		if err := a.CheckShare(checked.Policy); err != nil {
			noRoom = []string{err.Error()}
		}
	})
	if err != nil {
		noRoom = []string{"too many policies are being written at once: try again"}
	}
	return checked, noRoom
}
