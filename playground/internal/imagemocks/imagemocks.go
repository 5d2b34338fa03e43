// Package imagemocks lets the bridge take look-ups of the type "image". Import it for that effect.
package imagemocks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/playground/internal/bridge"
)

func init() {
	bridge.NewImageMocks = func() bridge.ImageMocks { return new(lookups) }
}

type lookups struct{ mocks images.Mocks }

func (l *lookups) Add(item []byte, report func(pointer, message string)) {
	var written struct {
		Type string
		images.Mock
	}
	decoder := json.NewDecoder(bytes.NewReader(item))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err := decoder.Decode(&written)
	if err != nil {
		report("", explain(err))
		return
	}
	for _, problem := range l.mocks.Add(written.Mock) {
		report(problem.Pointer, problem.Message)
	}
}

// explain leaves out the names of Go's types.
func explain(err error) string {
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	if !isMismatch {
		return "this image has an " + strings.TrimPrefix(err.Error(), "json: ")
	}
	field := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
	return fmt.Sprintf("the field %s of this image has a value of the wrong type: %s", field, mismatch.Value)
}

func (l *lookups) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	return l.mocks.Lookup(ctx, query, nil, "describe it under Look-ups, with type: image")
}
