package celexpr

import (
	"cmp"
	"errors"

	"github.com/google/cel-go/cel"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/image"
)

// An image is an object with a member for each of its methods.
func imageFunctions() map[string]function {
	parse := function{signatures: "s", result: cel.DynType, call: parseImage}
	table := map[string]function{
		"image": parse, "parseImageReference": parse,
		"isImage": {signatures: "s", result: cel.BoolType, call: func(f *Frame, args []value.Value) (value.Value, error) {
			_, err := parseImage(f, args)
			return value.OfBool(err == nil), nil
		}},
		"image.GetMetadata": {signatures: "s", result: cel.DynType, refused: "imageRegistry"},
	}
	for name, result := range map[string]*cel.Type{
		"registry": cel.StringType, "repository": cel.StringType, "identifier": cel.StringType,
		"tag": cel.StringType, "digest": cel.StringType, "containsDigest": cel.BoolType,
	} {
		table[name] = function{signatures: "*", result: result, isMember: true, call: func(_ *Frame, args []value.Value) (value.Value, error) {
			if !args[0].Get("containsDigest").Exists() {
				return value.Value{}, errors.New("it needs an image, as image() gives")
			}
			return args[0].Get(name), nil
		}}
	}
	return table
}

// parseImage spells Docker Hub as Kyverno's library for registries does.
func parseImage(f *Frame, args []value.Value) (value.Value, error) {
	arena := f.session.Env().Arena
	parsed, err := image.Parse(arena, args[0].Str(), image.Config{})
	if parsed.Registry == "docker.io" || parsed.Registry == "index.docker.io" {
		if parsed.Registry = "index.docker.io"; parsed.Path == parsed.Name {
			parsed.Path = "library/" + parsed.Name
		}
	}
	if parsed.Digest != "" {
		parsed.Tag = ""
	}
	fields := objectOf("registry", parsed.Registry, "repository", parsed.Path, "identifier", cmp.Or(parsed.Digest, parsed.Tag), "tag", parsed.Tag, "digest", parsed.Digest)
	return arena.With(fields, "containsDigest", value.OfBool(parsed.Digest != "")), err
}
