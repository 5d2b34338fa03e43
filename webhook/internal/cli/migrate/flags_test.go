package migrate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cli/install"
)

// chartFlags are those that Kyverno's chart gives its controllers by default, in one list.
const chartFlags = `--caSecretName=ca --tlsSecretName=pair --tlsKeyAlgorithm=RSA --backgroundServiceAccountName=a --reportsServiceAccountName=b
	--servicePort=443 --webhookServerPort=9443 --cleanupServerPort=9443 --resyncPeriod=15m --crdWatcher=false --disableMetrics=false --otelConfig=prometheus --metricsPort=8000
	--admissionReports=true --maxAdmissionReports=1000 --aggregateReports=true --policyReports=true --validatingAdmissionPolicyReports=true --mutatingAdmissionPolicyReports=false
	--autoUpdateWebhooks=true --excludeBootstrapResources=false --backgroundScan=true --backgroundScanWorkers=2 --backgroundScanInterval=1h --skipResourceFilters=true
	--enableConfigMapCaching=true --controllerRuntimeMetricsAddress=:8080 --enableDeferredLoading=true --dumpPayload=false --forceFailurePolicyIgnore=false
	--generateValidatingAdmissionPolicy=true --generateMutatingAdmissionPolicy=false --dumpPatches=false --maxAPICallResponseLength=2000000 --apiCallTimeout=30s
	--maxGlobalContextEntries=0 --loggingFormat=text --v=2 --omitEvents=PolicyApplied,PolicySkipped --enablePolicyException=false --protectManagedResources=false
	--allowInsecureRegistry=false --registryCredentialHelpers=default,google,amazon,azure,github --ttlReconciliationInterval=1m --enableTuf=false --openreportsEnabled=false
	--enableReporting=validate,mutate,mutateExisting,imageVerify,generate`

func newCheck(groups ...string) *check {
	if groups == nil {
		groups = Groups()
	}
	return &check{Input: Input{Groups: groups, Release: install.Release{Name: "stile", Namespace: "stile-system"}}, Report: newReport(groups)}
}

// compared returns the findings against the chart's defaults, and against the proposed values.
func compared(t *testing.T, args string, settings map[string]string, env ...variable) (withDefaults, withValues, values string) {
	t.Helper()
	run := func(planned string) *check {
		c := newCheck()
		w := &workload{container: container{Env: env}, flags: parseFlags(strings.Fields(args))}
		c.kyverno = &installation{namespace: "kyverno", controllers: map[string]*workload{admission: w, reporting: w}, settings: settings}
		c.readEnvironment(w)
		var err error
		c.Planned, err = install.Defaults()
		require.NoError(t, err)
		require.NoError(t, c.Planned.Merge([]byte(planned)))
		c.compareInstallations(t.Context())
		return c
	}
	first := run("{}")
	return blocking(first), blocking(run(first.Values)), first.Values
}

func blocking(c *check) (text string) {
	for _, f := range c.Findings {
		if f.Level != Note {
			text += string(f.Level) + " " + f.Subject + ": " + f.Message + "\n"
		}
	}
	return text
}

func TestTheDefaultsOfKyvernosChartAreCarriedOver(t *testing.T) {
	withDefaults, withValues, _ := compared(t, chartFlags, nil)
	assert.Empty(t, withValues)
	assert.NotContains(t, withDefaults, " --")
}

func TestCarriedFlags(t *testing.T) {
	for args, want := range map[string]string{
		"--enablePolicyException --exceptionNamespace lifted": "exceptionNamespaces:\n- lifted",
		"-forceFailurePolicyIgnore":                           "forceFailurePolicyIgnore: true",
		"--imagePullSecrets=a,other/b":                        "- kyverno/a\n  - other/b",
		"--backgroundScanInterval=1h30m":                      "scanInterval: 90m",
		"--allowedResults=fail,error":                         "reports: failures",
		"--omitEvents=PolicyViolation":                        "events: false",
		"--imageVerifyCacheMaxSize=5":                         "size: 5",
		"--enableTuf --tufMirror=https://tuf.example":         "mirror: https://tuf.example",
		"--enableTuf --tufRootRaw={}":                         "rootConfigMap: stile-tuf-root",
		"--registryCredentialHelpers=":                        "credentialHelpers: []",
	} {
		withDefaults, withValues, values := compared(t, chartFlags+" "+args, nil)
		assert.Contains(t, values, want, args)
		assert.Contains(t, withDefaults, "it is not carried over", args)
		assert.Empty(t, withValues, args)
	}
	_, withValues, values := compared(t, "--openreportsEnabled", nil)
	assert.Contains(t, values, "reportAPI: openreports.io")
	assert.Empty(t, withValues)
}

func TestFlagsThatNoValueCarries(t *testing.T) {
	for args, want := range map[string]string{
		"--protectManagedResources=true":    "different --protectManagedResources",
		"--webhookTimeout 30":               "different --webhookTimeout: it is 30",
		"--novel":                           "unchecked --novel",
		"--exceptionNamespace=$(ELSEWHERE)": "unchecked --exceptionNamespace",
		"--registryCredentialHelpers=other": "different Helm values",
	} {
		_, withValues, _ := compared(t, args, nil)
		assert.Contains(t, withValues, want, args)
	}
}

func TestVariablesStandInForFlags(t *testing.T) {
	ignore := variable{Name: "FLAG_FORCE_FAILURE_POLICY_IGNORE", Value: "true"}
	_, _, values := compared(t, "", nil, ignore)
	assert.Contains(t, values, "forceFailurePolicyIgnore: true")
	_, _, values = compared(t, "--forceFailurePolicyIgnore=false", nil, ignore)
	assert.Contains(t, values, "forceFailurePolicyIgnore: false")
	_, withValues, _ := compared(t, "", nil, variable{Name: ignore.Name, ValueFrom: "a Secret"})
	assert.Contains(t, withValues, "unchecked "+ignore.Name)
}

func TestSettings(t *testing.T) {
	withDefaults, withValues, _ := compared(t, chartFlags, map[string]string{
		"resourceFilters": "[Pod, shop, *]\n[Event,*,*]", "excludeUsernames": "a, !b", "defaultRegistry": "registry.example", "generateSuccessEvents": "True",
		"webhooks":      `[{"objectSelector": {"matchLabels": {"guarded": "yes"}}}]`,
		"webhookLabels": `{"a": "b"}`, "matchConditions": `[{"name": "n", "expression": "true"}]`,
	})
	assert.Empty(t, withValues)
	for _, want := range []string{
		"only Kyverno has [Pod,shop,*]", "excludeGroups: only Stile has system:nodes", "only Kyverno has !b, a", "registry.example", "generateSuccessEvents",
		"objectSelector guarded In yes; only Stile has namespaceSelector", "only Stile has admissions.enforcer/disabled=true", "a=b", "matchConditions",
	} {
		assert.Contains(t, withDefaults, want)
	}
	withDefaults, _, _ = compared(t, chartFlags, map[string]string{"resourceFilters": "[*/*,stile-system,*]"})
	assert.NotContains(t, withDefaults, "stile-system")
	_, withValues, _ = compared(t, chartFlags, map[string]string{"webhooks": "{", "maxContextSize": "1Gi"})
	assert.Contains(t, withValues, "webhooks: Stile cannot take Kyverno's value")
	assert.Contains(t, withValues, "different maxContextSize")
}
