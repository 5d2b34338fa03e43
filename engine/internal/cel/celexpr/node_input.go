package celexpr

import "github.com/stile-policy/stile/engine/internal/data/value"

// input reads one of the variables that every expression has.
type input func(f *Frame) datum

func (read input) eval(f *Frame) datum { return read(f) }

var inputs = map[string]input{
	"object":     func(f *Frame) datum { return orNull(f.inputs.Object) },
	"oldObject":  func(f *Frame) datum { return orNull(f.inputs.OldObject) },
	"params":     func(f *Frame) datum { return orNull(f.inputs.Params) },
	"exceptions": func(f *Frame) datum { return orNull(f.inputs.Exceptions) },
	"request":    func(f *Frame) datum { return orNull(f.session.Request().Value) },
	"variables":  func(f *Frame) datum { return datum{other: &f.variables} },
	"http":       func(*Frame) datum { return datum{other: httpClient{opaque: opaque{httpClientType}}} },

	"images":       imagesInput(Images.Lists),
	"attestors":    imagesInput(Images.Attestors),
	"attestations": imagesInput(Images.Attestations),
	"ref":          imagesInput(Images.Reference),

	"namespaceObject":            (*Frame).namespaceObject,
	"authorizer":                 func(f *Frame) datum { return datum{other: f.authorizer(false)} },
	"authorizer.requestResource": func(f *Frame) datum { return datum{other: f.authorizer(true)} },
}

// inputNamed gives nil for an unknown name.
func inputNamed(name string) node {
	if mark, variable := withoutMark(name); mark != "" {
		return markedInput(mark, variable)
	}
	if read, isKnown := inputs[name]; isKnown {
		return read
	}
	return nil
}

func orNull(v value.Value) datum { return datum{json: v.OrNull()} }

func (f *Frame) namespaceObject() datum {
	if f.inputs.Namespace.Exists() {
		return datum{json: f.inputs.Namespace}
	}
	namespace, err := f.session.Namespace()
	if err != nil {
		return ofError(err)
	}
	return orNull(namespace)
}
