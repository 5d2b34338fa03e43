package engine_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

type reads struct{ request, varies bool }

func readsOf(t *testing.T, members, text string) reads {
	t.Helper()
	generate := fmt.Sprintf("generate: {apiVersion: v1, kind: ConfigMap, name: s, namespace: shop, data: {data: {a: %s}}}", strconv.Quote(text))
	// The first rule reads everything, which must not count for the second.
	first := "{name: first, " + matchPods + ", " + fmt.Sprintf(makeSettings, "{{ request.uid }} {{ time_now() }}") + "}"
	policy := clusterPolicy("p", "background: false, rules: ["+first+", {name: r, "+matchPods+", "+members+generate+"}]")
	job := load(t, policy)[0].Background().Jobs[1]
	return reads{job.ReadsRequest, job.Varies}
}

func TestWhatARuleReadsComesFromItsExpressions(t *testing.T) {
	for text, want := range map[string]reads{
		`Math.random() time_now authorizer request.userInfo`:            {},
		`{{ 'random(' }} {{ request.object.time_now }}`:                 {},
		`{{ request.object.spec.userInfo }}`:                            {},
		`{{ request."object".spec }}`:                                   {},
		`{{ @.request.name }}`:                                          {},
		`{{ request.object.spec.* | length(@) }}`:                       {},
		`{{ request.object.spec.{{ request.name }} }}`:                  {},
		`{{ request.object.spec.a[{{ request.name }}] }}`:               {},
		`{{ request.object.a[{{ request.name }}].{{ request.name }} }}`: {},
		`{{ to_upper('{{ request.name }}') }}`:                          {},

		`{{ request."userInfo" }}`:         {request: true},
		`{{ request."oldObject".spec }}`:   {request: true},
		`{{ request.oldObject."spec" }}`:   {request: true},
		`{{ request }}`:                    {request: true},
		`{{ request.* }}`:                  {request: true},
		`{{ request | userInfo }}`:         {request: true},
		`{{ @ }}`:                          {request: true},
		`{{ *.userInfo }}`:                 {request: true},
		`{{ to_string(@) }}`:               {request: true},
		`{{ request.{{ request.name }} }}`: {request: true},
		`{{ request.object.{{ request.name }} || request.uid }}`:    {request: true},
		`{{ request.object.spec.{{ request.userInfo.username }} }}`: {request: true},

		`{{ random ('[a-z]') }}`:                         {varies: true},
		`{{ random('{{ request.name }}') }}`:             {varies: true},
		`{{ map(&time_now_utc(), request.object.a) }}`:   {varies: true},
		`{{ time_since('', request.object.start, '') }}`: {varies: true},

		`{{ {{ request.name }} }}`:                 {true, true},
		`{{ {{ request.name }}() }}`:               {true, true},
		`{{ [{{ request.name }}, request.name] }}`: {true, true},
	} {
		assert.Equal(t, want, readsOf(t, "", text), text)
	}
}

func TestAFilterReadsItsOwnValue(t *testing.T) {
	for filter, want := range map[string]reads{
		`@`:                             {},
		`request.userInfo`:              {},
		`request.{{ request.name }}`:    {},
		`a.{{ request.userInfo.uid }}`:  {request: true},
		`join('', [@, random('[a]')])`:  {varies: true},
		`{{ request.object.spec.any }}`: {varies: true},
	} {
		context := fmt.Sprintf("context: [{name: x, variable: {value: a, jmesPath: %q}}], ", filter)
		assert.Equal(t, want, readsOf(t, context, "{{ x }}"), filter)
	}
}

func TestOnlyTheVariableRequestHasQuotedSpellings(t *testing.T) {
	policy := podRule(`validate: {deny: {}, message: "{{ 'request.\"object\"' }} {{ request.object.spec.request.\"object\" }} {{ request.\"object\".kind }}"}`)
	assert.Equal(t, `request."object" inner Pod`, create(t, policy, pod("request: {object: inner}")).Rules()[0].Message)
}
