package celexpr

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

func encodingFunctions() map[string]function {
	return map[string]function{
		"json.unmarshal":  {signatures: "s", result: cel.DynType, call: decoding(byJMESPath("parse_json([0])"))},
		"json.marshal":    {signatures: "*", result: cel.StringType, call: marshal},
		"yaml.parse":      {signatures: "s", result: cel.DynType, call: decoding(byJMESPath("parse_yaml([0])"))},
		"x509.decode":     {signatures: "s", result: cel.DynType, call: decoding(byJMESPath("x509_decode([0])"))},
		"gzip.compress":   {signatures: "s", result: cel.BytesType, call: compress},
		"gzip.decompress": {signatures: "b", result: cel.StringType, call: decompress},
	}
}

func marshal(f *Frame, args []ref.Val) (ref.Val, error) {
	switch v := args[0].(type) {
	case *types.Optional:
		if v.HasValue() {
			return marshal(f, []ref.Val{v.GetValue()})
		}
	case traits.Mapper, traits.Lister, types.String, types.Null:
		data, err := f.unwrap(v, 0)
		arena := f.session.Env().Arena
		return types.String(arena.Keep(arena.AppendCanonical(arena.Scratch(), data.OrNull()))), err
	}
	// Any other value is written as Go has it, so a duration is its nanoseconds.
	text, err := json.Marshal(args[0].Value())
	f.build(len(text))
	return types.String(text), errors.Join(err, f.meter.Err())
}

func compress(f *Frame, args []ref.Val) (ref.Val, error) {
	// A compressor has large tables to set up, and is slow beside a comparison.
	const tableBytes, stepsPerByte = 1 << 20, 4
	text := textOf(args[0])
	f.build(tableBytes + len(text))
	if !f.meter.Spend(len(text) * stepsPerByte) {
		return nil, f.meter.Err()
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, writeErr := io.WriteString(writer, text)
	closeErr := writer.Close()
	return types.Bytes(packed.Bytes()), errors.Join(writeErr, closeErr)
}

func decompress(f *Frame, args []ref.Val) (ref.Val, error) {
	reader, err := gzip.NewReader(bytes.NewReader(args[0].(types.Bytes)))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(reader, maxBuiltBytes+1))
	f.build(len(text))
	return types.String(text), errors.Join(err, f.meter.Err())
}
