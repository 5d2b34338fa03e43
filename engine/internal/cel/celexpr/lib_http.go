package celexpr

import (
	"github.com/google/cel-go/cel"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

func httpFunctions() map[string]function {
	request := func(method, signatures string, isMember bool) function {
		return function{signatures: signatures, result: cel.DynType, isMember: isMember, needs: program.NeedsService,
			call: func(f *Frame, args []value.Value) (value.Value, error) {
				query := eval.Query{Type: eval.QueryService, Method: method}
				if isMember {
					query.CABundle, args = args[0].Get("caBundle").Str(), args[1:]
				}
				return f.callService(query, args)
			}}
	}
	return map[string]function{
		"http.Get": request("GET", "s s*", false), "http.Post": request("POST", "s* s**", false),
		"Get": request("GET", "*s *s*", true), "Post": request("POST", "*s* *s**", true),
		"http.Client": {signatures: "s", result: cel.DynType, call: func(_ *Frame, args []value.Value) (value.Value, error) {
			return objectOf("caBundle", args[0].Str()), nil
		}},
	}
}

// callService takes a URL, a body if it is a POST, and any headers.
func (f *Frame) callService(query eval.Query, args []value.Value) (value.Value, error) {
	if f.session.Policy().ID.Namespace != "" {
		return value.Value{}, errNotForTenants
	}
	if query.URL, args = args[0].Str(), args[1:]; query.Method != "GET" { //nolint:usestdlibvars // The engine does not import net/http.
		query.Body, args = args[0], args[1:]
	}
	var headers []value.Value
	for _, given := range args {
		for _, header := range given.Members() {
			headers = append(headers, objectOf("key", header.Key, "value", header.Value.Str()))
		}
	}
	query.Headers = value.OfItems(headers)
	return f.session.Ask(query)
}
