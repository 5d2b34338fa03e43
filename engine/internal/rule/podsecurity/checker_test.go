package podsecurity

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

func parse(t *testing.T, yaml string) value.Value {
	t.Helper()
	v, err := source.ParseValue(yaml)
	require.NoError(t, err)
	return v
}

func mustCompile[T any](t *testing.T, compile func(cursor.Node) T, v value.Value) T {
	t.Helper()
	var report cursor.Report
	compiled := compile(cursor.Detached(v, &report))
	if report.Count() > 0 {
		require.FailNow(t, report.FirstMessage())
	}
	return compiled
}

func newChecker() *Checker { return &Checker{Arena: new(value.Arena), Meter: new(budget.Meter)} }

func run(t *testing.T, rule, pod string) (*Checker, *Rule, error) {
	t.Helper()
	c, compiled := newChecker(), mustCompile(t, Compile, parse(t, rule))
	return c, compiled, c.Check(compiled, parse(t, pod))
}

func TestExclusions(t *testing.T) {
	text, err := os.ReadFile("testdata/exclusions.yaml")
	require.NoError(t, err)
	cases := parse(t, string(text)).Items()
	require.NotEmpty(t, cases)
	c := newChecker() // shared, so that a leftover of one case would show in the next
	for _, test := range cases {
		t.Run(test.Get("name").Str(), func(t *testing.T) {
			rule := mustCompile(t, Compile, test.Get("rule"))
			require.NoError(t, c.Check(rule, test.Get("pod")))
			c.Exclude(mustCompile(t, CompileExclusions, test.Get("exception")))
			var want, got []string
			for _, finding := range test.Get("findings").Items() {
				want = append(want, finding.Str())
			}
			for _, f := range c.Findings {
				got = append(got, f.Check+" "+f.Path)
			}
			assert.Equal(t, want, got)
			if message := test.Get("message"); message.Exists() {
				_, reasons, _ := strings.Cut(string(c.AppendMessage(nil, rule, "r", nil)), `:latest": `)
				assert.Equal(t, message.Str(), reasons)
			}
		})
	}
}

func TestFindingAndMessageForATemplate(t *testing.T) {
	c, rule, err := run(t, `{level: baseline, version: v1.29}`, `spec: {hostIPC: true}`)
	require.NoError(t, err)
	require.Len(t, c.Findings, 1)
	assert.Equal(t, value.True, c.Findings[0].Found)
	assert.Equal(t, "false", c.Findings[0].Expected)
	assert.Equal(t, `> Validation rule 'pss' failed. It violates PodSecurity "baseline:v1.29": (Forbidden reason: host namespaces, `+
		`field error list: [spec.template.spec.hostIPC is forbidden, forbidden values found: true])`,
		string(c.AppendMessage([]byte("> "), rule, "pss", []string{"spec", "template"})))
}

func TestWrongTypesAreErrors(t *testing.T) {
	for pod, want := range map[string]string{
		`[]`:                         "the Pod must be an object",
		`spec: {hostPID: "true"}`:    "the Pod's spec.hostPID must be true or false",
		`spec: {containers: {}}`:     "the Pod's spec.containers must be a list",
		`metadata: {labels: {a: 1}}`: `the Pod's metadata.labels["a"] must be a string`,

		`metadata: {creationTimestamp: today}`:                    "metadata.creationTimestamp must be an RFC 3339 time",
		`spec: {securityContext: {runAsUser: 0.5}}`:               "runAsUser must be a whole number",
		`spec: {containers: [{}, {env: [{value: 1}]}]}`:           "spec.containers[1].env[0].value must be a string",
		`spec: {containers: [{ports: [{hostPort: 4294967296}]}]}`: "hostPort must be a whole number of 32 bits",
		`spec: {overhead: {cpu: lots}}`:                           `spec.overhead["cpu"] must be a quantity`,
	} {
		_, _, err := run(t, `level: baseline`, pod)
		assert.ErrorContains(t, err, want, pod)
	}
}

func TestNullAndUnknownFieldsPass(t *testing.T) {
	c, _, err := run(t, `level: baseline`, `{metadata: null, spec: {hostPID: null, future: [1], containers: [null]}}`)
	require.NoError(t, err)
	assert.Empty(t, c.Findings)
}

func TestOnlyANamedVersionRelaxesWhatKyvernoForbids(t *testing.T) {
	for _, pod := range []string{
		`spec: {hostUsers: false, containers: [{securityContext: {procMount: Unmasked}}]}`,
		`spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_notsent_lowat}]}}`,
	} {
		for version, findings := range map[string]int{"latest": 1, "v1.37": 0} {
			c, _, err := run(t, `{level: baseline, version: `+version+`}`, pod)
			require.NoError(t, err)
			assert.Len(t, c.Findings, findings, "%s: %s", version, pod)
		}
	}
}

func TestRestrictedIncludesEveryBaselineCheck(t *testing.T) {
	c, _, err := run(t, `level: restricted`, `spec: {volumes: [{emptyDir: {}, hostPath: {path: /}}]}`)
	require.NoError(t, err)
	require.Len(t, c.Findings, 1)
	assert.Equal(t, "hostPathVolumes", c.Findings[0].Check)
}

func manyPrivileged(count int, last string) string {
	const container = `{"image": "driver", "securityContext": {"privileged": true}},`
	return `{"spec": {"containers": [` + strings.Repeat(container, count) + last + `]}}`
}

func TestFindingsPastTheLimitAreNeverExcused(t *testing.T) {
	const excusing = `{level: baseline, exclude: [{controlName: Privileged Containers, images: [driver]}]}`
	c, _, err := run(t, excusing, manyPrivileged(maxFindings, `{}`))
	require.NoError(t, err)
	assert.Empty(t, c.Findings)

	c, _, err = run(t, excusing, manyPrivileged(maxFindings, `{"image": "other", "securityContext": {"privileged": true}}`))
	require.NoError(t, err)
	assert.Len(t, c.Findings, 1)

	c, rule, err := run(t, `level: baseline`, manyPrivileged(2*maxFindings, `{}`))
	require.NoError(t, err)
	assert.Len(t, c.Findings, maxFindings)
	assert.Equal(t, maxListed, strings.Count(string(c.AppendMessage(nil, rule, "r", nil)), "is forbidden"))
	c.Reset()
	assert.Zero(t, cap(c.Findings)+cap(c.offences)+cap(c.scopes))
}

func TestARefusingMeterIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c := newChecker()
	c.Meter.Start(ctx, c.Arena)
	err := c.Check(mustCompile(t, Compile, parse(t, `level: baseline`)), parse(t, manyPrivileged(500, `{}`)))
	assert.ErrorIs(t, err, budget.ErrExceeded)
}

func TestAPassingPodAllocatesNothing(t *testing.T) {
	rule := mustCompile(t, Compile, parse(t, `
level: restricted
exclude: [{controlName: Host Ports, images: ["web:*"], restrictedField: "spec.containers[*].ports[*].hostPort", values: ["80"]}]`))
	pod := parse(t, `
metadata: {creationTimestamp: "2026-01-02T03:04:05Z", labels: {app: web}}
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  volumes: [{name: tmp, emptyDir: {sizeLimit: 1Gi}}]
  containers:
    - image: web:1
      ports: [{containerPort: 8080, hostPort: 80}]
      resources: {limits: {cpu: 500m, memory: 1.5Gi}}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}`)
	c := newChecker()
	var err error
	allocations := testing.AllocsPerRun(100, func() {
		c.Arena.Reset()
		c.Reset()
		err = c.Check(rule, pod)
	})
	require.NoError(t, err)
	assert.Empty(t, c.Findings)
	assert.Zero(t, allocations)
}
