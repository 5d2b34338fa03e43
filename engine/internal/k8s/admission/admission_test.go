package admission

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// review is the creation of a Pod, with some members of its request replaced.
func review(changes string) []byte {
	request := value.MustParse(`{"uid":"1","operation":"CREATE","kind":{"version":"v1","kind":"Pod"},"object":{}}`)
	for _, member := range value.MustParse("{" + changes + "}").Members() {
		request = new(value.Arena).With(request, member.Key, member.Value)
	}
	return []byte(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":` + request.String() + `}`)
}

func parsed(t *testing.T, changes string) *Request {
	r := new(Request)
	require.NoError(t, r.ParseReview(review(changes)))
	return r
}

func TestABadReviewLeavesTheRequestEmpty(t *testing.T) {
	for want, body := range map[string][]byte{
		"not valid JSON":              []byte(`{`),
		"not an AdmissionReview":      []byte(`{"kind":"Pod"}`),
		"apiVersion is not":           []byte(`{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1beta1"}`),
		"has no request":              []byte(`{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1"}`),
		"uid is missing":              review(`"uid":null`),
		"kind.kind is missing":        review(`"kind":{}`),
		"operation is not":            review(`"operation":"create"`),
		"object is missing on UPDATE": review(`"operation":"UPDATE","object":null`),
		"namespace has type number":   review(`"namespace":7`),
		"oldObject has type array":    review(`"oldObject":[]`),
	} {
		r := parsed(t, "")
		assert.ErrorContains(t, r.ParseReview(body), want)
		assert.Empty(t, r.UID, want)
		assert.False(t, r.Object.Exists(), want)
	}
}

func TestADeleteJudgesTheOldObject(t *testing.T) {
	r := parsed(t, `"operation":"DELETE","object":null,"oldObject":{"a":1}`)
	assert.JSONEq(t, `{"a":1}`, r.Subject().String())
	assert.Equal(t, value.Null, parsed(t, "").Value.Get("oldObject").Kind(), "policies count on the key")
}

func TestTheParentOfASubresource(t *testing.T) {
	for _, c := range []struct{ kind, resource, subresource, want string }{
		{"Pod", "pods", "", "Pod"},
		{"Pod", "pods", "ephemeralcontainers", "Pod"},
		{"Mouse", "mice", "status", "Mouse"},
		{"PodExecOptions", "pods", "exec", "pods"},
	} {
		r := parsed(t, `"kind":{"kind":"`+c.kind+`"},"resource":{"resource":"`+c.resource+`"},"subResource":"`+c.subresource+`"`)
		assert.Equal(t, c.want, r.Parent.Kind)
		assert.Equal(t, c.want == c.resource, r.ParentIsPlural, c.kind)
	}
}

func TestNames(t *testing.T) {
	long := strings.Repeat("a", 60)
	for _, c := range []struct{ name, prefix, wantName, wantPrefix string }{
		{"", "web-", "web-", "web-"},
		{"web-x7k2p", "web-", "web-x7k2p", "web-"},
		{"web-chosen", "web-", "web-chosen", ""},
		{"api-x7k2p", "web-", "api-x7k2p", ""},
		{long[:58] + "x7k2p", long, long[:58] + "x7k2p", long},
	} {
		r := parsed(t, `"name":"`+c.name+`","object":{"metadata":{"generateName":"`+c.prefix+`"}}`)
		assert.Equal(t, c.wantName, r.NameOf(r.Object))
		assert.Equal(t, c.wantPrefix, r.GenerateName(), c.name)
	}
}

func TestANamespaceMatchesAsItselfButLivesInNone(t *testing.T) {
	var r Request
	require.NoError(t, r.Build(Attributes{Object: []byte(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop"}}`)}))
	assert.Equal(t, "shop", r.MatchNamespace())
	assert.Empty(t, r.ObjectNamespace())
}

func TestBuildMakesWhatAnAPIServerSends(t *testing.T) {
	var r Request
	require.NoError(t, r.Build(Attributes{
		Operation: "DELETE", OldObject: []byte(`{"apiVersion":"example.com/v1","kind":"Proxy","metadata":{"name":"a","namespace":"b"}}`),
		Username: "u", Groups: []string{"g"}, Extra: map[string][]string{"scope": {"s"}},
	}))
	assert.JSONEq(t, `{"group":"example.com","version":"v1","resource":"proxies"}`, r.Value.Get("resource").String())
	assert.JSONEq(t, `{"username":"u","groups":["g"],"extra":{"scope":["s"]}}`, r.UserInfo.String())
	assert.Equal(t, []string{"a", "b"}, []string{r.Name, r.Namespace})
	assert.True(t, r.ResourceIsGuessed)
	assert.False(t, r.FromAPIServer)

	for want, attributes := range map[string]Attributes{
		"the object is not valid JSON":     {Object: []byte("{")},
		"the old object is not valid JSON": {OldObject: []byte("{")},
		"no object with a kind":            {Object: []byte("{}")},
	} {
		assert.ErrorContains(t, r.Build(attributes), want)
	}
}

func TestAKindMeetsItsPlural(t *testing.T) {
	for kind, plural := range map[string]string{
		"Pod": "pods", "Ingress": "ingresses", "NetworkPolicy": "networkpolicies", "Gateway": "gateways", "Endpoints": "endpoints",
	} {
		assert.Equal(t, plural, Plural(kind))
		assert.True(t, SameStem(plural, kind), kind)
		assert.Equal(t, KeyOfKind(kind), KeyOfKind(plural), kind)
		assert.False(t, SameStem(plural, "Secret"), kind)
	}
}
