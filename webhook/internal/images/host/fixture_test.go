package host

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	app     = "registry.example.com/app@sha256:1"
	keyOnly = `{"key":"A"}`
)

var verified = protocol.Answer{Statements: []json.RawMessage{[]byte(`{"signed":true}`)}}

// fixture is a host with a verifier and a cluster that a test scripts.
type fixture struct {
	*Host
	t       *testing.T
	answer  protocol.Answerer
	stored  map[string]Secret // by namespace/name
	refusal error

	mu    sync.Mutex
	asked []protocol.Question
	read  []string
}

// inBubble runs a test whose clock moves only when everything waits.
func inBubble(t *testing.T, config Config, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, newFixture(t, config))
		time.Sleep(time.Minute) // Calls outlive their askers.
	})
}

func newFixture(t *testing.T, config Config) *fixture {
	f := &fixture{t: t, stored: map[string]Secret{}, answer: func(context.Context, protocol.Question) protocol.Answer { return verified }}
	config.Secrets, config.Namespace = f.readSecret, "stile"
	f.Host = New(config)
	f.verifier = f
	return f
}

func (f *fixture) need(bool) {}
func (f *fixture) close()    {}

func (f *fixture) ask(ctx context.Context, question protocol.Question) ([]byte, error) {
	f.mu.Lock()
	f.asked = append(f.asked, question)
	f.mu.Unlock()
	return json.Marshal(f.answer(ctx, question))
}

func (f *fixture) readSecret(_ context.Context, name images.SecretName) (Secret, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	path := name.Namespace + "/" + name.Name
	f.read = append(f.read, path)
	secret, isStored := f.stored[path]
	if !isStored && f.refusal == nil {
		return secret, &kube.StatusError{Code: http.StatusNotFound, Message: "not found"}
	}
	return secret, f.refusal
}

func (f *fixture) questions() []protocol.Question {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.asked)
}

func (f *fixture) look(query engine.Query) []protocol.Answer { return look(f.t, f.Host, query) }

// look asks as a review does that has 10 seconds.
func look(t *testing.T, host engine.Host, query engine.Query) (answers []protocol.Answer) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	return lookUntil(ctx, t, host, query)
}

func lookUntil(ctx context.Context, t *testing.T, host engine.Host, query engine.Query) (answers []protocol.Answer) {
	data, err := host.Lookup(ctx, query)
	assert.NoError(t, err)
	assert.NoError(t, json.Unmarshal(data.JSON(), &answers))
	return answers
}

func pod(namespace string, query engine.ImageQuery, pullSecrets ...string) engine.Query {
	return engine.Query{Type: engine.QueryImages, Namespace: namespace, Images: []engine.ImageQuery{query}, PullSecrets: pullSecrets}
}

func signatures(image, attestor string) engine.ImageQuery {
	return engine.ImageQuery{Ask: engine.AskSignatures, Image: image, Attestor: attestor}
}

func always(answer protocol.Answer) protocol.Answerer {
	return func(context.Context, protocol.Question) protocol.Answer { return answer }
}

func after(latency time.Duration) protocol.Answerer {
	return func(context.Context, protocol.Question) protocol.Answer {
		time.Sleep(latency)
		return verified
	}
}

func pullSecret(user string) Secret {
	text := `{"credsStore":"program","auths":{"registry.example.com":{"username":"` + user + `"}}}`
	return Secret{Type: "kubernetes.io/dockerconfigjson", Data: map[string][]byte{".dockerconfigjson": []byte(text)}}
}

func keySecret(key string) Secret { return Secret{Data: map[string][]byte{"cosign.pub": []byte(key)}} }
