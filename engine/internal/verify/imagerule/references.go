package imagerule

import (
	"errors"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/verify/imageset"
)

// patternsOf evaluates imageReferences or skipImageReferences.
func patternsOf(s eval.Session, list *template.Tree) (patterns []string, err error) {
	written, err := list.Eval(s.Env())
	for _, item := range written.Items() {
		if item.Kind() != value.String {
			return nil, errors.New("an image reference must be a string")
		}
		patterns = append(patterns, item.Str())
	}
	return patterns, err
}

func matchesAny(meter *budget.Meter, patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return meter.Spend(1+wildcard.Cost(pattern, text)) && wildcard.Match(pattern, text)
	})
}

// namedBy gives the images that imageReferences names, by any of their spellings.
func namedBy(s eval.Session, references *template.Tree, images []imageset.Image) (named []*imageset.Image, err error) {
	patterns, err := patternsOf(s, references)
	if err != nil {
		return nil, err
	}
	for i := range images {
		if slices.ContainsFunc(images[i].Spellings(), func(text string) bool { return matchesAny(s.Meter(), patterns, text) }) {
			named = append(named, &images[i])
		}
	}
	return named, s.Meter().Err()
}
