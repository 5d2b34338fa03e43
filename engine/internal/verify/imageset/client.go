package imageset

import (
	"errors"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// Client asks the host about images for one rule. Within a request, each question is asked once.
type Client struct {
	Session eval.Session
	// Credentials is the JSON of the policy's, or "".
	Credentials string
	SkipsCache  bool

	hasReadAttestations, wantsRecent bool
}

// Reconsidering runs judge. If that fails an image after reading attestations, which the host may have kept
// from before they were replaced, it runs judge again on recent ones. Only a pass then changes the outcome.
func (c *Client) Reconsidering(judge func() eval.Outcome) eval.Outcome {
	c.hasReadAttestations = false
	out := judge()
	if out.Status != verdict.Fail || !c.hasReadAttestations || c.SkipsCache {
		return out
	}
	detail := c.Session.Detail()
	properties := detail.Properties
	c.wantsRecent, detail.Properties = true, value.Value{}
	c.Session.Env().Trace.Begin(trace.Context, "recent attestations")
	again := judge()
	c.Session.Env().Trace.End(again.Status.String(), "")
	c.wantsRecent = false
	if again.Status == verdict.Pass {
		return again
	}
	detail.Properties = properties
	return out
}

// Claim is what an attestor is to have signed: an image itself, or attestations of Type about it.
type Claim struct {
	// Attestor is JSON.
	Attestor, Type string
}

// Failure is why an image does not pass. Any other error says nothing about the image.
type Failure string

func (f Failure) Error() string { return string(f) }

// IsFailure reports whether err is a [Failure].
func IsFailure(err error) bool {
	_, isFailure := errors.AsType[Failure](err)
	return isFailure
}

// memory is what the rules of one request know.
type memory struct {
	answers map[question]answer
	// digests, by tag, are shared by all policies, so that all judge the same image.
	digests map[string]string
	checks  map[check]Check
}

// question has the policy's namespace, since a tenant's policy may not learn what the cluster's credentials show.
type question struct {
	eval.ImageQuery
	namespace string
}

type answer struct {
	value value.Value
	err   error
}

func memoryOf(s eval.Session) *memory {
	m, exists := (*s.ImageMemory()).(*memory)
	if !exists {
		m = &memory{answers: map[question]answer{}, digests: map[string]string{}}
		*s.ImageMemory() = m
	}
	return m
}

func (c *Client) query(ask, reference string) eval.ImageQuery {
	return eval.ImageQuery{Ask: ask, Image: reference, Credentials: c.Credentials, SkipsCache: c.SkipsCache}
}

// fetch asks, all at once, what has not been asked yet.
func (c *Client) fetch(queries []eval.ImageQuery) {
	const stepsPerQuery = 200
	s, m := c.Session, memoryOf(c.Session)
	namespace := s.Policy().ID.Namespace
	queries = slices.DeleteFunc(queries, func(q eval.ImageQuery) bool {
		_, isKnown := m.answers[question{q, namespace}]
		if !isKnown {
			m.answers[question{q, namespace}] = answer{}
		}
		return isKnown
	})
	if len(queries) == 0 {
		return
	}
	s.Meter().Spend(stepsPerQuery * len(queries))
	list, err := s.Ask(eval.Query{Type: eval.QueryImages, Images: queries, Namespace: s.Request().Namespace, PullSecrets: pullSecretsOf(s)})
	if err == nil && len(list.Items()) != len(queries) {
		err = eval.FailedLookup("the images", errors.New("the host did not answer every question"))
	}
	for i, q := range queries {
		switch key := (question{q, namespace}); {
		case s.Meter().Err() != nil:
			delete(m.answers, key) // This rule is out of budget; the next may still ask.
		case err != nil:
			m.answers[key] = answer{err: err}
		default:
			m.answers[key] = answerOf(q, list.Items()[i])
		}
	}
}

func answerOf(q eval.ImageQuery, item value.Value) answer {
	if text := item.Get("error").Str(); text != "" {
		return answer{err: eval.FailedLookup("its "+q.Ask, errors.New(text))}
	}
	if text := item.Get("failure").Str(); text != "" {
		return answer{err: Failure(text)}
	}
	return answer{value: item}
}

func (c *Client) ask(q eval.ImageQuery) (value.Value, error) {
	answers, key := memoryOf(c.Session).answers, question{q, c.Session.Policy().ID.Namespace}
	if _, isKnown := answers[key]; !isKnown {
		c.fetch([]eval.ImageQuery{q})
	}
	if err := c.Session.Meter().Err(); err != nil {
		return value.Value{}, err
	}
	return answers[key].value, answers[key].err
}

// Resolve finds the digests of the images that have none, in parallel.
func (c *Client) Resolve(images []*Image) {
	var queries []eval.ImageQuery
	for _, image := range images {
		if image.Err == nil && image.Parts.Digest == "" && memoryOf(c.Session).digests[image.byTag()] == "" {
			queries = append(queries, c.query("digest", image.byTag()))
		}
	}
	c.fetch(queries)
}

// Digest gives the image's own digest, or else that of its tag.
func (c *Client) Digest(image *Image) (string, error) {
	switch {
	case image.Err != nil:
		return "", Failure(image.Err.Error())
	case image.Parts.Digest != "":
		return image.Parts.Digest, nil
	}
	return c.DigestOfTag(image)
}

// DigestOfTag gives what the image's tag points to, whatever digest it is written with.
func (c *Client) DigestOfTag(image *Image) (string, error) {
	digests, tag := memoryOf(c.Session).digests, image.byTag()
	if digests[tag] != "" {
		return digests[tag], nil
	}
	found, err := c.ask(c.query("digest", tag))
	digests[tag] = found.Get("digest").Str()
	if err == nil && digests[tag] == "" {
		err = eval.FailedLookup("the image "+tag, errors.New("the answer has no digest"))
	}
	return digests[tag], err
}

func (c *Client) queryFor(image *Image, claim Claim) (eval.ImageQuery, error) {
	digest, err := c.Digest(image)
	q := c.query("signatures", image.repository+"@"+digest)
	q.Attestor, q.AttestationType = claim.Attestor, claim.Type
	if claim.Type != "" {
		q.Ask, q.WantsRecent = "attestations", c.wantsRecent
	}
	return q, err
}

// Verify has the host check each claim about each image, in parallel. [Client.Statements] gives the answers.
func (c *Client) Verify(images []*Image, claims []Claim) {
	c.Resolve(images)
	if !c.Session.Meter().Spend(len(images) * len(claims) * stepsPerClaim) {
		return
	}
	queries := make([]eval.ImageQuery, 0, len(images)*len(claims))
	for _, image := range images {
		for _, claim := range claims {
			if q, err := c.queryFor(image, claim); err == nil {
				queries = append(queries, q)
			}
		}
	}
	c.fetch(queries)
}

// stepsPerClaim is for the memory of a question, and for hashing its attestor.
const stepsPerClaim = 100

// Statements gives what the attestor has signed. Without an error there is at least one.
func (c *Client) Statements(image *Image, claim Claim) ([]value.Value, error) {
	c.Session.Meter().Spend(stepsPerClaim)
	q, err := c.queryFor(image, claim)
	if err != nil {
		return nil, err
	}
	found, err := c.ask(q)
	statements := found.Get("statements").Items()
	c.hasReadAttestations = c.hasReadAttestations || (claim.Type != "" && statements != nil)
	if err == nil && len(statements) == 0 {
		err = Failure("no matching " + q.Ask + " found")
	}
	return statements, err
}
