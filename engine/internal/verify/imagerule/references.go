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

func matcher(meter *budget.Meter, patterns []string) func(text string) bool {
	return func(text string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			return meter.Spend(1+wildcard.Cost(pattern, text)) && wildcard.Match(pattern, text)
		})
	}
}

// namedBy gives the images that imageReferences names, by any of their spellings.
func namedBy(s eval.Session, references *template.Tree, images []imageset.Image) (named []*imageset.Image, err error) {
	patterns, err := patternsOf(s, references)
	if err != nil {
		return nil, err
	}
	for i := range images {
		if images[i].IsNamed(matcher(s.Meter(), patterns)) {
			named = append(named, &images[i])
		}
	}
	return named, s.Meter().Err()
}

// MayNameImage implements [eval.ImageScript]. The outline of a policy has "*" and no extractors, so that names any object.
func (checks script) MayNameImage(s eval.Session) bool {
	images, err := imageset.InObject(s)
	isUnreadable := func(image imageset.Image) bool { return image.Err != nil }
	if err != nil || checks == nil || len(images) > imageset.MaxInObject || slices.ContainsFunc(images, isUnreadable) {
		return true
	}
	return slices.ContainsFunc(checks, func(c check) bool {
		written, isConstant := c.references.Constant()
		isOutline := s.Policy().Broken != "" && slices.ContainsFunc(written.Items(), func(pattern value.Value) bool { return pattern.Str() == "*" })
		if !isConstant || len(written.Items()) == 0 || isOutline {
			return true
		}
		named, err := namedBy(s, &c.references, images)
		return named != nil || err != nil
	})
}
