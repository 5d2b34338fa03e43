package engine

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// Host answers what a policy needs to know beyond the request. The engine asks
// only when a rule that matches so far needs the answer.
type Host interface {
	// Lookup answers a query. It returns an error for a type that it does not
	// know, since later releases add types.
	Lookup(ctx context.Context, query Query) (Data, error)
}

// QueryType says what a [Query] asks for, and so which of its fields are set.
type QueryType string

// The types of query.
const (
	// QueryNamespaceLabels asks for the labels of Namespace, as an object.
	QueryNamespaceLabels QueryType = "namespaceLabels"
	// QueryNamespace asks for the whole object of Namespace.
	QueryNamespace QueryType = "namespace"
	// QueryRoles asks for the roles bound to User, for a request in Namespace, as
	// {"roles": ["namespace:name"], "clusterRoles": ["name"]}.
	QueryRoles QueryType = "roles"
	// QueryConfigMap asks for the ConfigMap Namespace/Name. A missing one is an error.
	QueryConfigMap QueryType = "configMap"
	// QueryAPICall asks the API server: Method, the path and query in URL, and Body.
	QueryAPICall QueryType = "apiCall"
	// QueryService asks any server: Method, URL, Headers, CABundle and Body.
	QueryService QueryType = "service"
	// QueryGlobalContext asks for a GlobalContextEntry's data. Name is "entry" or
	// "entry.projection".
	QueryGlobalContext QueryType = "globalContext"
	// QueryResources asks for a list of the objects of Kind, or of their
	// Subresource. APIVersion, Namespace, Name and Selector narrow it unless they
	// are empty. The engine applies the last three again, so a host may ignore them.
	QueryResources QueryType = "resources"
	// QueryAddresses asks for the IP addresses of the host Name, as a list of strings.
	QueryAddresses QueryType = "addresses"
	// QueryKind asks for both names of a kind of APIVersion, given its Kind or its
	// Resource, as {"kind": "Index", "resource": "indices"}. A host that cannot
	// tell answers null, and the engine then goes by the spelling.
	QueryKind QueryType = "kind"
	// QuerySchema asks for the OpenAPI v3 schema of APIVersion and Kind, as a CRD
	// has it, or null if there is none. A $ref in it points into its own member
	// "components", as in an OpenAPI document.
	QuerySchema QueryType = "schema"
	// QueryImages asks for a list with an answer to each of Images, which a host should seek in parallel.
	// PullSecrets are the object's imagePullSecrets, in Namespace.
	QueryImages QueryType = "images"
)

// ErrUnavailable is what a [Host] returns when it has no source at all for a
// context entry, as a command line without a cluster has none. The entry's
// variable is then undefined, and a default in the policy applies. Any other
// error is a failed look-up, and gives the rule an error.
var ErrUnavailable = eval.ErrUnavailable

// ErrNoHost is what every look-up gives without a [Host]. A host that answers only some types of query
// returns it for the others. Unlike with any other error, a default in the policy does not apply.
var ErrNoHost = eval.ErrNoHost

// ErrNotFound is what a [Host] returns, or wraps, when it knows that the object
// that is asked for does not exist. A variable's default then applies, and CEL's resource.Get is null.
var ErrNotFound = eval.ErrNotFound

// Query is a question to the [Host], which may keep it. The engine has already
// confined a namespaced policy's query to that namespace.
type Query struct {
	Type QueryType
	// Policy is the policy that asks. It is zero if the answer is for all of them.
	Policy PolicyID
	// Optional asks for null, and not an error, if the entry of a
	// [QueryGlobalContext] or the kind of a [QueryKind] does not exist.
	Optional bool
	// WithStatus asks for a [QueryService]'s answer whatever its status, in the form that [Data.WithStatus] gives.
	WithStatus bool

	APIVersion  string
	Kind        string
	Resource    string
	Subresource string
	Namespace   string
	Name        string
	// Selector is a label selector in Kubernetes' syntax.
	Selector string

	Method   string
	URL      string
	Headers  map[string][]string
	CABundle string
	// Body is JSON, for a POST.
	Body []byte

	User UserInfo

	Images      []ImageQuery
	PullSecrets []string
}

// Data is an immutable JSON value, parsed once. A host can cache it and hand it
// to any number of evaluations. The zero Data is null.
type Data struct {
	value      value.Value
	size       int
	hasDoubles bool
}

// ParseData parses JSON. The result keeps nothing of text.
func ParseData(text []byte) (Data, error) {
	var arena value.Arena
	v, err := arena.Parse(text)
	return Data{value: value.Detach(v), size: len(text) + arena.Used()}, err
}

// Size is about how many bytes of memory the data keeps.
func (d Data) Size() int { return d.size }

// JSON returns the data as compact JSON.
func (d Data) JSON() []byte { return value.AppendJSON(nil, d.value) }

// WithDoubles returns the data of a GlobalContextEntry with an apiCall as a policy in CEL reads it: every number is a double.
func (d Data) WithDoubles() Data {
	d.hasDoubles = true
	return d
}

// WithStatus returns a service's answer as a policy in CEL reads it: an object gets the
// member statusCode, and anything else becomes {"body": …, "statusCode": …}.
func (d Data) WithStatus(code int) Data {
	var heap *value.Arena
	if d.value.Kind() != value.Object {
		d.value = heap.With(value.EmptyObject, "body", d.value.OrNull())
	}
	d.value = heap.With(d.value, "statusCode", value.MustParse(strconv.Itoa(code)))
	return d
}

// hostAdapter presents the caller's Host to the evaluator. It copies what it
// passes on, because the evaluator's strings point into pooled buffers.
type hostAdapter struct {
	host      Host
	variables func(*Policy, string) Data
	timed     func(*Policy, string, time.Duration)
}

var _ eval.Host = (*hostAdapter)(nil)

func (h *hostAdapter) Lookup(ctx context.Context, q eval.Query) (value.Value, error) {
	if h.host == nil {
		return value.Value{}, eval.ErrNoHost
	}
	query := Query{
		Type: QueryType(q.Type), Optional: q.Optional, WithStatus: q.WithStatus, Resource: strings.Clone(q.Resource),
		APIVersion: strings.Clone(q.APIVersion), Kind: strings.Clone(q.Kind), Subresource: strings.Clone(q.Subresource),
		Namespace: strings.Clone(q.Namespace), Name: strings.Clone(q.Name), Selector: strings.Clone(q.Selector),
		Method: q.Method, URL: strings.Clone(q.URL), CABundle: strings.Clone(q.CABundle),
		User: exportUser(q.UserInfo), Images: exportImageQueries(q.Images),
	}
	if q.Policy != nil {
		query.Policy = PolicyID(q.Policy.ID)
	}
	for _, secret := range q.PullSecrets.Items() {
		query.PullSecrets = append(query.PullSecrets, strings.Clone(secret.Get("name").Str()))
	}
	if q.Body.Exists() {
		query.Body = value.AppendJSON(nil, q.Body)
	}
	for _, header := range q.Headers.Items() {
		if query.Headers == nil {
			query.Headers = map[string][]string{}
		}
		key := strings.Clone(header.Get("key").Str())
		query.Headers[key] = append(query.Headers[key], exportText(header.Get("value")))
	}
	data, err := h.host.Lookup(ctx, query)
	if q.HasDoubles != nil {
		*q.HasDoubles = data.hasDoubles
	}
	return data.value, err
}

// exportText gives a scalar as it is written, and anything else as JSON.
func exportText(v value.Value) string {
	if text, ok := v.Text(); ok {
		return strings.Clone(text)
	}
	return v.String()
}

func (h *hostAdapter) Presets(policy *program.Policy, rule string) value.Value {
	return h.variables(handleOf(policy), rule).value
}

func (h *hostAdapter) Timed(policy *program.Policy, rule string, took time.Duration) {
	h.timed(handleOf(policy), rule, took)
}
