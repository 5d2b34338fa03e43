package match

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

func node(t *testing.T, text string) cursor.Node {
	v, err := source.ParseValue(text)
	require.NoError(t, err, text)
	return cursor.Detached(v, new(cursor.Report))
}

func compile(t *testing.T, text string) *Block {
	n := node(t, text)
	block := Compile(n)
	require.Zero(t, n.Report().Count(), text)
	return block
}

// cluster answers look-ups, or fails them.
type cluster struct{ err error }

func (c cluster) NamespaceLabels() (value.Value, error) {
	return value.MustParse(`{"env":"prod"}`), c.err
}

func (c cluster) Roles() (value.Value, error) {
	return value.MustParse(`{"roles":["shop:editor"],"clusterRoles":["view"]}`), c.err
}

// webPod is the creation of a Pod by a service account.
func webPod(t *testing.T) *Subject {
	request := new(admission.Request)
	require.NoError(t, request.Build(admission.Attributes{
		Object: []byte(`{"apiVersion":"v1","kind":"Pod",
			"metadata":{"name":"web-1","namespace":"shop","labels":{"app":"web"},"annotations":{"team/owner":"sales"}}}`),
		Username: "system:serviceaccount:ci:deployer", Groups: []string{"robots"},
	}))
	return &Subject{
		Request: request, Object: request.Object, Operation: request.Operation, UserInfo: request.UserInfo,
		Lookups: cluster{}, Meter: new(budget.Meter),
	}
}

func TestAMissNamesItsCause(t *testing.T) {
	for text, want := range map[string]Miss{
		`{}`:          "match",
		`{any: [{}]}`: "resources",
		`{resources: {kinds: [v1/Pod], names: ['web-?'], namespaces: ['sh*'], operations: [CREATE]}}`: Hit,
		`{resources: {kinds: [apps/v1/Pod]}}`:                                 "kinds",
		`{resources: {kinds: [Pod/exec]}}`:                                    "kinds",
		`{resources: {operations: [UPDATE, DELETE]}}`:                         "operations",
		`{resources: {namespaces: [bank]}}`:                                   "namespaces",
		`{resources: {name: web}}`:                                            "name",
		`{resources: {names: [api, db]}}`:                                     "names",
		`{resources: {annotations: {'team/*': 's*'}}}`:                        Hit,
		`{resources: {annotations: {team/owner: legal}}}`:                     "annotations",
		`{resources: {selector: {matchLabels: {app: db}}}}`:                   "selector",
		`{resources: {namespaceSelector: {matchLabels: {env: prod}}}}`:        Hit,
		`{resources: {namespaceSelector: {matchLabels: {env: test}}}}`:        "namespaceSelector",
		`{subjects: [{kind: ServiceAccount, namespace: ci, name: deployer}]}`: Hit,
		`{subjects: [{kind: Group, name: 'rob*'}]}`:                           Hit,
		`{subjects: [{kind: User, name: robots}]}`:                            "subjects",
		`{roles: ['shop:editor'], clusterRoles: [view]}`:                      Hit,
		`{roles: [view]}`:         "roles",
		`{clusterRoles: [admin]}`: "clusterRoles",
		`{any: [{resources: {kinds: [Job]}}, {resources: {kinds: [Pod]}}]}`:                  Hit,
		`{all: [{resources: {kinds: [Pod]}}, {resources: {names: [db]}}]}`:                   "names",
		`{any: [{resources: {kinds: [Job]}}, {resources: {name: db}}, {roles: [nobodies]}]}`: "name",
	} {
		miss, err := compile(t, text).Matches(webPod(t))
		assert.NoError(t, err, text)
		assert.Equal(t, want, miss, text)
	}
}

func TestAFailedLookUpIsAnErrorOnlyIfItMatters(t *testing.T) {
	const inProd = `{resources: {namespaceSelector: {matchLabels: {env: prod}}}}`
	outage := errors.New("no answer")
	for text, want := range map[string]error{
		inProd:                   outage,
		`{clusterRoles: [view]}`: outage,
		`{any: [` + inProd + `, {resources: {kinds: [Job]}}]}`: outage,
		`{all: [` + inProd + `, {resources: {kinds: [Pod]}}]}`: outage,
		`{any: [` + inProd + `, {resources: {kinds: [Pod]}}]}`: nil,
		`{all: [` + inProd + `, {resources: {kinds: [Job]}}]}`: nil,
	} {
		subject := webPod(t)
		subject.Lookups = cluster{outage}
		excluded, err := compile(t, text).Excludes(subject)
		assert.ErrorIs(t, err, want, text)
		assert.False(t, excluded && err != nil, text)
	}
}

func TestWithoutAUserARuleMatchesAndIsNotExcluded(t *testing.T) {
	block, subject := compile(t, `{resources: {kinds: [Pod]}, subjects: [{kind: User, name: '*'}]}`), webPod(t)
	subject.UserInfo = value.EmptyObject
	miss, err := block.Matches(subject)
	require.NoError(t, err)
	assert.Equal(t, Hit, miss)
	excluded, err := block.Excludes(subject)
	require.NoError(t, err)
	assert.False(t, excluded)
}

func TestSubresources(t *testing.T) {
	scale := admission.Request{
		Kind: admission.KindOf("autoscaling/v1", "Scale"), Subresource: "scale",
		Parent: admission.KindOf("apps/v1", "deployments"), ParentIsPlural: true,
	}
	debug := admission.Request{Kind: *pod, Parent: *pod, Subresource: "ephemeralcontainers"}
	status := admission.Request{Kind: *pod, Parent: *pod, Subresource: "status"}
	for _, c := range []struct {
		request *admission.Request
		kind    string
		want    bool
	}{
		{&scale, "Deployment/scale", true}, {&scale, "Deploy*/scale", true}, {&scale, "Scale", true},
		{&scale, "Deployment", false}, {&scale, "StatefulSet/scale", false}, {&scale, "*", false},
		{&debug, "Pod", true}, {&status, "Pod", false}, {&status, "*/status", true},
	} {
		kind, _ := ParseKind(c.kind)
		assert.Equal(t, c.want, kind.matches(c.request, false), "%s on %s", c.kind, c.request.Subresource)
	}
}

func TestParseKind(t *testing.T) {
	for text, want := range map[string]Kind{
		"Pod":                      {"*", "*", "Pod", ""},
		"*/Pod":                    {"*", "*", "Pod", ""},
		"*/status":                 {"*", "*", "*", "status"},
		"Pod.exec":                 {"*", "*", "Pod", "exec"},
		"v1beta1/Pod/exec":         {"*", "v1beta1", "Pod", "exec"},
		"example.com/v1/Tide":      {"example.com", "v1", "Tide", ""},
		"apps/v1/Deployment/scale": {"apps", "v1", "Deployment", "scale"},
	} {
		kind, ok := ParseKind(text)
		assert.True(t, ok, text)
		assert.Equal(t, want, kind, text)
	}
}

func TestSelectors(t *testing.T) {
	labels := value.MustParse(`{"app":"web"}`)
	for _, c := range []struct {
		text, query string
		want        bool
	}{
		{`null`, "", true},
		{`{matchLabels: {app: web, tier: 'f*'}}`, "app=web", false},
		{`{matchLabels: {app: 'web,other=term'}}`, "", false},
		{`{matchExpressions: [{key: app, operator: In, values: [db, web]}]}`, "app in (db,web)", true},
		{`{matchExpressions: [{key: tier, operator: NotIn, values: [db]}]}`, "tier notin (db)", true},
		{`{matchExpressions: [{key: app, operator: Exists}, {key: app, operator: DoesNotExist}]}`, "app,!app", false},
	} {
		selector := CompileSelector(node(t, c.text))
		assert.Equal(t, c.want, selector.Matches(labels, new(budget.Meter)), c.text)
		assert.Equal(t, c.query, selector.String())
	}
}

func TestWhatABlockCanMatch(t *testing.T) {
	const filters = `[{resources: {kinds: [Pod], operations: [CREATE]}}, {resources: {namespaces: [shop], operations: [CREATE, DELETE]}}]`
	for _, c := range []struct {
		text       string
		namespaces []string
		operations admission.Operation
		isLimited  bool
	}{
		{"{all: " + filters + "}", []string{"shop"}, admission.Create, true},
		{"{any: " + filters + "}", nil, admission.Create | admission.Delete, false},
		{"{resources: {namespaces: ['sh*']}}", nil, admission.AnyOperation, false},
	} {
		block := compile(t, c.text)
		namespaces, isLimited := block.Namespaces()
		assert.Equal(t, c.namespaces, namespaces, c.text)
		assert.Equal(t, c.isLimited, isLimited, c.text)
		assert.Equal(t, c.isLimited, block.LimitsKinds(), c.text)
		assert.Equal(t, c.operations, block.Operations(), c.text)
	}
}

func TestBadBlocksAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{any: [{roles: [a]}], resources: {kinds: [Pod]}}`:                      "cannot be used together",
		`{any: {roles: [a]}}`:                                                   "must be a list",
		`{resources: {kinds: [a/v1/B/c/d]}}`:                                    "is not a kind",
		`{resources: {operations: [PATCH]}}`:                                    `"PATCH" is not a value`,
		`{resources: {names: ['{{ name }}']}}`:                                  "cannot have variables",
		`{subjects: [{kind: ServiceAccount, name: a}]}`:                         `needs "namespace"`,
		`{resources: {selector: {matchExpressions: [{key: a, operator: In}]}}}`: "needs values",
	} {
		// Twice, since blocks are shared between policies, and each must hear of the problem.
		for range 2 {
			n := node(t, text)
			Compile(n)
			require.True(t, n.Report().Failed(), text)
			assert.Contains(t, n.Report().FirstMessage(), want)
		}
	}
}
