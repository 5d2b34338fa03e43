package imagerule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
	"github.com/stile-policy/stile/engine/internal/verify/imageset"
)

// Matches implements [eval.Script]. It is never asked, since the rule has a match block.
func (script) Matches(eval.Session) (bool, error) { return true, nil }

// Run implements [eval.Script].
func (checks script) Run(s eval.Session) eval.Outcome {
	if s.Subject().Operation == admission.Delete || s.Subject().Operation == admission.Connect {
		return eval.Outcome{}
	}
	images, err := imageset.InObject(s)
	if s.Phase() == program.Mutate {
		return checks.pin(s, images)
	}
	if len(images) > imageset.MaxInObject {
		return imageset.TooMany
	}
	if imageset.IsRelease(s) {
		return imageset.Released
	}
	var worst eval.Outcome
	for i := range checks {
		worst = worse(worst, checks[i].run(s, images, checks))
	}
	// An image that cannot be read may be one of the rule's. It does not hide the failure of another.
	for i := range images {
		err = cmp.Or(err, images[i].Err)
	}
	if err != nil {
		worst = worse(worst, s.Errored("failed to extract images", err))
	}
	return worst
}

func (checks script) pin(s eval.Session, images []imageset.Image) eval.Outcome {
	count := 0
	for i := range checks {
		j, err := checks[i].choose(s, images)
		count += len(j.named)
		if err == nil && j.named != nil && j.pins() {
			j.client.Pin(slices.DeleteFunc(j.named, func(image *imageset.Image) bool { return image.Parts.Digest != "" || j.staysATag(j.exemptionOf(image)) }))
		}
	}
	return eval.Pinned(count)
}

// worse gives the outcome that weighs more, or else the first. A failure outranks an error, which a policy may ignore.
func worse(a, b eval.Outcome) eval.Outcome {
	weight := func(out eval.Outcome) int {
		ranks := [...]int{verdict.Skip: 1, verdict.Pass: 2, verdict.Error: 3, verdict.Fail: 4}
		if ranks[out.Status] > ranks[verdict.Pass] && out.Mode != program.Audit {
			return ranks[out.Status] + len(ranks)
		}
		return ranks[out.Status]
	}
	if weight(b) > weight(a) {
		return b
	}
	return a
}

func (c *check) client(s eval.Session) (imageset.Client, error) {
	client, err := c.credentials.client(s)
	client.SkipsCache = c.skipsCache
	return client, err
}

func (c *check) run(s eval.Session, images []imageset.Image, all script) (out eval.Outcome) {
	j, err := c.choose(s, images)
	if err == nil && j.named != nil {
		err = j.resolveSigners(s)
	}
	switch {
	case err != nil:
		out = s.Errored("failed to substitute variables", err)
	case len(j.named) > imageset.MaxImages:
		out = imageset.TooMany
	default:
		out = j.judgeAll(all)
	}
	if c.mode == program.Audit {
		out.Mode = program.Audit
	}
	return out
}

// judgement is a check on one request, with its variables known.
type judgement struct {
	*check
	client  imageset.Client
	named   []*imageset.Image
	skips   []string
	signers []signer
	proofs  []proof
}

// choose finds the images that the check names.
func (c *check) choose(s eval.Session, images []imageset.Image) (j judgement, err error) {
	j.check = c
	j.named, err = namedBy(s, &c.references, images)
	if err != nil || j.named == nil {
		return j, err
	}
	j.skips, err = patternsOf(s, &c.skipped)
	if err != nil {
		return j, err
	}
	j.client, err = c.client(s)
	return j, err
}

func (j *judgement) judgeAll(all script) (worst eval.Outcome) {
	if j.named == nil {
		return worst
	}
	s := j.client.Session
	var judged []*imageset.Image
	var skipped []string
	exemptions := make([]imageset.Exemption, len(j.named))
	for i, image := range j.named {
		exemptions[i] = j.exemptionOf(image)
		if exemptions[i] != imageset.NotExempt {
			skipped = append(skipped, image.Name())
		} else {
			judged = append(judged, image)
		}
	}
	if j.verifies() {
		j.client.Verify(judged, j.claims())
	}
	for i, image := range j.named {
		s.Env().Trace.Begin(trace.Image, image.Text)
		out := j.judge(image, exemptions[i], all)
		if out.Status == verdict.Error && image.IsUnchanged {
			// It was admitted before, and an outage must not stop every update of what is running.
			out.Status = verdict.Skip
		}
		if out.Status == verdict.Fail {
			s.AddViolation(image.Pointer, value.OfString(image.Text), "a verified image")
		}
		s.Env().Trace.End(out.Status.String(), out.Message)
		worst = worse(worst, out)
	}
	if worst.Status == verdict.Pass && skipped != nil {
		worst.Message += ", skipped images: " + strings.Join(skipped, " ")
	}
	return worst
}

// exemptionOf applies skipImageReferences.
func (j *judgement) exemptionOf(image *imageset.Image) imageset.Exemption {
	return j.client.ExemptionOf(image, matcher(j.client.Session.Meter(), j.skips))
}

// staysATag keeps a digest off a controller's image that is skipped by its tag. Once the tag moved, its Pods would no longer be.
func (j *judgement) staysATag(exemption imageset.Exemption) bool {
	view, _ := j.client.Session.PodView()
	return exemption == imageset.ByTag && view != program.Direct
}

func (j *judgement) judge(image *imageset.Image, exemption imageset.Exemption, all script) eval.Outcome {
	s, isSkipped := j.client.Session, exemption != imageset.NotExempt
	out := eval.Outcome{Status: verdict.Pass, Message: "image verified"}
	switch {
	case isSkipped:
		out = eval.Outcome{Status: verdict.Skip, Message: "image skipped, skipped images: " + image.Name()}
	case j.verifies():
		out = j.client.Reconsidering(func() eval.Outcome { return j.verify(image) })
	case j.isRequired && !all.verifiesImage(s, image):
		out = failed("unverified image " + image.Name())
	}
	if out.Status == verdict.Fail || out.Status == verdict.Error || !j.lacksDigest(image, exemption) {
		return out
	}
	if j.pins() {
		if _, err := j.client.Digest(image); err != nil {
			return outcomeOf(s, "failed to update digest of "+image.Name(), err)
		}
	}
	return failed("missing digest for " + image.Name())
}

// lacksDigest reports whether the image must not be admitted by its tag. If it was to be pinned, the tag may move before it is pulled.
func (j *judgement) lacksDigest(image *imageset.Image, exemption imageset.Exemption) bool {
	if !j.mutatesDigest {
		return j.needsDigest && image.Parts.Digest == ""
	}
	matters := j.needsDigest || (j.verifies() && exemption == imageset.NotExempt)
	return matters && j.pins() && !j.staysATag(exemption) && image.NeedsPin(j.client.Session)
}

// verifiesImage reports whether some check verifies the image, and so gives the rule's result for it.
func (checks script) verifiesImage(s eval.Session, image *imageset.Image) bool {
	return slices.ContainsFunc(checks, func(c check) bool {
		named, err := namedBy(s, &c.references, []imageset.Image{*image})
		return c.verifies() && err == nil && named != nil
	})
}

func failed(message string) eval.Outcome { return eval.Outcome{Status: verdict.Fail, Message: message} }

func outcomeOf(s eval.Session, what string, err error) eval.Outcome {
	if imageset.IsFailure(err) {
		return failed(what + ": " + err.Error())
	}
	return s.Errored(what, err)
}
