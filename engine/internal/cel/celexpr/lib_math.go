package celexpr

import (
	"math"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

func mathFunctions() map[string]function {
	return map[string]function{"math.round": {signatures: "fi", result: cel.DoubleType, call: round}}
}

func round(_ *Frame, args []ref.Val) (ref.Val, error) {
	number, places := args[0].(types.Double), args[1].(types.Int)
	scale := math.Pow(10, float64(places))
	return types.Double(math.Round(float64(number)*scale) / scale), nil
}
