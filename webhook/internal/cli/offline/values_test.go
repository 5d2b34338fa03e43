package offline_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestForeachValuesGiveTheirFirst(t *testing.T) {
	files := memory{"resource": pod, "policies": say("p", pods, "{{v.a}}"), "values": "policies: [{name: p, rules: [{name: r, foreachValues: {v.a: [one, two]}}]}]"}
	assert.Equal(t, []string{"one"}, messages(evaluate(t, files, false)))
}
