package server

import (
	"bytes"
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

// brokenRecorder marks every request, and can record none.
type brokenRecorder struct{}

func (brokenRecorder) Mark(*engine.Request, []byte, engine.Options) []byte { return []byte("[]") }

func (brokenRecorder) Record(_ context.Context, _ *engine.Request, _ []byte, options engine.Options) *Unrecorded {
	return &Unrecorded{Message: "no room", FailsOpen: options.FailurePolicy == engine.FailurePolicyIgnore}
}

func TestARequestThatCannotBeRecordedIsRefusedOrWarned(t *testing.T) {
	const denied, warned = `"allowed":false,"status":{"code":503,"message":"no room"`, `"allowed":true,"uid":"uid-web","warnings":["no room"]`
	for _, c := range []struct {
		path, pod, want string
		failsOpen       bool
	}{
		{path: "/validate/fail", pod: "web", want: denied},
		{path: "/validate/fail", pod: "web", want: warned, failsOpen: true},
		{path: "/validate/ignore", pod: "web", want: warned},
		{path: "/validate/fail", pod: "bad-web", want: "validation error"},
		{path: "/validate/fail/kyverno.io/work/elsewhere", pod: "web", want: `"allowed":true}`},
		{path: "/mark", pod: "web", want: `"allowed":true,"patch":"W10=","patchType":"JSONPatch"`},
	} {
		f := start(t, func(config *Config) {
			config.Recorder, config.FailsOpen = brokenRecorder{}, c.failsOpen
			config.CheckPolicy = func(context.Context, []byte) ([]byte, error) { return nil, nil }
		})
		assert.Contains(t, f.do(http.MethodPost, c.path, bytes.NewReader(podReview("shop", c.pod, 0))).body, c.want, c.path)
	}
}
