package celpolicy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
	"github.com/stile-policy/stile/engine/internal/verify/imageset"
)

// imageRun is an ImageValidatingPolicy on one request. It is a [celexpr.Images].
type imageRun struct {
	policy *imagePolicy
	// namespace is the policy's.
	namespace string
	s         eval.Session
	f         *celexpr.Frame
	client    imageset.Client
	// excepted are the patterns of the images that exceptions list.
	excepted []value.Value
	// matched are the images that the policy judges, and lists the same by their lists.
	matched []*imageset.Image
	lists   value.Value
	// reference is the image that matchImageReferences is asked about.
	reference value.Value

	attestors map[string]evaluatedAttestor
	payloads  map[payloadKey]value.Value
}

// Run implements [eval.Script].
func (v *imagePolicy) Run(s eval.Session) eval.Outcome {
	r := &imageRun{policy: v, namespace: s.Policy().ID.Namespace, s: s, client: imageset.Client{Session: s, Credentials: v.credentials}}
	r.f = celexpr.FrameOf(s)
	inputs := celexpr.Inputs{Images: r}
	if _, out := v.begin(s, &inputs); out.Status != verdict.None {
		return out
	}
	r.excepted = inputs.Exceptions.Get("allowedImages").Items()
	if s.Phase() == program.Mutate {
		return r.pin()
	}
	if imageset.IsRelease(s) {
		return imageset.Released
	}
	// What cannot be found out about one image must not hide another's failure, so it is reported last.
	found, err := r.findImages()
	if found > imageset.MaxInObject || len(r.matched) > imageset.MaxImages {
		return imageset.TooMany
	}
	missing := r.checkDigests()
	if missing.Status == verdict.Fail {
		return missing
	}
	if err != nil {
		missing = s.Errored("failed to extract images", err)
	}
	out := r.client.Reconsidering(func() eval.Outcome {
		if r.payloads != nil {
			r.payloads = nil
			r.f.Bind(&inputs, v.Variables) // A variable may hold an earlier payload.
		}
		return v.judge(s, r.f)
	})
	s.AmendLater(r.requireVerified)
	if out.Status != verdict.Fail && missing.Status != verdict.None {
		return missing
	}
	return out
}

// pin writes an image out in full, as Kyverno does, unless the policy would then no longer name it.
func (r *imageRun) pin() eval.Outcome {
	found, _ := imageset.InObject(r.s)
	var images []*imageset.Image
	for i := range found {
		image := &found[i]
		if isMatched, _ := r.matches(image); isMatched {
			matchesInFull, _ := r.matchesText(image.Parts.ReferenceWithTag)
			image.KeepsSpelling = !matchesInFull
			images = append(images, image)
		}
	}
	out := eval.Pinned(len(images))
	r.client.Pin(images)
	return out
}

// findImages counts the object's images, and keeps those that the policy judges. It goes on after an error, and gives the first.
func (r *imageRun) findImages() (count int, first error) {
	var found []imageset.Image
	var names []string
	if _, hasPod := r.s.PodView(); hasPod && !r.policy.forPayloads {
		names = slices.Clip(containerLists)
		found, first = imageset.InObject(r.s)
	}
	for i := 0; i < len(r.policy.extractors) && len(found) <= imageset.MaxInObject; i++ {
		x := &r.policy.extractors[i]
		names = append(names, x.Name)
		var err error
		found, err = r.extract(x, found)
		first = cmp.Or(first, err)
	}
	lists := map[string][]value.Value{}
	for i := range found {
		isMatched, err := r.matches(&found[i])
		first = cmp.Or(first, err)
		if isMatched {
			r.matched = append(r.matched, &found[i])
			lists[found[i].List] = append(lists[found[i].List], value.OfString(found[i].Text))
		}
	}
	r.lists = value.EmptyObject
	for _, name := range names {
		r.lists = r.s.Env().Arena.With(r.lists, name, value.OfItems(lists[name]))
	}
	return len(found), first
}

// extract puts an extractor's images in the place of any list of its name. One that a container has keeps its place in the object.
func (r *imageRun) extract(x *celexpr.Variable, found []imageset.Image) ([]imageset.Image, error) {
	list, err := r.f.Value(x.Expression)
	if err != nil {
		return found, &expressionError{x.Expression, err}
	}
	notText := func(item value.Value) bool { return item.Kind() != value.String }
	if list.Kind() != value.Array || slices.ContainsFunc(list.Items(), notText) {
		return found, fmt.Errorf("the images %q are not a list of strings", x.Name)
	}
	items := list.Items()[:min(list.Len(), imageset.MaxInObject+1)]
	if !r.s.Meter().Spend((len(items) + len(found)) * imageset.StepsPerImage) {
		return found, r.s.Meter().Err()
	}
	var images []imageset.Image
	byText := map[string]imageset.Image{}
	for _, image := range found {
		byText[image.Text] = image
		if image.List != x.Name {
			images = append(images, image)
		}
	}
	for _, item := range items {
		image, isKnown := byText[item.Str()]
		if !isKnown {
			image = imageset.Parse(r.s, item.Str())
		}
		image.List = x.Name
		images = append(images, image)
	}
	return images, nil
}

func (r *imageRun) isExcepted(image *imageset.Image) bool {
	isListed := func(text string) bool {
		return slices.ContainsFunc(r.excepted, func(pattern value.Value) bool {
			return r.s.Meter().Spend(1+wildcard.Cost(pattern.Str(), text)) && wildcard.Match(pattern.Str(), text)
		})
	}
	return len(r.excepted) > 0 && (isListed(image.Text) || r.client.ExemptionOf(image, isListed) != imageset.NotExempt)
}

// matches tries the image as it is written, and as it is before and after it is pinned. A glob sees its other spellings too.
func (r *imageRun) matches(image *imageset.Image) (bool, error) {
	if r.isExcepted(image) {
		return false, nil
	}
	isMatched, err := r.matchesText(image.Text)
	if isMatched || err != nil || image.Err != nil {
		return isMatched, err
	}
	// An expression need not fit a text that nobody wrote.
	if unpinned, _, isPinned := strings.Cut(image.Text, "@"); isPinned {
		isMatched, _ = r.matchesText(unpinned)
	} else if r.policy.mutatesDigest {
		isMatched, _ = r.matchesText(image.Parts.Reference)
	}
	return isMatched || image.IsNamed(r.matchesGlob), r.s.Meter().Err()
}

func (r *imageRun) matchesGlob(text string) bool {
	return slices.ContainsFunc(r.policy.globs, func(glob *regexp.Regexp) bool {
		return r.s.Meter().Scan(len(text)*len(glob.String())) && glob.MatchString(text)
	})
}

func (r *imageRun) matchesText(text string) (bool, error) {
	if r.matchesGlob(text) || (r.policy.globs == nil && r.policy.references == nil) {
		return true, nil
	}
	r.reference = value.OfString(text)
	for _, expression := range r.policy.references {
		holds, err := r.f.Bool(expression)
		if holds || err != nil {
			return holds, err
		}
	}
	return false, r.s.Meter().Err()
}

// checkDigests gives a failure for an image that must have a digest, or an error if an outage kept it from being pinned.
func (r *imageRun) checkDigests() (out eval.Outcome) {
	v := r.policy
	for _, image := range r.matched {
		isPinnable := v.mutatesDigest && image.Pointer != "" && image.Err == nil
		wasToBePinned := isPinnable && image.NeedsPin(r.s)
		lacksDigest := wasToBePinned || (v.needsDigest && !isPinnable && image.Parts.Digest == "")
		if !lacksDigest {
			continue
		}
		var err error
		if wasToBePinned || image.Err != nil {
			r.client.Resolve(r.matched)
			_, err = r.client.Digest(image)
		}
		switch {
		case err == nil:
			return eval.Outcome{Status: verdict.Fail, Message: "image " + image.Text + " does not have a digest"}
		case imageset.IsFailure(err):
			return eval.Outcome{Status: verdict.Fail, Message: "failed to verify image " + image.Text + ": " + err.Error()}
		}
		out = r.s.Errored("failed to resolve digest for image "+image.Text, err)
	}
	return out
}

// requireVerified has the last word, since any policy may verify an image. It also keeps an
// error with one image, which a policy may ignore, from hiding that another has failed.
func (r *imageRun) requireVerified(status verdict.Status) (out eval.Outcome) {
	if !r.policy.isRequired && status != verdict.Error {
		return out
	}
	for _, image := range r.matched {
		switch check := imageset.BestCheck(r.s, image.Text, r.namespace); {
		case check == imageset.Failed && status != verdict.Fail:
			return eval.Outcome{Status: verdict.Fail, Message: "image " + image.Text + " failed signature or attestation verification"}
		case check == imageset.NotChecked && status == verdict.Pass:
			return eval.Outcome{Status: verdict.Fail, Message: "image " + image.Text + " is not verified: no policy checks a signature or an attestation of it"}
		case check == imageset.Undecided && status == verdict.Pass:
			out = eval.Outcome{Status: verdict.Error, Message: "image " + image.Text + " could not be verified"}
		}
	}
	return out
}
