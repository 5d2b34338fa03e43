package celexpr

import (
	"github.com/google/cel-go/cel"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/jmespath"
)

// byJMESPath is the code of a function that JMESPath has too. The expression sees the list of arguments.
func byJMESPath(text string) jsonBody {
	expression, err := jmespath.Compile(text)
	mustWork(err)
	return func(f *Frame, args []value.Value) (value.Value, error) {
		return expression.Search(&f.session.Env().Machine, value.OfItems(args))
	}
}

func hashFunctions() map[string]function {
	table := map[string]function{}
	for _, name := range []string{"md5", "sha1", "sha256"} {
		table[name] = function{signatures: "s", result: cel.StringType, call: onJSON(byJMESPath(name + "([0])"))}
	}
	return alsoAfter("hash", table)
}

func randomFunctions() map[string]function {
	generate := byJMESPath("random(not_null([0], '[0-9a-z]{8}'))")
	return alsoAfter("random", map[string]function{
		"random": {signatures: " s", result: cel.StringType, varies: true, call: onJSON(func(f *Frame, args []value.Value) (value.Value, error) {
			// JMESPath's function refuses an empty pattern.
			if len(args) == 1 && args[0].Str() == "" {
				return args[0], nil
			}
			return generate(f, args)
		})},
	})
}
