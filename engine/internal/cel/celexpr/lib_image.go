package celexpr

import (
	"cmp"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/image"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/verify/imageset"
)

var imageType = types.NewOpaqueType("kyverno.image")

type imageValue struct {
	opaque
	image.Remote
	text string
}

func (v imageValue) Value() any                  { return v.text }
func (v imageValue) Equal(other ref.Val) ref.Val { return types.Bool(other == ref.Val(v)) }

func imageFunctions() map[string]function {
	parse := function{signatures: "s", result: imageType, call: parseImage}
	return map[string]function{
		"image": parse, "parseImageReference": parse,
		"isImage":           {signatures: "s", result: cel.BoolType, call: isImage},
		"registry":          imagePart(func(r image.Remote) string { return r.Registry }),
		"repository":        imagePart(func(r image.Remote) string { return r.Repository }),
		"identifier":        imagePart(func(r image.Remote) string { return cmp.Or(r.Digest, r.Tag) }),
		"tag":               imagePart(func(r image.Remote) string { return r.Tag }),
		"digest":            imagePart(func(r image.Remote) string { return r.Digest }),
		"containsDigest":    {signatures: "I", result: cel.BoolType, isMember: true, call: containsDigest},
		"image.GetMetadata": {signatures: "s", result: cel.DynType, needs: program.NeedsImages, call: decoding(imageMetadata)},
	}
}

func imageMetadata(f *Frame, args []value.Value) (value.Value, error) {
	client := imageset.Client{Session: f.session}
	if f.inputs.Images != nil {
		client.Credentials = f.inputs.Images.Credentials()
	}
	return client.Metadata(args[0].Str())
}

func parseImage(_ *Frame, args []ref.Val) (ref.Val, error) {
	remote, err := image.ParseRemote(textOf(args[0]))
	return imageValue{opaque{imageType}, remote, textOf(args[0])}, err
}

func isImage(_ *Frame, args []ref.Val) (ref.Val, error) {
	_, err := image.ParseRemote(textOf(args[0]))
	return types.Bool(err == nil), nil
}

func imagePart(part func(image.Remote) string) function {
	return function{signatures: "I", result: cel.StringType, isMember: true, call: func(_ *Frame, args []ref.Val) (ref.Val, error) {
		return types.String(part(args[0].(imageValue).Remote)), nil
	}}
}

func containsDigest(_ *Frame, args []ref.Val) (ref.Val, error) {
	return types.Bool(args[0].(imageValue).Digest != ""), nil
}
