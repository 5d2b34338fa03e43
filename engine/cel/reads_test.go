package cel_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestWhatAPolicyReadsComesFromItsExpressions(t *testing.T) {
	type reads struct{ request, varies bool }
	const template = `generate: [{template: {value: "{apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {a: authorizer request.userInfo Math.random(}}"}}]`
	for expression, want := range map[string]reads{
		`"authorizer oldObject request.userInfo Math.random( time.now"`: {},
		`object.spec.userInfo`: {},
		`[request.name, request.?namespace, request["operation"], request[?"kind"], has(request.object)]`: {},

		`request.userInfo`:      {request: true},
		`request["userInfo"]`:   {request: true},
		`request["uid"]`:        {request: true},
		`request.?options`:      {request: true},
		`.request.uid`:          {request: true},
		`request[object.kind]`:  {request: true},
		`object[request]`:       {request: true},
		`request`:               {request: true},
		`json.marshal(request)`: {request: true},
		`request.map(k, k)`:     {request: true},
		`oldObject.spec`:        {request: true},

		`authorizer.path("/").check("get").allowed()`:       {request: true},
		`authorizer.requestResource.check("get").allowed()`: {request: true},

		`random ()`:    {varies: true},
		`time . now()`: {varies: true},
	} {
		text := policy("GeneratingPolicy", onPods+`variables: [{name: v, expression: `+strconv.Quote(expression)+`}], `+template)
		policies, diagnostics := engine.Load("policy.yaml", []byte(text))
		require.NoError(t, diagnostics.Err(), expression)
		job := policies[0].Background().Jobs[0]
		assert.Equal(t, want, reads{job.ReadsRequest, job.Varies}, expression)
	}
}
