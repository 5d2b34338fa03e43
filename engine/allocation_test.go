//go:build !race && !poison

package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestAllowedRequestAllocatesNothing(t *testing.T) {
	set, ctx := engine.NewSet(load(t, everyKindOfRule)...), t.Context()
	for name, c := range map[string]call{
		"Pod":      {object: taggedPod},
		"CronJob":  {object: strings.Replace(cronJob, "image: a", `image: "a:1"`, 1)},
		"update":   {operation: engine.Update, object: taggedPod, oldObject: taggedPod},
		"delete":   {operation: engine.Delete, oldObject: taggedPod},
		"no rules": {object: object("v1", "Service", "")},
	} {
		var (
			body    = c.body(t)
			request engine.Request
			result  engine.Result
			reply   []byte
			err     error
		)
		allocations := testing.AllocsPerRun(50, func() {
			err = request.ParseReview(body)
			set.Apply(ctx, &request, engine.Options{}, &result)
			reply = result.AppendReview(reply[:0])
		})
		require.NoError(t, err)
		require.True(t, result.Allowed(), result.Message())
		assert.Zero(t, allocations, name)
	}
}
