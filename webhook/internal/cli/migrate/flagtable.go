package migrate

import "strings"

// These tables hold every flag of the four controllers of Kyverno 1.19.

// harmlessFlags tune Kyverno's own process, or how it reaches a result, and change none.
var harmlessFlags = strings.Fields(`
	loggingFormat loggingtsFormat disableLogColor dumpPayload dumpPatches enableCosignLogging
	v vmodule add_dir_header alsologtostderr alsologtostderrthreshold legacy_stderr_threshold_behavior log_backtrace_at log_dir log_file
	log_file_max_size logtostderr one_output skip_headers skip_log_headers stderrthreshold
	autoMemLimitEnabled autoMemLimitRatio profile profilePort profileAddress tracingPort tracingAddress tracingCreds
	otelCollector transportCreds metricsHost metricsPort metricsCASecretName metricsKeyAlgorithm metricsRenewBefore metricsServerIP
	disableMetrics exemplarFilter controllerRuntimeMetricsAddress
	kubeconfig clientRateLimitQPS clientRateLimitBurst eventsRateLimitQPS eventsRateLimitBurst resyncPeriod crdWatcher leaderElectionRetryPeriod
	serverIP servicePort webhookServerHost webhookServerPort cleanupServerHost cleanupServerPort webhookRegistrationTimeout autoDeleteWebhooks
	caSecretName tlsSecretName tlsKeyAlgorithm renewBefore disableCertManagerController backgroundServiceAccountName reportsServiceAccountName
	enableConfigMapCaching maxQueuedEvents maxAuditWorkers maxAuditCapacity maxAdmissionReports maxBackgroundReports maxGlobalContextEntries
	genWorkers aggregationWorkers backgroundScanWorkers ttlReconciliationInterval reportsCRDsSanityChecks
	generateValidatingAdmissionPolicy validatingAdmissionPolicyReports`)

// carriedFlags become Helm values. Each must be the same in all the controllers that are given it.
var carriedFlags = strings.Fields(`
	enablePolicyException exceptionNamespace forceFailurePolicyIgnore
	allowInsecureRegistry imagePullSecrets registryCredentialHelpers enableTuf tufMirror tufRoot tufRootRaw
	imageVerifyCacheEnabled imageVerifyCacheMaxSize imageVerifyCacheTTLDuration
	policyReports aggregateReports allowedResults openreportsEnabled backgroundScanInterval omitEvents`)

// fixedFlag is one for which Stile has no setting. At one of the usual values, the engines do the same.
type fixedFlag struct {
	usual []string
	level Level
	// stile says what Stile does.
	stile string
}

var (
	on, off = []string{"true"}, []string{"false"}
	unset   = []string{""}
)

var fixedFlags = map[string]fixedFlag{
	"protectManagedResources":       {off, Different, "Stile lets users edit what it generates; RBAC or a policy can forbid that"},
	"autoUpdateWebhooks":            {on, Different, "Stile always writes its own webhooks, from the policies"},
	"excludeBootstrapResources":     {off, Different, "Stile has no such flag; put Node and CertificateSigningRequest in config.resourceFilters"},
	"enableDeferredLoading":         {on, Different, "Stile loads a context entry on first use, so one that is unused gives no error"},
	"allowHTTPInNamespacedPolicies": {off, Different, "in Stile a namespaced policy calls no service"},
	"httpBlocklist":                 {unset, Different, "Stile takes no list of addresses; use a NetworkPolicy"},
	"httpAllowlist":                 {unset, Different, "Stile takes no list of addresses; use a NetworkPolicy"},
	"webhookTimeout":                {[]string{"10"}, Different, "Stile takes a timeout only from each policy"},
	"apiCallTimeout":                {[]string{"30s"}, Different, "a look-up has Stile's fixed limits, which docs/reliability.md lists"},
	"maxAPICallResponseLength":      {[]string{"2000000", "10000000"}, Different, "a look-up has Stile's fixed limits, which docs/reliability.md lists"},

	"generateMutatingAdmissionPolicy": {off, Note, "Stile generates no MutatingAdmissionPolicy, and runs the policy itself"},
	"mutatingAdmissionPolicyReports":  {off, Note, "Stile does not report on Kubernetes' own policies"},
	"backgroundScan":                  {on, Note, "Stile scans whenever it writes reports"},
	"admissionReports":                {on, Note, "Stile's reports also have the results that only a request gives"},
	"skipResourceFilters":             {on, Note, "Stile's scans also judge what resourceFilters names"},
	"enableReporting":                 {[]string{"validate,mutate,mutateExisting,imageVerify,generate"}, Note, "Stile reports on every type of rule"},
	"enableTracing":                   {off, Note, "Stile sends no traces"},
	"otelConfig":                      {[]string{"prometheus"}, Note, "Stile's metrics are scraped, and not pushed"},
	"metricsTLSSecretName":            {unset, Note, "Stile serves its metrics over plain HTTP"},
}
