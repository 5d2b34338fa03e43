package celexpr

import (
	"regexp"

	celfunctions "github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// constantPattern compiles, once, the regular expression of matches, find or findAll. It is nil for any other call.
func (p *planner) constantPattern(name string, operands []node) *regexp.Regexp {
	if name != "matches" && name != "find" && name != "findAll" {
		return nil
	}
	constant, isConstant := operands[1].(*literal)
	if !isConstant || !constant.is(value.String) {
		return nil
	}
	pattern, err := regexp.Compile(constant.json.Str())
	if err != nil {
		p.fail(err)
	}
	return pattern
}

// search is the shortcut for a constant pattern.
func search(name string, pattern *regexp.Regexp) binaryShortcut {
	return func(_ *Frame, text, _ value.Value) datum {
		switch {
		case text.Kind() != value.String:
			return datum{}
		case name == "matches":
			return ofBool(pattern.MatchString(text.Str()))
		case name == "find":
			return ofString(pattern.FindString(text.Str()))
		}
		return datum{json: listOf(pattern.FindAllString(text.Str(), -1))}
	}
}

// limitedSearch is findAll with a constant pattern, and a limit on the matches.
func limitedSearch(pattern *regexp.Regexp, library *celfunctions.Overload) *celfunctions.Overload {
	return &celfunctions.Overload{Function: func(args ...ref.Val) ref.Val {
		text, isText := args[0].(types.String)
		limit, isInt := args[2].(types.Int)
		if !isText || !isInt {
			return library.Function(args...)
		}
		return types.NewStringList(adapter, pattern.FindAllString(string(text), int(limit)))
	}}
}
