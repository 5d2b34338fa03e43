package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine"
)

// carry ties a flag of Kyverno's to the Helm value, and to the flag of stile serve, that take its place.
type carry struct {
	from, value, flag string
	// absent is the default of Stile's flag.
	absent string
}

// normal gives one spelling to equal switches, numbers, durations and lists.
func normal(text string) string {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	if value, err := strconv.ParseBool(text); err == nil {
		return strconv.FormatBool(value)
	}
	if duration, err := time.ParseDuration(text); err == nil {
		return duration.String()
	}
	return strings.Join(sortedSet(items(text)), ",")
}

// classifyFlags names the flags that are unknown, or that Stile cannot follow, and returns the rest as one set.
func (c *check) classifyFlags() flags {
	merged := flags{}
	for _, component := range components {
		given := c.kyverno.flagsOf(component)
		for _, name := range slices.Sorted(maps.Keys(given)) {
			value := given.last(name, "")
			fixed, isFixed := fixedFlags[name]
			switch {
			case slices.Contains(harmlessFlags, name):
			case !isFixed && !slices.Contains(carriedFlags, name):
				c.say(Unchecked, ofFlags, "--"+name, "the %s has this flag, which Kyverno 1.19 does not, so its effect is unknown", component)
			case strings.Contains(value, "$("):
				c.say(Unchecked, ofFlags, "--"+name, "its value comes from a variable that is not read: %s", value)
			case isFixed:
				if !slices.ContainsFunc(fixed.usual, func(usual string) bool { return normal(usual) == normal(value) }) {
					c.say(fixed.level, ofFlags, "--"+name, "it is %s, and %s", value, fixed.stile)
				}
			case merged[name] == nil:
				merged[name] = []string{value}
			case normal(merged.last(name, "")) != normal(value):
				c.say(Different, ofFlags, "--"+name, "the %s has %q and another has %q, and Stile has one value for all its work", component, value, merged.last(name, ""))
			}
		}
	}
	return merged
}

// carryFlags puts Kyverno's flags into values.
func (c *check) carryFlags(values tree) (carried []carry) {
	given := c.classifyFlags()
	put := func(value any, how carry) {
		values.put(value, strings.Split(how.value, ".")...)
		carried = append(carried, how)
	}
	groups := carry{"--policy-groups", "policyGroups", "policy-groups", strings.Join(Groups(), ",")}
	if c.kyvernoStays() {
		put(c.Input.Groups, groups)
	} else {
		carried = append(carried, groups)
	}
	put(c.exceptionNamespaces(), carry{"--exceptionNamespace", "exceptionNamespaces", "exception-namespace", ""})
	put(given.isOn("forceFailurePolicyIgnore", false), carry{"--forceFailurePolicyIgnore", "forceFailurePolicyIgnore", "forceFailurePolicyIgnore", "false"})
	put(!slices.Contains(items(given.last("omitEvents", "")), "PolicyViolation"), carry{"--omitEvents", "background.events", "events", "true"})
	put(c.reportsKept(given), carry{"--policyReports and --allowedResults", "background.reports", "reports", "all"})
	put(chartDuration(given.last("backgroundScanInterval", "")), carry{"--backgroundScanInterval", "background.scanInterval", "scan-interval", "1h"})
	if given.isOn("openreportsEnabled", false) {
		put("openreports.io", carry{"--openreportsEnabled", "background.reportAPI", "report-api", "auto"})
	}
	c.carryImageFlags(given, put)
	if audience := c.tokenAudience(); audience != "" && c.callsServices() {
		put(true, carry{"the token of service calls", "serviceToken.enabled", "service-token-file", ""})
		values.put(audience, "serviceToken", "audience")
	}
	if c.kyverno.release != "" {
		values.put(c.kyverno.release, "rbac", "kyvernoRelease")
	}
	return carried
}

func (c *check) carryImageFlags(given flags, put func(any, carry)) {
	put(given.isOn("allowInsecureRegistry", false), carry{"--allowInsecureRegistry", "imageVerification.allowInsecureRegistry", "allow-insecure-registry", "false"})
	put(items(given.last("registryCredentialHelpers", "")), carry{"--registryCredentialHelpers", "imageVerification.credentialHelpers", "registry-credential-helper", ""})
	secrets := items(given.last("imagePullSecrets", ""))
	for i, name := range secrets {
		if !strings.Contains(name, "/") {
			secrets[i] = c.kyverno.namespace + "/" + name
		}
		c.say(Note, ofFlags, "--imagePullSecrets", "Stile reads the Secret %s where it is: copy it if it goes with Kyverno's chart", secrets[i])
	}
	put(secrets, carry{"--imagePullSecrets", "imageVerification.pullSecrets", "image-pull-secret", ""})
	put(given.isOn("imageVerifyCacheEnabled", true), carry{"--imageVerifyCacheEnabled", "imageVerification.cache.enabled", "image-cache", "true"})
	size, _ := strconv.Atoi(given.last("imageVerifyCacheMaxSize", "")) // Zero is the default in Kyverno too.
	put(min(cmp.Or(size, 1000), 100000), carry{"--imageVerifyCacheMaxSize", "imageVerification.cache.size", "image-cache-size", "1000"})
	put(chartDuration(given.last("imageVerifyCacheTTLDuration", "")), carry{"--imageVerifyCacheTTLDuration", "imageVerification.cache.ttl", "image-cache-ttl", "1h"})
	if !given.isOn("enableTuf", false) {
		given = nil
	}
	put(given.last("tufMirror", ""), carry{"--tufMirror", "imageVerification.tuf.mirror", "tuf-mirror", ""})
	if given.last("tufRoot", "")+given.last("tufRootRaw", "") != "" {
		put(c.Release.Name+"-tuf-root", carry{"--tufRoot", "imageVerification.tuf.rootConfigMap", "tuf-root", ""})
		c.say(Note, ofFlags, "--tufRoot", "Stile's Pods start once the ConfigMap %s/%s-tuf-root has that root under the key root.json", c.Release.Namespace, c.Release.Name)
	}
}

func (c *check) reportsKept(given flags) string {
	allowed := items(given.last("allowedResults", "pass"))
	switch {
	case c.kyverno.controllers[reporting] == nil || !given.isOn("policyReports", true) || !given.isOn("aggregateReports", true):
		return "none"
	case slices.Contains(allowed, "pass") || slices.Contains(allowed, "skip"):
		return "all"
	}
	return "failures"
}

// chartDuration spells a duration as the schema wants it. Both that are carried default to an hour.
func chartDuration(text string) string {
	duration, _ := time.ParseDuration(text)
	switch {
	case duration <= 0:
		return "1h"
	case duration%time.Hour == 0:
		return fmt.Sprintf("%dh", duration/time.Hour)
	case duration%time.Minute == 0:
		return fmt.Sprintf("%dm", duration/time.Minute)
	}
	return fmt.Sprintf("%ds", max(1, duration/time.Second))
}

func (c *check) callsServices() bool {
	return slices.ContainsFunc(c.stored.policies, func(p *policy) bool { return p.Asks(engine.QueryService) }) ||
		slices.ContainsFunc(slices.Collect(maps.Values(c.stored.entries)), func(entry []byte) bool { return strings.Contains(string(entry), `"service":`) })
}

func (c *check) tokenAudience() string {
	for _, volume := range c.kyverno.controllers[admission].Spec.Template.Spec.Volumes {
		for _, source := range volume.Projected.Sources {
			if source.ServiceAccountToken.Audience != "" {
				return source.ServiceAccountToken.Audience
			}
		}
	}
	return ""
}

// of is the value that a Stile runs with.
func (how carry) of(given flags) string {
	value := given.last(how.flag, how.absent)
	switch how.flag {
	case "exception-namespace", "registry-credential-helper", "policy-groups":
		value = cmp.Or(strings.Join(given.list(how.flag), ","), how.absent)
	case "image-pull-secret": // A copy in another namespace will do.
		names := given.list(how.flag)
		for i, name := range names {
			names[i] = name[strings.LastIndex(name, "/")+1:]
		}
		value = strings.Join(names, ",")
	case "tuf-root", "service-token-file": // Any path will do.
		value = strconv.FormatBool(value != "")
	}
	return normal(value)
}

func (c *check) compareFlags(carried []carry, wanted, actual *target) {
	for _, how := range carried {
		want := how.of(wanted.workloads[0].flags)
		for _, w := range actual.workloads {
			if got := how.of(w.flags); got != want && (how.flag != "report-api" || got != "auto") {
				c.add(Finding{
					Level: Different, Area: ofFlags, Subject: how.from, Remedy: "take " + how.value + " from the Helm values",
					Message: fmt.Sprintf("it is not carried over: Stile's --%s is %q, and would have to be %q", how.flag, got, want),
				})
			}
		}
	}
}
