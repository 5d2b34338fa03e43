package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestTheHostSaysWhoseSubresourceItIs(t *testing.T) {
	scale := func(resource string) call {
		return call{operation: engine.Update, object: object("autoscaling/v1", "Scale", ""), resource: resource, subresource: "scale"}
	}
	knowing := func(answer string) engine.Options {
		return engine.Options{Host: &answerHost{answers: map[engine.QueryType]string{"kind": answer}}}
	}
	indices, index, failing := scale("example.com/v1/indices"), knowing(`{"kind": "Index", "resource": "indices"}`), engine.Options{Host: new(answerHost)}
	for _, tc := range []struct {
		kind    string
		call    call
		options engine.Options
		want    string
	}{
		{"Index/scale", indices, index, "fail"},
		{"example.com/v1/Ind*x/scale", indices, index, "fail"},
		{"Scale", indices, index, "fail"},
		{"Indice/scale", indices, index, ""},
		{"Index", indices, index, ""},
		{"Index/scale", indices, failing, "error"},
		{"*/scale", indices, failing, "fail"},
		{"Index/status", indices, failing, ""},
		{"apps/v1/Deployment/scale", indices, failing, ""},
		{"Deployment/scale", scale("apps/v1/deployments"), failing, "fail"},
		{"Widget/scale", scale("example.com/v1/widgets"), knowing("null"), "fail"},
		{"Widget/scale", scale("example.com/v1/widgets"), engine.Options{}, "fail"},
	} {
		assert.Equal(t, tc.want, statuses(tc.call.decide(t, forKinds(`"`+tc.kind+`"`, denyAll), tc.options)), tc.kind)
	}
}

// Kyverno's strategic merge knows the built-in kinds alone, and policies count on that.
func TestAStrategicMergeReplacesACustomResourcesList(t *testing.T) {
	widget := func(tag string) string { return object("example.com/v1", "Widget", "spec: {tags: ["+tag+"]}") }
	result := create(t, forKinds("Widget", `mutate: {patchStrategicMerge: {spec: {tags: [added]}}}`), widget("mine"))
	assert.JSONEq(t, string(toJSON(t, widget("added"))), string(result.Object()))
}
