package images

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/k8s/image"
)

// Mock stands in for an image in a registry. It is an item of a Context's images. Signatures and Attestations are Stile's own.
type Mock struct {
	Image         string `json:"image"`
	ResolvedImage string `json:"resolvedImage"`
	Registry      string `json:"registry"`
	Repository    string `json:"repository"`
	Tag           string `json:"tag"`
	Digest        string `json:"digest"`
	ImageIndex    any    `json:"imageIndex"`
	Manifest      any    `json:"manifest"`
	Config        any    `json:"config"`

	Signatures   []MockSignature   `json:"signatures"`
	Attestations []MockAttestation `json:"attestations"`
}

// MockProblem is a mistake in a [Mock].
type MockProblem struct {
	// Pointer is a JSON Pointer into the mock.
	Pointer, Message string
}

// Mocks answer an [engine.QueryImages] without a registry. The zero Mocks has none.
// Once they are all added, it is safe for concurrent use.
type Mocks struct {
	// byTag and byDigest have normalised references as keys. Several tags may lead to one digest.
	byTag    map[string]*Mock
	byDigest map[string][]*Mock
}

// Add adds a mock, unless it has problems.
func (m *Mocks) Add(mock Mock) []MockProblem {
	if mock.Image == "" {
		return []MockProblem{{"", "this mock names no image"}}
	}
	name, err := parseMockName(mock.Image)
	if err != nil {
		return []MockProblem{{"/image", err.Error()}}
	}
	_, resolved, _ := strings.Cut(mock.ResolvedImage, "@")
	mock.Digest = cmp.Or(mock.Digest, name.digest, resolved)
	mock.Image = "" // It is only a spelling, which two equal mocks need not share.
	problems := append(mock.checkDigest(name), mock.checkSigners()...)
	if earlier := m.byTag[name.tagged()]; earlier != nil && !reflect.DeepEqual(*earlier, mock) {
		problems = append(problems, MockProblem{"/image", "an earlier mock says something else of " + name.tagged()})
	}
	if problems != nil {
		return problems
	}
	if m.byTag == nil {
		m.byTag, m.byDigest = map[string]*Mock{}, map[string][]*Mock{}
	}
	if name.tag != "" {
		m.byTag[name.tagged()] = &mock
	}
	if name.digest = mock.Digest; name.digest != "" {
		m.byDigest[name.pinned()] = append(m.byDigest[name.pinned()], &mock)
	}
	return nil
}

// checkDigest lets a mock of metadata alone have any text as its digest, as Kyverno does.
func (m *Mock) checkDigest(name mockName) []MockProblem {
	switch {
	case name.digest != "" && name.digest != m.Digest:
		return []MockProblem{{"/digest", "this digest differs from the one in image"}}
	case len(m.Signatures)+len(m.Attestations) == 0 || m.hasDigest():
		return nil
	case m.Digest == "":
		return []MockProblem{{"/image", "an image with signatures or attestations needs a digest"}}
	}
	return []MockProblem{{"/digest", "a digest is sha256: and 64 lower-case hexadecimal digits"}}
}

func (m *Mock) hasDigest() bool {
	_, err := image.ParseRemote("any@" + m.Digest)
	return err == nil
}

// mockName is a normalised reference. It has no tag if only a digest was written.
type mockName struct{ repository, tag, digest string }

func parseMockName(text string) (mockName, error) {
	remote, err := image.ParseRemote(text)
	name := mockName{remote.Registry + "/" + remote.Repository, remote.Tag, remote.Digest}
	written, _, _ := strings.Cut(text, "@")
	if colon := strings.LastIndexByte(written, ':'); colon > strings.LastIndexByte(written, '/') {
		name.tag = written[colon+1:]
	}
	return name, err
}

func (n mockName) tagged() string { return n.repository + ":" + n.tag }
func (n mockName) pinned() string { return n.repository + "@" + n.digest }

// find goes by the digest alone if there is one, as a registry does. A mock with the same tag comes first.
func (m *Mocks) find(reference string) (mockName, []*Mock) {
	name, err := parseMockName(reference)
	tagged := m.byTag[name.tagged()]
	switch {
	case err != nil, name.digest == "" && tagged == nil:
		return name, nil
	case name.digest == "":
		return name, []*Mock{tagged}
	}
	found := slices.Clone(m.byDigest[name.pinned()])
	if i := slices.Index(found, tagged); i > 0 {
		found[0], found[i] = found[i], found[0]
	}
	return name, found
}

// Lookup answers an [engine.QueryImages]. What no mock answers goes to registry. If that is nil, a question
// for metadata makes the whole query [engine.ErrUnavailable], and any other gets an error that ends in advice.
func (m *Mocks) Lookup(ctx context.Context, query engine.Query, registry engine.Host, advice string) (engine.Data, error) {
	answers := make([]any, len(query.Images))
	rest := query
	rest.Images = nil
	var places []int
	for i, question := range query.Images {
		answer, lack := m.answer(question)
		switch {
		case lack == "":
			answers[i] = answer
		case registry != nil:
			rest.Images, places = append(rest.Images, question), append(places, i)
		case question.Ask == engine.AskMetadata:
			return engine.Data{}, engine.ErrUnavailable
		default:
			answers[i] = mockAnswer{Error: lack + ": " + advice}
		}
	}
	if places != nil && len(places) == len(answers) {
		return registry.Lookup(ctx, query)
	}
	if places != nil {
		items, err := lookUpEach(ctx, registry, rest)
		if err != nil {
			return engine.Data{}, err
		}
		for i, place := range places {
			answers[place] = items[i]
		}
	}
	text, err := json.Marshal(answers)
	if err != nil {
		return engine.Data{}, err
	}
	return engine.ParseData(text)
}

func lookUpEach(ctx context.Context, registry engine.Host, query engine.Query) (items []json.RawMessage, err error) {
	data, err := registry.Lookup(ctx, query)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data.JSON(), &items)
	if err != nil || len(items) != len(query.Images) {
		return nil, errors.New("the host did not give one answer for each image")
	}
	return items, nil
}

// mockAnswer is the answer to an [engine.ImageQuery]. The engine computes the parts of the reference that it leaves out.
type mockAnswer struct {
	ResolvedImage string          `json:"resolvedImage,omitempty"`
	Registry      string          `json:"registry,omitempty"`
	Repository    string          `json:"repository,omitempty"`
	Tag           string          `json:"tag,omitempty"`
	Digest        string          `json:"digest,omitempty"`
	ImageIndex    any             `json:"imageIndex,omitempty"`
	Manifest      any             `json:"manifest,omitempty"`
	Config        any             `json:"config,omitempty"`
	Statements    []mockStatement `json:"statements,omitempty"`
	Failure       string          `json:"failure,omitempty"`
	Error         string          `json:"error,omitempty"`
}

// answer says what the mocks lack, if they cannot answer.
func (m *Mocks) answer(question engine.ImageQuery) (answer mockAnswer, lack string) {
	name, found := m.find(question.Image)
	if len(found) == 0 {
		return answer, fmt.Sprintf("the image %.300s has no mock", question.Image)
	}
	switch mock := found[0]; question.Ask {
	case engine.AskMetadata:
		return mockAnswer{
			ResolvedImage: mock.ResolvedImage, Registry: mock.Registry, Repository: mock.Repository, Tag: mock.Tag, Digest: mock.Digest,
			ImageIndex: mock.ImageIndex, Manifest: mock.Manifest, Config: mock.Config,
		}, ""
	case engine.AskDigest:
		if !mock.hasDigest() {
			return answer, fmt.Sprintf("the mock of %.300s has no valid digest", question.Image)
		}
		return mockAnswer{Digest: mock.Digest}, ""
	case engine.AskSignatures, engine.AskAttestations:
		return verifyMocks(name, found, question), ""
	}
	return mockAnswer{Error: fmt.Sprintf("a mock cannot answer a question for %s", question.Ask)}, ""
}
