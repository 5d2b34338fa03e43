package celpolicy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/limit/regexcost"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// refuseImagePolicy still gives a stored policy a stand-in.
func refuseImagePolicy(spec cursor.Node, p *program.Policy) {
	root, _ := spec.Parent()
	root.Field("kind").Refuse(p.ID.Kind)
	if p.Stored {
		compileImageStandIn(spec, p)
	}
}

// imageStandIn matches the requests that an ImageValidatingPolicy would judge: those
// with an image that it names. Whatever cannot be compiled or evaluated makes it match more.
type imageStandIn struct {
	base
	extractors []*celexpr.Expression
	globs      []*regexp.Regexp
	// references read the image as "params".
	references []*celexpr.Expression
	// namesAll is set if it names any image, and findsUnknown if an extractor does not compile.
	namesAll, findsUnknown bool
}

// compileImageStandIn reports nothing, since the kind has been refused as a whole.
func compileImageStandIn(at cursor.Node, p *program.Policy) {
	written, report := at.Value, new(cursor.Report)
	defer at.Adopt(report)
	spec := cursor.Detached(written, report)
	matching := written
	for _, key := range []string{"variables", "auditAnnotations", "matchConditions"} {
		matching = (*value.Arena)(nil).With(matching, key, value.Value{})
	}
	v := &imageStandIn{base: compileBase(spec.Holding(matching), p, program.Validate)}
	// compile gives nil for an expression with any problem.
	compile := func(source string, want celexpr.Want) *celexpr.Expression {
		problems := report.Count()
		expression := v.Compile(spec.Holding(value.OfString(source)), want)
		if report.Count() > problems {
			return nil
		}
		return expression
	}
	for _, item := range written.Get("matchConditions").Items() {
		if condition := compile(item.Get("expression").Str(), celexpr.Bool); condition != nil {
			v.conditions = append(v.conditions, condition)
		}
	}
	for _, item := range written.Get("images").Items() {
		v.extractors = append(v.extractors, compile(item.Get("expression").Str(), celexpr.Anything))
	}
	for _, item := range written.Get("matchImageReferences").Items() {
		if glob := item.Get("glob").Str(); glob != "" {
			v.globs = append(v.globs, compileGlob(spec, glob))
		} else {
			v.references = append(v.references, compile("cel.bind(ref, string(params), "+item.Get("expression").Str()+"\n)", celexpr.Bool))
		}
	}
	v.findsUnknown = slices.Contains(v.extractors, nil)
	v.namesAll = len(v.globs)+len(v.references) == 0 || slices.Contains(v.globs, nil) || slices.Contains(v.references, nil)
	p.Action.Mode, p.EmitWarning = compileActions(spec.Field("validationActions"))
	v.install(p, v)
}

var globParts = regexp.MustCompile(`(?s)\\.|\[[^\]]*\]|\*+|.`)

// compileGlob reads *, ?, [a-z], [!a-z] and {a,b}. It gives nil for a malformed glob, or one far longer than an image's name.
func compileGlob(at cursor.Node, glob string) *regexp.Regexp {
	const longest = 1024
	if len(glob) > longest {
		return nil
	}
	braces := 0
	text := globParts.ReplaceAllStringFunc(glob, func(part string) string {
		switch {
		case part[0] == '*':
			return ".*"
		case part == "?":
			return "."
		case part[0] == '[':
			return strings.Replace(part, "[!", "[^", 1)
		case part == "{":
			braces++
			return "(?:"
		case part == "," && braces > 0:
			return "|"
		case part == "}" && braces > 0:
			braces--
			return ")"
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	})
	text = "(?s)^" + text + "$"
	if !at.Keep(regexcost.Bytes(text)) {
		return nil
	}
	compiled, _ := regexp.Compile(text)
	return compiled
}

// Matches implements [eval.Script].
func (v *imageStandIn) Matches(s eval.Session) (bool, error) {
	if matched, err := v.base.Matches(s); !matched || err != nil {
		return matched, err
	}
	f, out := v.begin(s, new(celexpr.Inputs))
	*s.Detail() = verdict.Detail{} // There is no result yet for it to belong to.
	if out.Status == verdict.Skip || out.Status == verdict.Pass {
		return false, nil
	}
	f.Bind(v.inputsOf(s), nil)
	return v.findsUnknown || v.hasNamedImage(s, f), nil
}

// Run implements [eval.Script]. A policy that does not compile never gets this far.
func (v *imageStandIn) Run(s eval.Session) eval.Outcome {
	return eval.Outcome{Status: verdict.Error, Message: s.Policy().Broken}
}

func (v *imageStandIn) hasNamedImage(s eval.Session, f *celexpr.Frame) bool {
	var images []value.Value
	for _, extractor := range v.extractors {
		found, err := f.Value(extractor)
		if err != nil || found.Kind() != value.Array {
			return true
		}
		images = append(images, found.Items()...)
	}
	if slices.ContainsFunc(images, func(image value.Value) bool { return v.names(s, f, image) }) {
		return true
	}
	view := s.Controller().View()
	if view == program.Direct && !s.Request().Kind.Is("", "Pod") {
		return false
	}
	spec := s.Subject().Object.At(view.Path()...).Get("spec")
	for _, list := range [...]string{"containers", "initContainers", "ephemeralContainers"} {
		for _, container := range spec.Get(list).Items() {
			if v.names(s, f, container.Get("image")) {
				return true
			}
		}
	}
	return false
}

func (v *imageStandIn) names(s eval.Session, f *celexpr.Frame, image value.Value) bool {
	if v.namesAll {
		return true
	}
	for _, glob := range v.globs {
		if !s.Meter().Scan(len(image.Str())*len(glob.String())) || glob.MatchString(image.Str()) {
			return true
		}
	}
	f.Bind(&celexpr.Inputs{Params: image}, nil)
	for _, reference := range v.references {
		if holds, err := f.Bool(reference); holds || err != nil {
			return true
		}
	}
	return false
}
