package imageset

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// goField is a field of a Go struct, with its key in JSON. With fields it is a struct or, if zero is a list, a list of them.
type goField struct {
	name, key string
	zero      value.Value
	fields    []goField
}

func texts(names ...string) (fields []goField) {
	for _, name := range names {
		fields = append(fields, goField{name: name, key: strings.ToLower(name[:1]) + name[1:], zero: value.OfString("")})
	}
	return fields
}

// alike gives fields that have the same names in JSON.
func alike(zero value.Value, names ...string) (fields []goField) {
	for _, name := range names {
		fields = append(fields, goField{name: name, key: name, zero: zero})
	}
	return fields
}

var (
	noText, noList, noMap = value.OfString(""), value.EmptyArray, value.EmptyObject
	noNumber, _           = value.SmallInt(0)

	// hashFields split a digest, which is one text in JSON.
	hashFields       = texts("Algorithm", "Hex")
	referenceFields  = texts("Image", "ResolvedImage", "Registry", "Repository", "Identifier", "Tag", "Digest")
	descriptorFields = append(texts("MediaType", "ArtifactType"), []goField{
		{"Size", "size", noNumber, nil}, {"Digest", "digest", noMap, hashFields}, {"URLs", "urls", noList, nil}, {"Annotations", "annotations", noMap, nil},
	}...)
	manifestFields = append(texts("MediaType", "ArtifactType"), []goField{
		{"SchemaVersion", "schemaVersion", noNumber, nil}, {"Annotations", "annotations", noMap, nil},
		{"Config", "config", noMap, descriptorFields}, {"Layers", "layers", noList, descriptorFields},
	}...)
	runFields = slices.Concat(
		alike(noText, "User", "WorkingDir", "StopSignal", "Hostname", "Domainname", "Image"),
		alike(noList, "Cmd", "Entrypoint", "Env", "OnBuild", "Shell"), alike(noMap, "Labels", "ExposedPorts", "Volumes"),
	)
	historyFields = append(texts("Author", "Comment"), []goField{{"CreatedBy", "created_by", noText, nil}, {"EmptyLayer", "empty_layer", value.OfBool(false), nil}}...)
	configFields  = append(texts("Architecture", "Author", "Container", "Variant"), []goField{
		{"OS", "os", noText, nil}, {"OSVersion", "os.version", noText, nil}, {"DockerVersion", "docker_version", noText, nil},
		{"Config", "config", noMap, runFields}, {"History", "history", noList, historyFields},
		{"RootFS", "rootfs", noMap, append(texts("Type"), goField{"DiffIDs", "diff_ids", noList, hashFields})},
	}...)
	contentFields = []goField{
		{"ImageIndex", "imageIndex", value.Value{}.OrNull(), nil}, {"Manifest", "manifest", noMap, manifestFields}, {"ConfigData", "config", noMap, configFields},
	}
)

// WithGoFields adds the names that Kyverno's getImageData has, which hands CEL a Go struct: ConfigData.OS for config.os.
func WithGoFields(meter *budget.Meter, metadata value.Value) (value.Value, error) {
	reference := goMembers(meter, metadata, referenceFields)
	descriptor := slices.Concat(reference, goMembers(meter, metadata, contentFields), []value.Member{{Key: "ImageReference", Value: value.OfMembers(reference)}})
	return value.OfMembers(slices.Concat(metadata.Members(), descriptor, []value.Member{{Key: "ImageDescriptor", Value: value.OfMembers(descriptor)}})), meter.Err()
}

func goMembers(meter *budget.Meter, object value.Value, fields []goField) []value.Member {
	const bytesPerMember = 64
	if !meter.Spend(len(fields)*(1+object.Len())) || !meter.Reserve(len(fields)*bytesPerMember) {
		return nil
	}
	if algorithm, hex, isHash := strings.Cut(object.Str(), ":"); isHash {
		object = value.OfMembers([]value.Member{{Key: "algorithm", Value: value.OfString(algorithm)}, {Key: "hex", Value: value.OfString(hex)}})
	}
	members := make([]value.Member, len(fields))
	for i, field := range fields {
		members[i] = value.Member{Key: field.name, Value: field.convert(meter, object.Get(field.key))}
	}
	return members
}

func (f goField) convert(meter *budget.Meter, v value.Value) value.Value {
	switch {
	case f.fields == nil && v.IsNil():
		return f.zero
	case f.fields == nil:
		return v
	case f.zero.Kind() == value.Object:
		return value.OfMembers(goMembers(meter, v, f.fields))
	}
	items := []value.Value{}
	for _, item := range v.Items() {
		if meter.Err() == nil {
			items = append(items, value.OfMembers(goMembers(meter, item, f.fields)))
		}
	}
	return value.OfItems(items)
}
