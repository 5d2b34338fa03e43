package engine

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/run/reply"
)

// Request is a parsed admission request. The zero Request is ready for
// [Request.ParseReview], and reusing one reuses its memory. Evaluation only
// reads it.
type Request struct {
	_       noCopy
	request admission.Request
}

// ParseReview reads an admission.k8s.io/v1 AdmissionReview. The request points
// into body, which must not change while the request or its result is in use.
// The error says what is wrong with the review, and holds none of the object.
func (r *Request) ParseReview(body []byte) error { return r.request.ParseReview(body) }

// Reset lets go of the review, and of any unusually large memory. Call it
// before a Request goes back to a pool.
func (r *Request) Reset() { r.request.Reset() }

// AppendAllowed appends the AdmissionReview that allows the request unchanged, whatever the policies say.
func (r *Request) AppendAllowed(dst []byte) []byte { return reply.AppendAllowed(dst, r.request.UID) }

// GenerateName returns the metadata.generateName of the request's object, or "".
// While such an object is mutated, it has no name yet.
func (r *Request) GenerateName() string {
	return strings.Clone(r.request.Subject().At("metadata", "generateName").Str())
}

// Attributes describe a request that no API server sent.
type Attributes struct {
	// Operation is Create if empty.
	Operation Operation
	// Object and OldObject are JSON. A Delete has only OldObject, an Update both.
	Object    []byte
	OldObject []byte
	// IsPayload says that Object is any JSON object, for the policies in JSON mode.
	IsPayload bool
	// Subresource, such as "exec" or "scale", goes with the kind that it belongs
	// to, such as v1 Pod or apps/v1 Deployment.
	Subresource      string
	ParentAPIVersion string
	ParentKind       string
	// Resource is the plural of the object's kind, or of ParentKind. If it is
	// empty the engine guesses, which is right for Kubernetes' own kinds.
	Resource string
	// User is who asks. If it is zero, nobody does, as in a background scan: a
	// rule's match then leaves subjects and roles out of account.
	User UserInfo
	// ShowAnonymous gives request.userInfo the name and the group of an anonymous
	// user, if User has no other. Only CEL sees them; a match and a variable go by User.
	ShowAnonymous bool
}

// AnonymousUser is what an API server calls whoever has not logged in.
const AnonymousUser = "system:anonymous"

// NewRequest makes a request from its attributes. The kind, name and namespace
// are the object's. The request keeps nothing of the arguments.
func NewRequest(attributes Attributes) (*Request, error) {
	request := new(Request)
	err := request.request.Build(admission.Attributes{
		Operation:        string(attributes.Operation),
		IsPayload:        attributes.IsPayload,
		Object:           attributes.Object,
		OldObject:        attributes.OldObject,
		Subresource:      attributes.Subresource,
		ParentAPIVersion: attributes.ParentAPIVersion,
		ParentKind:       attributes.ParentKind,
		Resource:         attributes.Resource,
		Username:         attributes.User.Username,
		UID:              attributes.User.UID,
		Groups:           attributes.User.Groups,
		Extra:            attributes.User.Extra,
	})
	if err != nil {
		return nil, err
	}
	user := attributes.User
	isAnonymous := len(user.Groups) == 0 && (user.Username == "" || user.Username == AnonymousUser)
	if attributes.ShowAnonymous && isAnonymous {
		request.showAnonymous()
	}
	return request, nil
}

func (r *Request) showAnonymous() {
	var heap *value.Arena
	user := heap.With(r.request.UserInfo, "username", value.OfString(AnonymousUser))
	user = heap.With(user, "groups", value.OfItems([]value.Value{value.OfString("system:unauthenticated")}))
	r.request.Value = heap.With(r.request.Value, "userInfo", user)
}

// Operation is what a request does to its object.
type Operation string

// The operations.
const (
	Create  Operation = "CREATE"
	Update  Operation = "UPDATE"
	Delete  Operation = "DELETE"
	Connect Operation = "CONNECT"
)

// UserInfo is who made a request.
type UserInfo struct {
	Username string
	UID      string
	Groups   []string
	Extra    map[string][]string
}

// RequestSummary says what a request is about, for a log or a report.
type RequestSummary struct {
	UID         string
	Operation   Operation
	Kind        string
	Subresource string
	Namespace   string
	Name        string
	DryRun      bool
	// Object is as its own metadata names it, and OldVersion is the old object's resourceVersion.
	Object     Origin
	OldVersion string
}

// Summary describes the request in strings that outlive it.
func (r *Request) Summary() RequestSummary {
	request := &r.request
	return RequestSummary{
		UID:         strings.Clone(request.UID),
		Operation:   Operation(request.Operation.String()),
		Kind:        strings.Clone(request.Kind.Kind),
		Subresource: strings.Clone(request.Subresource),
		Namespace:   strings.Clone(request.Namespace),
		Name:        strings.Clone(request.Name),
		DryRun:      request.Value.Get("dryRun").IsTrue(),
		Object:      exportOrigin(request.Subject(), request.Subresource),
		OldVersion:  strings.Clone(request.OldObject.At("metadata", "resourceVersion").Str()),
	}
}

func exportUser(userInfo value.Value) UserInfo {
	user := UserInfo{
		Username: strings.Clone(userInfo.Get("username").Str()),
		UID:      strings.Clone(userInfo.Get("uid").Str()),
		Groups:   exportStrings(userInfo.Get("groups")),
	}
	for _, member := range userInfo.Get("extra").Members() {
		if user.Extra == nil {
			user.Extra = map[string][]string{}
		}
		user.Extra[strings.Clone(member.Key)] = exportStrings(member.Value)
	}
	return user
}

func exportStrings(list value.Value) []string {
	var out []string
	for _, item := range list.Items() {
		out = append(out, strings.Clone(item.Str()))
	}
	return out
}
