package verifier

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/memo"
	"github.com/stile-policy/stile/webhook/internal/images/notary"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/testenv/cosignsigner"
	"github.com/stile-policy/stile/webhook/internal/testenv/notarysigner"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

func TestEachKindOfAttestorIsAnsweredFromAPrivateRegistry(t *testing.T) {
	const scanType = "https://example.com/scan"
	server := testregistry.Start(t, testregistry.Options{Username: "user", Password: "hunter2", UsesTokens: true})
	signed, unsigned := server.PushImage("app:signed"), server.PushImage("app:unsigned")
	key, authority := cosignsigner.NewKey(t), notarysigner.New(t)
	direct := cosignsigner.Options{Remote: []remote.Option{server.Direct()}}
	key.Sign(t, signed, direct)
	key.Attest(t, signed, scanType, map[string]int{"critical": 0}, direct)
	authority.Sign(server, signed)
	authority.Attest(server, signed, scanType, `{"critical":0}`)
	vault := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"data":{"latest_version":1,"keys":{"1":{"name":"P-256","public_key":%q}}}}`, key.PublicKey)
	}))
	defer vault.Close()
	t.Setenv("VAULT_ADDR", vault.URL)
	t.Setenv("VAULT_TOKEN", "token")

	v := New(protocol.Settings{})
	for _, attestor := range []*images.Attestor{
		{Key: key.PublicKey, IgnoreTlog: true}, {KMS: "hashivault://release", IgnoreTlog: true}, {IsNotary: true, Certificate: authority.Authority},
	} {
		for ask, want := range map[engine.ImageAsk]string{engine.AskSignatures: signed.DigestStr()[len("sha256:"):], engine.AskAttestations: `"critical":0`} {
			question := protocol.Question{Ask: ask, Image: signed.String(), Attestor: attestor, AttestationType: scanType}
			assert.Contains(t, v.Answer(t.Context(), question).Failure, "access is denied")

			question.DockerConfigs = []json.RawMessage{server.DockerConfig()}
			answer := v.Answer(t.Context(), question)
			require.Len(t, answer.Statements, 1, answer)
			assert.Contains(t, string(answer.Statements[0]), want)

			for _, image := range []string{unsigned.String(), server.Host + "/app:signed"} {
				question.Image = image
				assert.NotEmpty(t, v.Answer(t.Context(), question).Failure)
			}
		}
	}
}

func TestMalformedImagesAreFailuresAndAnOutageIsAnError(t *testing.T) {
	server, v := testregistry.Start(t, testregistry.Options{}), New(protocol.Settings{})
	question := protocol.Question{Ask: engine.AskMetadata, Image: server.Host + "/app:v1"}
	const index = `{"mediaType":"application/vnd.oci.image.index.v1+json",`
	for manifest, want := range map[string]string{
		`null`:                           "neither",
		`{"config":7}`:                   "neither",
		`{"config":{}}`:                  "descriptor is malformed",
		`{"config":{},"manifests":[{}]}`: "neither",
		index + `"config":{}}`:           "neither",
		index + `"manifests":[null]}`:    "has no image",
		index + `"manifests":[{}]}`:      "digest is malformed",
		index + `"manifests":[` + strings.Repeat("{},", maxIndexEntries) + `{}]}`: "more than 1000 entries",
	} {
		server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool { fmt.Fprint(w, manifest); return true })
		assert.Contains(t, v.Answer(t.Context(), question).Failure, want)
	}
	server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusBadGateway); return true })
	assert.Equal(t, protocol.Answer{Error: question.Image + ": it answered HTTP 502"}, v.Answer(t.Context(), question))
}

func TestAPanicIsAFailure(t *testing.T) {
	var broken *Verifier
	answer := broken.Answer(t.Context(), protocol.Question{Ask: engine.AskDigest, Image: "localhost:1/app:v1"})
	assert.Equal(t, protocol.Answer{Failure: memo.ErrPanic.Error()}, answer)
}

func TestStatementsAreBoundedTogether(t *testing.T) {
	half := make(json.RawMessage, notary.MaxStatementBytes/2)
	assert.NoError(t, checkSize([]json.RawMessage{half, half}))
	assert.Error(t, checkSize([]json.RawMessage{half, half, []byte("1")}))
}
