package eval

import (
	"errors"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

// withParentKind returns a copy of a request for a custom resource's subresource
// that has the parent's kind. A review names only its plural, such as indices,
// while rules name the kind, such as Index/scale.
func (e *Evaluator) withParentKind(request *admission.Request) *admission.Request {
	query := Query{Type: QueryKind, APIVersion: request.Parent.APIVersion(), Resource: request.Parent.Kind}
	names, err := nullWithoutSource(e.options.Host.Lookup(e.ctx, query))
	resolved := *request
	if err != nil {
		resolved.ParentError = &lookupError{query.describe(), err}
	} else if kind := names.Get("kind").Str(); kind != "" {
		resolved.Parent.Kind, resolved.ParentIsPlural = kind, false
	}
	return &resolved
}

// AskAbout asks a [QueryKind] or a [QuerySchema]. It gives null if the host does not know, or there is none.
func (s Session) AskAbout(queryType QueryType, kind admission.GroupVersionKind) (value.Value, error) {
	return nullWithoutSource(s.e.ask(Query{Type: queryType, APIVersion: kind.APIVersion(), Kind: kind.Kind}))
}

func nullWithoutSource(answer value.Value, err error) (value.Value, error) {
	if errors.Is(err, ErrNoHost) || errors.Is(err, ErrUnavailable) {
		return value.NullValue, nil
	}
	return answer, err
}
