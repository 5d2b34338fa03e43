package celexpr

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"math"
	"strings"
	"time"

	"github.com/google/cel-go/cel"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/jmespath"
)

// byJMESPath is a function that JMESPath has too. The expression sees the list of arguments.
func byJMESPath(signatures string, result *cel.Type, text string) function {
	expression, err := jmespath.Compile(text)
	mustWork(err)
	return function{signatures: signatures, result: result, varies: expression.Reads().Varies, call: func(f *Frame, args []value.Value) (value.Value, error) {
		return expression.Search(&f.session.Env().Machine, value.OfItems(args))
	}}
}

func decoder(text string) function {
	f := byJMESPath("s", cel.DynType, text)
	f.decodes = true
	return f
}

func textFunctions() map[string]function {
	return map[string]function{
		"md5":            byJMESPath("s", cel.StringType, "md5([0])"),
		"sha1":           byJMESPath("s", cel.StringType, "sha1([0])"),
		"sha256":         byJMESPath("s", cel.StringType, "sha256([0])"),
		"hash.md5":       byJMESPath("s", cel.StringType, "md5([0])"),
		"hash.sha1":      byJMESPath("s", cel.StringType, "sha1([0])"),
		"hash.sha256":    byJMESPath("s", cel.StringType, "sha256([0])"),
		"random":         byJMESPath(" s", cel.StringType, "random([0] || '[0-9a-z]{8}')"),
		"json.unmarshal": decoder("parse_json([0])"),
		"json.marshal":   {signatures: "*", result: cel.StringType, call: marshal},
		"yaml.parse":     decoder("parse_yaml([0])"),
		"x509.decode":    byJMESPath("s", cel.DynType, "x509_decode([0])"),
		"time.now":       byJMESPath("", cel.TimestampType, "time_now_utc()"),
		"time.toCron":    byJMESPath("t", cel.StringType, "time_to_cron([0])"),
		"time.truncate":  {signatures: "td", result: cel.TimestampType, call: truncate},
		"math.round":     {signatures: "ni", result: cel.DoubleType, call: round},

		"gzip.decompress":     {signatures: "*", result: cel.StringType, call: decompress},
		"listObjToMap":        {signatures: "**ss", result: cel.DynType, call: listsToMap},
		"parseServiceAccount": {signatures: "s", result: cel.DynType, call: parseServiceAccount},
	}
}

func marshal(f *Frame, args []value.Value) (value.Value, error) {
	arena := f.session.Env().Arena
	return value.OfString(arena.Keep(arena.AppendCanonical(arena.Scratch(), args[0]))), nil
}

func truncate(_ *Frame, args []value.Value) (value.Value, error) {
	moment, momentErr := time.Parse(time.RFC3339, args[0].Str())
	unit, unitErr := time.ParseDuration(args[1].Str())
	return value.OfString(moment.Truncate(unit).Format(time.RFC3339)), errors.Join(momentErr, unitErr)
}

func round(f *Frame, args []value.Value) (value.Value, error) {
	scale := math.Pow(10, args[1].Float())
	return f.session.Env().Arena.Float(math.Round(args[0].Float()*scale) / scale), nil
}

// decompress takes bytes, which arrive in base64.
func decompress(f *Frame, args []value.Value) (value.Value, error) {
	packed, err := base64.StdEncoding.DecodeString(args[0].Str())
	if err != nil {
		return value.Value{}, err
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return value.Value{}, err
	}
	text, err := io.ReadAll(io.LimitReader(reader, maxBuiltBytes+1))
	f.build(len(text))
	return value.OfString(string(text)), errors.Join(err, f.meter.Err())
}

func listsToMap(f *Frame, args []value.Value) (value.Value, error) {
	keys, values := args[0].Items(), args[1].Items()
	if args[0].Kind() != value.Array || args[1].Kind() != value.Array || len(keys) != len(values) {
		return value.Value{}, errors.New("it takes two lists of one length")
	}
	object := f.session.Env().Arena.NewObject()
	for i := range keys {
		key, _ := keys[i].Get(args[2].Str()).Text()
		object.Add(key, values[i].Get(args[3].Str()).OrNull())
	}
	return object.Done(), nil
}

func parseServiceAccount(_ *Frame, args []value.Value) (value.Value, error) {
	var namespace, name string
	if rest, isAccount := strings.CutPrefix(args[0].Str(), "system:serviceaccount:"); isAccount {
		namespace, name, _ = strings.Cut(rest, ":")
	}
	return objectOf("Name", name, "Namespace", namespace, "name", name, "namespace", namespace), nil
}
