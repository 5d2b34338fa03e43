package celexpr

import (
	"errors"
	"sync"

	"github.com/google/cel-go/cel"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/verify/imageset"
)

// Images is an ImageValidatingPolicy that is judging a request.
type Images interface {
	// Lists, Attestors, Attestations and Reference are the variables images, attestors, attestations and ref.
	Lists() value.Value
	Attestors() value.Value
	Attestations() value.Value
	Reference() value.Value
	// Credentials are the policy's, as JSON.
	Credentials() string
	// CountSigners gives how many of the attestors have signed an image or, if it is named, an attestation about it.
	CountSigners(image, attestation string, attestors []value.Value) (int, error)
	// Payload gives an attestation that has been verified.
	Payload(image, attestation string) (value.Value, error)
}

var imageEnvironment = sync.OnceValue(func() *cel.Env {
	env, err := environment().cel.Extend(
		cel.Variable("images", cel.MapType(cel.StringType, cel.ListType(cel.StringType))),
		cel.Variable("attestors", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("attestations", cel.MapType(cel.StringType, cel.StringType)),
	)
	mustWork(err)
	return env
})

var referenceEnvironment = sync.OnceValue(func() *cel.Env {
	env, err := environment().cel.Extend(cel.Variable("ref", cel.StringType))
	mustWork(err)
	return env
})

func imagesInput(read func(Images) value.Value) input {
	return func(f *Frame) datum { return orNull(read(f.inputs.Images)) }
}

func verifyFunctions() map[string]function {
	return map[string]function{
		"verifyImageSignatures":       {signatures: "sl", result: cel.IntType, isForImages: true, call: onJSON(countSigners)},
		"verifyAttestationSignatures": {signatures: "ssl", result: cel.IntType, isForImages: true, call: onJSON(countSigners)},
		"extractPayload":              {signatures: "ss", result: cel.DynType, isForImages: true, call: decoding(extractPayload)},
		"getImageData":                {signatures: "s", result: cel.DynType, isForImages: true, call: onJSON(imageData)},
	}
}

func countSigners(f *Frame, args []value.Value) (value.Value, error) {
	attestation, attestors := args[1], args[len(args)-1]
	if attestation.Kind() == value.String && attestation.Str() == "" {
		return value.Value{}, errors.New("the attestation's name is empty")
	}
	count, err := f.inputs.Images.CountSigners(args[0].Str(), attestation.Str(), attestors.Items())
	return f.session.Env().Arena.Int(int64(count)), err
}

func extractPayload(f *Frame, args []value.Value) (value.Value, error) {
	return f.inputs.Images.Payload(args[0].Str(), args[1].Str())
}

func imageData(f *Frame, args []value.Value) (value.Value, error) {
	metadata, err := imageMetadata(f, args)
	if err != nil {
		return metadata, err
	}
	return imageset.WithGoFields(f.session.Meter(), metadata)
}
