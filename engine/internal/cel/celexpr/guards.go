package celexpr

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	celfunctions "github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/stile-policy/stile/engine/internal/limit/budget"
	"github.com/stile-policy/stile/engine/internal/limit/regexcost"
)

// resultBytes bound, before the call, the results that can be far larger than their operands.
var resultBytes = map[string]func(args []ref.Val) int{
	"replace": func(args []ref.Val) int {
		return strings.Count(textOf(args[0]), textOf(args[1])) * len(textOf(args[2]))
	},
	"split": func(args []ref.Val) int { return strings.Count(textOf(args[0]), textOf(args[1])) * itemBytes },
	"regex.replace": func(args []ref.Val) int {
		return (len(textOf(args[0])) + 1) * len(textOf(args[2]))
	},
	"join": func(args []ref.Val) int {
		items, _ := shallowSize(args[0])
		return items * len(textOf(args[len(args)-1]))
	},
}

var errTooLarge = types.WrapErr(fmt.Errorf("%w: a function would build more than %d MiB", budget.ErrExceeded, maxBuiltBytes>>20))

// guards answer in a function's place where it would run away, and otherwise give nil.
var guards = map[string]func(args []ref.Val) ref.Val{
	"quantity": refuseHugeQuantity, "isQuantity": refuseHugeQuantity,
	"findAll": refuseEndlessSearch, "regex.extractAll": refuseEndlessSearch, "regex.replace": refuseEndlessSearch,
	"indexOf":     func(args []ref.Val) ref.Val { return searchLongText(args, false) },
	"lastIndexOf": func(args []ref.Val) ref.Val { return searchLongText(args, true) },
}

// refuseHugeQuantity is needed because Kubernetes computes every digit of 1e999999999.
func refuseHugeQuantity(args []ref.Val) ref.Val {
	const maxDigits = 1000
	text := textOf(args[0])
	exponent := 0
	if at := strings.LastIndexAny(text, "eE"); at >= 0 && strings.Trim(text[:at], "+-.0123456789") == "" {
		exponent, _ = strconv.Atoi(text[at+1:]) // What is no number gives 0, and what is too large the limit.
	}
	if exponent > maxDigits || exponent < -maxDigits || len(text)-len(strings.TrimLeft(text, "+-.0123456789")) > maxDigits {
		return errHugeQuantity
	}
	return nil
}

var errHugeQuantity = types.WrapErr(fmt.Errorf("%w: a quantity has too many digits", budget.ErrExceeded))

func matchCounter(pattern string) *regexcost.Counter {
	return regexcost.New(pattern, 1+regexSize(pattern)/4)
}

// refuseEndlessSearch bounds one call whose text or pattern the meter has not seen.
func refuseEndlessSearch(args []ref.Val) ref.Val {
	const short = 2048
	var meter budget.Meter
	if text := textOf(args[0]); len(text) > short {
		matchCounter(textOf(args[1])).AtMost(&meter, text)
	}
	if meter.Err() != nil {
		return types.WrapErr(meter.Err())
	}
	return nil
}

// searchLongText takes linear time, where cel-go takes the product of the two lengths.
func searchLongText(args []ref.Val, backwards bool) ref.Val {
	const short = 64
	text, wanted := textOf(args[0]), textOf(args[1])
	if len(wanted) <= short || text == "" {
		return nil
	}
	from, to := 0, len(text)
	if len(args) > 2 {
		offset, isInt := args[2].(types.Int)
		if !isInt || offset < 0 || int64(offset) >= int64(utf8.RuneCountInString(text)) {
			return nil
		}
		if at := byteOffset(text, int32(offset)); backwards {
			to = min(at+len(wanted), to)
		} else {
			from = at
		}
	}
	search := strings.Index
	if backwards {
		search = strings.LastIndex
	}
	at := search(text[from:to], wanted)
	if at < 0 {
		return types.IntNegOne
	}
	return types.Int(utf8.RuneCountInString(text[:from+at]))
}

func guardOf(name string) func(args []ref.Val) ref.Val {
	estimate, guard := resultBytes[name], guards[name]
	if estimate == nil {
		return guard
	}
	return func(args []ref.Val) ref.Val {
		if estimate(args) > maxBuiltBytes {
			return errTooLarge
		}
		if guard != nil {
			return guard(args)
		}
		return nil
	}
}

func guarded(name string, binding *celfunctions.Overload) *celfunctions.Overload {
	guard := guardOf(name)
	if guard == nil {
		return binding
	}
	own := *binding
	if binding.Unary != nil {
		own.Unary = func(a ref.Val) ref.Val {
			if answer := guard([]ref.Val{a}); answer != nil {
				return answer
			}
			return binding.Unary(a)
		}
	}
	if binding.Binary != nil {
		own.Binary = func(a, b ref.Val) ref.Val {
			if answer := guard([]ref.Val{a, b}); answer != nil {
				return answer
			}
			return binding.Binary(a, b)
		}
	}
	if binding.Function != nil {
		own.Function = func(args ...ref.Val) ref.Val {
			if answer := guard(args); answer != nil {
				return answer
			}
			return binding.Function(args...)
		}
	}
	return &own
}
