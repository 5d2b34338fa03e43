package celexpr

import (
	"context"
	"errors"

	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// reviewer answers Kubernetes' authorizer library with SubjectAccessReviews.
type reviewer struct{ *Frame }

func (f *Frame) authorizer(ofRequest bool) ref.Val {
	who := f.session.Request().UserInfo
	info := &user.DefaultInfo{Name: who.Get("username").Str(), UID: who.Get("uid").Str(), Groups: textsIn(who.Get("groups")), Extra: map[string][]string{}}
	for _, extra := range who.Get("extra").Members() {
		info.Extra[extra.Key] = textsIn(extra.Value)
	}
	if ofRequest {
		return library.NewResourceAuthorizerVal(info, reviewer{f}, reviewer{f})
	}
	return library.NewAuthorizerVal(info, reviewer{f})
}

func (r reviewer) GetName() string        { return r.session.Request().Name }
func (r reviewer) GetNamespace() string   { return r.session.Request().Namespace }
func (r reviewer) GetSubresource() string { return r.session.Request().Subresource }

func (r reviewer) GetResource() schema.GroupVersionResource {
	resource := r.session.Request().Value.Get("resource")
	return schema.GroupVersionResource{Group: resource.Get("group").Str(), Version: resource.Get("version").Str(), Resource: resource.Get("resource").Str()}
}

// Authorize also stops the rule if the review fails: the library would pass that off as "not allowed".
func (r reviewer) Authorize(_ context.Context, asked authorizer.Attributes) (authorizer.Decision, string, error) {
	answer, err := r.review(asked)
	if err != nil {
		r.failure = err
		return authorizer.DecisionNoOpinion, "", err
	}
	if answer.At("status", "allowed").IsTrue() {
		return authorizer.DecisionAllow, answer.At("status", "reason").Str(), nil
	}
	return authorizer.DecisionNoOpinion, answer.At("status", "reason").Str(), nil
}

func (r reviewer) review(asked authorizer.Attributes) (value.Value, error) {
	if own := r.session.Policy().ID.Namespace; own != "" && asked.GetNamespace() != own {
		return value.Value{}, errors.New("a namespaced policy can check access only within its namespace")
	}
	arena, who := r.session.Env().Arena, asked.GetUser()
	spec := arena.With(objectOf("user", who.GetName(), "uid", who.GetUID()), "groups", listOf(who.GetGroups()))
	for key, texts := range who.GetExtra() {
		spec = arena.WithPath(spec, []string{"extra", key}, listOf(texts))
	}
	if !asked.IsResourceRequest() {
		spec = arena.With(spec, "nonResourceAttributes", objectOf("verb", asked.GetVerb(), "path", asked.GetPath()))
	} else {
		spec = arena.With(spec, "resourceAttributes", objectOf("verb", asked.GetVerb(), "group", asked.GetAPIGroup(), "resource", asked.GetResource(),
			"subresource", asked.GetSubresource(), "namespace", asked.GetNamespace(), "name", asked.GetName()))
		if fields, _ := asked.GetFieldSelector(); len(fields) > 0 {
			return value.Value{}, errSelectors
		}
		if labels, _ := asked.GetLabelSelector(); len(labels) > 0 {
			return value.Value{}, errSelectors
		}
	}
	return r.session.Ask(eval.Query{
		Type: eval.QueryAPICall, Method: "POST", URL: "/apis/authorization.k8s.io/v1/subjectaccessreviews",
		Body: arena.With(objectOf("apiVersion", "authorization.k8s.io/v1", "kind", "SubjectAccessReview"), "spec", spec),
	})
}

var errSelectors = errors.New("an access check with a field or label selector is not supported")

func textsIn(list value.Value) (texts []string) {
	for _, item := range list.Items() {
		texts = append(texts, item.Str())
	}
	return texts
}

func listOf(texts []string) value.Value {
	items := make([]value.Value, len(texts))
	for i, text := range texts {
		items[i] = value.OfString(text)
	}
	return value.OfItems(items)
}
