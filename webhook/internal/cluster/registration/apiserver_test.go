package registration

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/namespace"
	objects "k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/object"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"
)

// This file decides which webhooks are called, with the API server's own matchers.

var conditionCompiler = plugincel.NewConditionCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))

// registered is a webhook as the API server holds it.
type registered struct {
	registrationv1.ValidatingWebhook
	route      string
	conditions matchconditions.Matcher
}

func (r registered) GetParsedNamespaceSelector() (labels.Selector, error) {
	return metav1.LabelSelectorAsSelector(r.NamespaceSelector)
}

func (r registered) GetParsedObjectSelector() (labels.Selector, error) {
	return metav1.LabelSelectorAsSelector(r.ObjectSelector)
}

func (r registered) blocks() bool { return *r.FailurePolicy == registrationv1.Fail }

var compiledConditions = map[string]matchconditions.Matcher{}

func register(t *testing.T, webhooks []webhook) (all []registered) {
	names := map[string]bool{}
	for _, hook := range webhooks {
		require.False(t, names[hook.Name], "two webhooks are named %s", hook.Name)
		names[hook.Name] = true
		text, err := json.Marshal(hook)
		require.NoError(t, err)
		r := registered{route: hook.ClientConfig.Service.Path}
		require.NoError(t, json.Unmarshal(text, &r.ValidatingWebhook))
		var expressions []plugincel.ExpressionAccessor
		key := ""
		for _, condition := range r.MatchConditions {
			expressions, key = append(expressions, (*matchconditions.MatchCondition)(&condition)), key+condition.Expression+"\n"
		}
		if expressions != nil && compiledConditions[key] == nil {
			compiled := conditionCompiler.CompileCondition(expressions, plugincel.OptionalVariableDeclarations{HasAuthorizer: true}, environment.NewExpressions)
			require.Empty(t, compiled.CompilationErrors(), key)
			// With Fail, an error shows whatever the webhook's own failure policy is.
			compiledConditions[key] = matchconditions.NewMatcher(compiled, new(registrationv1.Fail), "webhook", "validating", "test")
		}
		r.conditions = compiledConditions[key]
		all = append(all, r)
	}
	return all
}

// request is what a client asks for.
type request struct {
	kind                   schema.GroupVersionKind
	resource               schema.GroupVersionResource
	subresource, operation string
	namespace, name, user  string
	groups                 []string
	object, oldObject      map[string]any
}

// withoutMetadata is an object such as PodExecOptions.
type withoutMetadata struct {
	metav1.TypeMeta `json:",inline"`
}

func (o *withoutMetadata) DeepCopyObject() runtime.Object { return new(*o) }

func asObject(fields map[string]any) runtime.Object {
	switch {
	case fields == nil:
		return nil
	case fields["metadata"] == nil:
		return &withoutMetadata{metav1.TypeMeta{APIVersion: fields["apiVersion"].(string), Kind: fields["kind"].(string)}}
	}
	text, _ := json.Marshal(fields)
	object := new(unstructured.Unstructured)
	if err := object.UnmarshalJSON(text); err != nil {
		panic(err)
	}
	return object
}

func (r request) review() []byte {
	kind := map[string]string{"group": r.kind.Group, "version": r.kind.Version, "kind": r.kind.Kind}
	resource := map[string]string{"group": r.resource.Group, "version": r.resource.Version, "resource": r.resource.Resource}
	fields := map[string]any{
		"uid": "1", "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource, "operation": r.operation,
		"userInfo": map[string]any{"username": r.user, "groups": r.groups}, "object": r.object, "oldObject": r.oldObject,
	}
	for key, text := range map[string]string{"subResource": r.subresource, "namespace": r.namespace, "name": r.name} {
		if text != "" {
			fields[key] = text
		}
	}
	text, _ := json.Marshal(map[string]any{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": fields})
	return text
}

// namespaces has the labels of each.
type namespaces map[string]map[string]string

func (n namespaces) List(labels.Selector) ([]*corev1.Namespace, error) { panic("not needed") }

func (n namespaces) Get(name string) (*corev1.Namespace, error) {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Merge(n[name], labels.Set{corev1.LabelMetadataName: name})}}, nil
}

// called gives the webhooks that the API server calls for a request.
func called(t *testing.T, webhooks []registered, known namespaces, r request) (calls []registered) {
	object, oldObject := asObject(r.object), asObject(r.oldObject)
	attributes := admission.NewAttributesRecord(object, oldObject, r.kind, r.namespace, r.name, r.resource, r.subresource,
		admission.Operation(r.operation), nil, false, &user.DefaultInfo{Name: r.user, Groups: r.groups})
	versioned := &admission.VersionedAttributes{
		Attributes: attributes, VersionedKind: r.kind, VersionedObject: admission.NewLazyObject(object), VersionedOldObject: admission.NewLazyObject(oldObject),
	}
	for _, hook := range webhooks {
		inNamespace, err := (&namespace.Matcher{NamespaceLister: known}).MatchNamespaceSelector(hook, attributes)
		require.Nil(t, err, hook.Name)
		isSelected, err := new(objects.Matcher).MatchObjectSelector(hook, attributes)
		require.Nil(t, err, hook.Name)
		hasRule := false
		for _, rule := range hook.Rules {
			hasRule = hasRule || (&rules.Matcher{Rule: rule, Attr: attributes}).Matches()
		}
		if !inNamespace || !isSelected || !hasRule {
			continue
		}
		if hook.conditions != nil {
			result := hook.conditions.Match(t.Context(), versioned, nil, nil)
			require.NoError(t, result.Error, "%s\n%s", hook.MatchConditions, r.review())
			if !result.Matches {
				continue
			}
		}
		calls = append(calls, hook)
	}
	return calls
}

func namesOf(calls []registered) string {
	var names []string
	for _, call := range calls {
		names = append(names, call.Name)
	}
	return strings.Join(names, " ")
}
