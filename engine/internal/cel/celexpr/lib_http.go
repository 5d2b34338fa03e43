package celexpr

import (
	"errors"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

var httpClientType = types.NewOpaqueType("http.Context")

// httpClient is what http.Client gives.
type httpClient struct {
	opaque
	caBundle string
}

func (c httpClient) Value() any                  { return c }
func (c httpClient) Equal(other ref.Val) ref.Val { return types.Bool(other == ref.Val(c)) }

func httpFunctions() map[string]function {
	get, post := serviceCall("GET"), serviceCall("POST")
	return map[string]function{
		"http.Get":    {signatures: "s sm", result: cel.DynType, needs: program.NeedsService, call: get},
		"http.Post":   {signatures: "s* s*m", result: cel.DynType, needs: program.NeedsService, call: post},
		"http.Client": {signatures: "s", result: httpClientType, call: newClient},
		"Get":         {signatures: "Hs Hsm", result: cel.DynType, isMember: true, needs: program.NeedsService, call: get},
		"Post":        {signatures: "Hs* Hs*m", result: cel.DynType, isMember: true, needs: program.NeedsService, call: post},
		"Client":      {signatures: "Hs", result: httpClientType, isMember: true, call: newClient},
	}
}

func newClient(_ *Frame, args []ref.Val) (ref.Val, error) {
	return httpClient{opaque{httpClientType}, textOf(args[len(args)-1])}, nil
}

// serviceCall gives an answer of any status as a value. Its numbers are doubles, apart from the status.
func serviceCall(method string) body {
	return func(f *Frame, args []ref.Val) (ref.Val, error) {
		query := eval.Query{Type: eval.QueryService, Method: method, WithStatus: true}
		if client, hasClient := args[0].(httpClient); hasClient {
			query.CABundle, args = client.caBundle, args[1:]
		}
		answer, err := jsonBody(func(f *Frame, args []value.Value) (value.Value, error) { return f.callService(query, args) }).with(f, args)
		status, hasStatus := answer.Get("statusCode").Int()
		if !hasStatus {
			return f.decoded(answer), err
		}
		f.build(mapBytes + 4*itemBytes*answer.Len())
		members := make(map[ref.Val]ref.Val, answer.Len())
		for _, member := range answer.Members() {
			members[types.String(member.Key)] = f.decoded(member.Value)
		}
		members[types.String("statusCode")] = types.Int(status)
		return newOrderedMap(members, answer.Members()), f.meter.Err()
	}
}

// callService takes a URL, a body if it is a POST, and any headers.
func (f *Frame) callService(query eval.Query, args []value.Value) (value.Value, error) {
	if f.session.Policy().ID.Namespace != "" {
		return value.Value{}, errNotForTenants
	}
	query.URL, args = args[0].Str(), args[1:]
	if query.Method != "GET" { //nolint:usestdlibvars // The engine does not import net/http.
		query.Body, args = args[0], args[1:]
	}
	var headers []value.Value
	for _, given := range args {
		for _, header := range given.Members() {
			if header.Value.Kind() != value.String {
				return value.Value{}, errors.New("a header's value must be a string")
			}
			headers = append(headers, objectOf("key", header.Key, "value", header.Value.Str()))
		}
	}
	query.Headers = value.OfItems(headers)
	return f.session.Ask(query)
}
