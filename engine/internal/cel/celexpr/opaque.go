package celexpr

import (
	"fmt"
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// opaque has the methods that a library's own values share. None converts to another type.
type opaque struct{ celType *types.Type }

func (o opaque) Type() ref.Type { return o.celType }

func (o opaque) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return o.celType
	}
	return types.NewErr("a %s cannot be converted to a %s", o.celType, to.TypeName())
}

func (o opaque) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("a %s cannot be converted to a %s", o.celType, to)
}
