package celexpr

import (
	"errors"
	"fmt"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

func transformFunctions() map[string]function {
	return alsoAfter("transform", map[string]function{"listObjToMap": {signatures: "llss", result: cel.DynType, call: listsToMap}})
}

// listsToMap pairs a field of each object in one list with a field of the object beside it in another.
func listsToMap(f *Frame, args []ref.Val) (ref.Val, error) {
	keyItems, valueItems := args[0].(traits.Lister), args[1].(traits.Lister)
	if keyItems.Size() != valueItems.Size() {
		return nil, errors.New("it takes two lists of one length")
	}
	length, _ := shallowSize(keyItems)
	f.build(mapBytes + 4*itemBytes*length)
	members, order := map[ref.Val]ref.Val{}, []value.Member(nil)
	for i := 0; i < length && f.meter.Err() == nil; i++ {
		keyItem, isKeyMap := keyItems.Get(types.Int(i)).(traits.Mapper)
		valueItem, isValueMap := valueItems.Get(types.Int(i)).(traits.Mapper)
		if !isKeyMap || !isValueMap {
			return nil, fmt.Errorf("item %d of a list is not a map", i)
		}
		key, isString := keyItem.Get(args[2]).(types.String)
		if !isString {
			return nil, fmt.Errorf("item %d of the first list has no string under %q", i, args[2])
		}
		if members[key] == nil {
			order = append(order, value.Member{Key: string(key)})
		}
		members[key] = types.NullValue
		if member, isThere := valueItem.Find(args[3]); isThere {
			members[key] = member
		}
	}
	return newOrderedMap(members, order), f.meter.Err()
}
