package images_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/images"
)

var mockDigest, otherMockDigest = "sha256:" + strings.Repeat("a", 64), "sha256:" + strings.Repeat("b", 64)

func mockPEM(body string) string { return "-----BEGIN X-----\n" + body + "\n-----END X-----\n" }

func parseMock(t *testing.T, text string) (mock images.Mock) {
	text = strings.NewReplacer("DIGEST", mockDigest, "PEM", `"-----BEGIN X----- one -----END X-----"`).Replace(text)
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &mock))
	return mock
}

func mocksOf(t *testing.T, texts ...string) *images.Mocks {
	var mocks images.Mocks
	for _, text := range texts {
		require.Empty(t, mocks.Add(parseMock(t, text)))
	}
	return &mocks
}

func askMocks(t *testing.T, mocks *images.Mocks, registry engine.Host, questions ...engine.ImageQuery) string {
	data, err := mocks.Lookup(t.Context(), engine.Query{Type: engine.QueryImages, Images: questions}, registry, "add one")
	require.NoError(t, err)
	return string(data.JSON())
}

func TestAMockIsFoundByAnySpellingOfItsTagOrDigest(t *testing.T) {
	mocks := mocksOf(t, `{image: "web:1", digest: DIGEST}`, `{image: example.com/db@DIGEST}`, `{image: example.com/bare}`)
	for image, want := range map[string]string{
		"docker.io/web:1":                    mockDigest,
		"index.docker.io/library/web:1":      mockDigest,
		"docker.io/web@" + mockDigest:        mockDigest,
		"docker.io/web:2@" + mockDigest:      mockDigest,
		"example.com/db@" + mockDigest:       mockDigest,
		"docker.io/web:1@" + otherMockDigest: "has no mock: add one",
		"docker.io/web:2":                    "has no mock",
		"example.com/web@" + mockDigest:      "has no mock",
		"example.com/db:latest":              "has no mock",
		"not an image":                       "has no mock",
		"example.com/bare:latest":            "has no valid digest",
	} {
		assert.Contains(t, askMocks(t, mocks, nil, engine.ImageQuery{Ask: engine.AskDigest, Image: image}), want, image)
	}
}

func TestMockedMetadataHasOnlyWhatIsWritten(t *testing.T) {
	mocks := mocksOf(t, `{image: web, registry: mirror.test, config: {os: linux}}`)
	known := engine.ImageQuery{Ask: engine.AskMetadata, Image: "docker.io/web:latest"}
	assert.JSONEq(t, `[{"registry": "mirror.test", "config": {"os": "linux"}}]`, askMocks(t, mocks, nil, known))
	_, err := mocks.Lookup(t.Context(), engine.Query{Images: []engine.ImageQuery{known, {Ask: engine.AskMetadata, Image: "docker.io/db:1"}}}, nil, "")
	assert.ErrorIs(t, err, engine.ErrUnavailable)
}

// echoingRegistry answers each question with its image.
type echoingRegistry struct{}

func (echoingRegistry) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	var names []string
	for _, question := range query.Images {
		names = append(names, question.Image)
	}
	text, _ := json.Marshal(names)
	return engine.ParseData(text)
}

func TestMocksWinOverTheRegistry(t *testing.T) {
	mocks := mocksOf(t, `{image: "web:1", digest: DIGEST}`)
	digestOf := func(image string) engine.ImageQuery { return engine.ImageQuery{Ask: engine.AskDigest, Image: image} }
	assert.JSONEq(t, `["db:1", {"digest": "`+mockDigest+`"}, "db:2"]`, askMocks(t, mocks, echoingRegistry{}, digestOf("db:1"), digestOf("web:1"), digestOf("db:2")))
	assert.JSONEq(t, `["db:1"]`, askMocks(t, mocks, echoingRegistry{}, digestOf("db:1")))
}

func TestAMockedSignerMustBeTheAttestor(t *testing.T) {
	const keyless = "subject: ci@example.com, issuer: https://id.example.com"
	identity := func(subjects, issuers []string) images.Attestor {
		return images.Attestor{IsKeyless: true, Identities: []images.Identity{{Subjects: []string{"^never$"}}, {Subjects: subjects, Issuers: issuers}}}
	}
	for _, c := range []struct {
		signer   string
		attestor images.Attestor
		want     string
	}{
		{"key: PEM", images.Attestor{Key: mockPEM("one")}, "statements"},
		{"key: PEM", images.Attestor{Key: mockPEM("two")}, "failure"},
		{"key: PEM", images.Attestor{IsKeyless: true}, "failure"},
		{"kms: awskms:///a", images.Attestor{Key: mockPEM("one")}, "failure"},
		{"kms: awskms:///a", images.Attestor{KMS: "awskms:///a"}, "statements"},
		{"kms: awskms:///a", images.Attestor{KMS: "awskms:///b"}, "failure"},
		{"secret: shop/key", images.Attestor{KeySecret: images.SecretName{Namespace: "shop", Name: "key"}}, "statements"},
		{"secret: key", images.Attestor{KeySecret: images.SecretName{Namespace: "shop", Name: "key"}}, "failure"},
		{"certificate: PEM", images.Attestor{CertificateChain: mockPEM("two") + mockPEM("one")}, "statements"},
		{"certificate: PEM", images.Attestor{Certificate: mockPEM("two"), CertificateChain: mockPEM("one")}, "failure"},
		{"certificate: PEM", images.Attestor{IsNotary: true, Certificate: mockPEM("one")}, "failure"},
		{"certificate: PEM, notary: true", images.Attestor{IsNotary: true, Certificate: mockPEM("one")}, "statements"},
		{"certificate: PEM, notary: true", images.Attestor{Certificate: mockPEM("one")}, "failure"},
		{"key: PEM, annotations: {a: b, c: d}", images.Attestor{Key: mockPEM("one"), Annotations: map[string]string{"a": "b"}}, "statements"},
		{"key: PEM", images.Attestor{Key: mockPEM("one"), Annotations: map[string]string{"a": ""}}, "failure"},
		{keyless, identity([]string{"^other", "^ci@"}, []string{"^https", "com$"}), "statements"},
		{keyless, identity([]string{"^other"}, nil), "failure"},
		{keyless, identity(nil, []string{"^https", "test$"}), "failure"},
		{keyless, identity([]string{"("}, nil), "error"},
		{keyless, images.Attestor{IsKeyless: true, Extensions: map[string]string{"issuer": "https://id.example.com"}}, "statements"},
		{keyless, images.Attestor{IsKeyless: true, Extensions: map[string]string{"githubWorkflowRef": "main"}}, "failure"},
		{keyless, images.Attestor{}, "failure"},
	} {
		// The signature is found from another tag of the same digest.
		mocks := mocksOf(t, `{image: "web:1", digest: DIGEST}`, `{image: "web:2", digest: DIGEST, signatures: [{`+c.signer+`}]}`)
		attestor, err := json.Marshal(c.attestor)
		require.NoError(t, err)
		got := askMocks(t, mocks, nil, engine.ImageQuery{Ask: engine.AskSignatures, Image: "docker.io/web@" + mockDigest, Attestor: string(attestor)})
		assert.Regexp(t, `^\[\{"`+c.want+`"`, got, "%s for %s", c.signer, attestor)
	}
}

func TestMockedAttestationsAreChosenByTypeAndSigner(t *testing.T) {
	mocks := mocksOf(t, `{image: web@DIGEST, attestations: [
		{kms: a, type: scan, predicate: {name: wanted}}, {kms: b, type: scan, predicate: {name: stranger}}, {kms: a, type: sbom, predicate: {name: stranger}}]}`)
	question := engine.ImageQuery{Ask: engine.AskAttestations, Image: "web@" + mockDigest, Attestor: `{"kms": "a"}`, AttestationType: "scan"}
	got := askMocks(t, mocks, nil, question)
	assert.Contains(t, got, `"predicateType":"scan","predicate":{"name":"wanted"}`)
	assert.NotContains(t, got, "stranger")
	question.Ask = engine.AskSignatures
	assert.Contains(t, askMocks(t, mocks, nil, question), "failure")
}

func TestABadMockNamesItsFault(t *testing.T) {
	signed := func(signer string) string { return "{image: db@DIGEST, signatures: [{" + signer + "}]}" }
	for text, want := range map[string]string{
		`{digest: DIGEST}`:                                "^ this mock names no image",
		`{image: "a b"}`:                                  "^/image .* no valid repository",
		`{image: "web:latest", config: {}}`:               "^/image an earlier mock",
		`{image: db@DIGEST, digest: other}`:               "^/digest .* differs",
		`{image: db, signatures: [{kms: a}]}`:             "^/image .* needs a digest",
		`{image: db, digest: ab, signatures: [{kms: a}]}`: "^/digest a digest is",
		`{image: db@DIGEST, attestations: [{kms: a}]}`:    "^/attestations/0 .* no type",
		signed(""):                           "^/signatures/0 .* exactly one",
		signed("kms: a, secret: b"):          "^/signatures/0 .* exactly one",
		signed("subject: a"):                 "go together",
		signed("kms: a, extensions: {a: b}"): "^/signatures/0/extensions",
		signed("kms: a, notary: true"):       "^/signatures/0/notary",
		signed("key: cosign.pub"):            "^/signatures/0/key",
		signed("certificate: ca.crt"):        "^/signatures/0/certificate",
	} {
		problems := mocksOf(t, `{image: web}`, `{image: docker.io/library/web}`).Add(parseMock(t, text))
		require.Len(t, problems, 1, text)
		assert.Regexp(t, want, problems[0].Pointer+" "+problems[0].Message)
	}
}
