package host

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

var withGlobals = Config{PullSecrets: []images.SecretName{{Name: "global"}}, Providers: []string{"google"}}

func TestOnlyNamedSecretsAreRead(t *testing.T) {
	inBubble(t, withGlobals, func(t *testing.T, f *fixture) {
		f.stored["shop/pull"] = pullSecret("shop")
		f.stored["keys/old"] = Secret{Type: "kubernetes.io/dockercfg", Data: map[string][]byte{".dockercfg": []byte(`{"old.test":{}}`)}}
		f.stored["stile/global"] = Secret{Type: "Opaque", Data: pullSecret("of another type").Data}
		query := pod("shop", signatures(app, `{"key":"A","secrets":[{"name":"signatures"}]}`), "pull", "missing", "", "..", "a/b", "a?watch=1")
		query.Images[0].Credentials = `{"secrets":[{"namespace":"keys","name":"old"}],"providers":["amazon"]}`
		assert.Equal(t, verified, f.look(query)[0])
		assert.Equal(t, []string{"stile/signatures", "keys/old", "shop/pull", "shop/missing", "stile/global"}, f.read)
		question := f.questions()[0]
		assert.Equal(t, []string{"amazon", "google"}, question.Providers)
		if assert.Len(t, question.DockerConfigs, 2) {
			assert.JSONEq(t, `{"auths":{"old.test":{}}}`, string(question.DockerConfigs[0]))
			assert.JSONEq(t, `{"auths":{"registry.example.com":{"username":"shop"}}}`, string(question.DockerConfigs[1]))
		}
	})
}

func TestANamespacedPolicyHasOnlyItsOwnSecrets(t *testing.T) {
	inBubble(t, withGlobals, func(t *testing.T, f *fixture) {
		ask := func(attestor, credentials string) protocol.Answer {
			query := pod("bank", signatures(app, attestor), "pull")
			query.Policy.Namespace, query.Images[0].Credentials = "shop", credentials
			return f.look(query)[0]
		}
		for _, attestor := range []string{
			`{"keySecret":{"namespace":"bank","name":"key"}}`, `{"secrets":[{"namespace":"stile","name":"global"}]}`, `{"kms":"awskms:///a"}`, `{"tufRootPath":"/root.json"}`,
		} {
			assert.Contains(t, ask(attestor, "").Error, "cannot use", attestor)
		}
		for _, credentials := range []string{`{"secrets":[{"namespace":"bank","name":"pull"}]}`, `{"providers":["default"]}`} {
			assert.Contains(t, ask(keyOnly, credentials).Error, "cannot use", credentials)
		}
		assert.Equal(t, verified, ask(keyOnly, `{"secrets":[{"name":"own"}]}`))
		assert.Equal(t, []string{"shop/own"}, f.read)
		assert.Empty(t, f.questions()[0].Providers)
	})
}

func TestARefusalNamesTheSecretThatCouldNotBeRead(t *testing.T) {
	forbidden := &kube.StatusError{Code: http.StatusForbidden, Message: `secrets "pull" is forbidden: User "stile" cannot get`}
	ask := func(refusal error, failure string) (answer protocol.Answer) {
		inBubble(t, Config{}, func(_ *testing.T, f *fixture) {
			f.refusal, f.answer = refusal, always(protocol.Answer{Failure: failure})
			answer = f.look(pod("shop", signatures(app, keyOnly), "pull"))[0]
		})
		return answer
	}
	assert.Contains(t, ask(forbidden, "access is denied").Failure, "shop/pull cannot be read: the right to get secrets in shop")
	assert.Equal(t, "unsigned", ask(forbidden, "unsigned").Failure)
	outage := &kube.StatusError{Code: http.StatusServiceUnavailable, Message: "unavailable"}
	assert.Contains(t, ask(outage, "access is denied").Error, "shop/pull cannot be read: unavailable")
	assert.Equal(t, "unsigned", ask(outage, "unsigned").Failure)
}
