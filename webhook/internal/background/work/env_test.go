package work

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/settings"
)

func TestAnEvaluationGetsAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var states []error
		slow := func(_ *engine.Set, ctx context.Context, _ *engine.Request, _ engine.Options, _ *engine.Result) {
			for _, pause := range []time.Duration{59 * time.Second, 2 * time.Second} {
				time.Sleep(pause)
				states = append(states, ctx.Err())
			}
		}
		env := Env{Settings: func() *settings.Settings { return new(settings.Settings) }}
		env.run(t.Context(), nil, slow, nil, engine.Options{}, func(*engine.Result) {})
		assert.Equal(t, []error{nil, context.DeadlineExceeded}, states)
	})
}
