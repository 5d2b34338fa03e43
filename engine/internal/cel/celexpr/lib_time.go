package celexpr

import (
	"fmt"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// A timestamp keeps its offset and its fraction of a second through each of these.
func timeFunctions() map[string]function {
	return map[string]function{
		"time.now":      {result: cel.TimestampType, varies: true, call: now},
		"time.truncate": {signatures: "td", result: cel.TimestampType, call: truncate},
		"time.toCron":   {signatures: "t", result: cel.StringType, call: toCron},
	}
}

func now(*Frame, []ref.Val) (ref.Val, error) {
	return types.Timestamp{Time: time.Now().UTC()}, nil
}

func truncate(_ *Frame, args []ref.Val) (ref.Val, error) {
	moment, unit := args[0].(types.Timestamp), args[1].(types.Duration)
	return types.Timestamp{Time: moment.Truncate(unit.Duration)}, nil
}

func toCron(_ *Frame, args []ref.Val) (ref.Val, error) {
	moment := args[0].(types.Timestamp)
	return types.String(fmt.Sprintf("%d %d %d %d %d", moment.Minute(), moment.Hour(), moment.Day(), moment.Month(), moment.Weekday())), nil
}
