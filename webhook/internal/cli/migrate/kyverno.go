package migrate

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Kyverno's controllers, as its chart labels them.
const (
	admission  = "admission-controller"
	background = "background-controller"
	reporting  = "reports-controller"
	cleanup    = "cleanup-controller"

	componentLabel = "app.kubernetes.io/component"
	instanceLabel  = "app.kubernetes.io/instance"
)

var components = []string{admission, background, reporting, cleanup}

// installation is Kyverno's.
type installation struct {
	namespace, release string
	controllers        map[string]*workload
	settings           map[string]string
}

// flagsOf is empty for a controller that is not installed.
func (k *installation) flagsOf(component string) flags {
	if k == nil || k.controllers[component] == nil {
		return nil
	}
	return k.controllers[component].flags
}

// isKyverno tells its containers from others with the same label, such as the autoscaler's.
func isKyverno(c container) bool {
	return slices.ContainsFunc(c.Env, func(v variable) bool { return v.Name == "KYVERNO_NAMESPACE" })
}

type configMap struct{ Data map[string]string }

func (c *check) readKyverno(ctx context.Context) *installation {
	selection := kube.Selection{Resource: deployments, Namespace: c.KyvernoNamespace, LabelSelector: componentLabel + " in (" + strings.Join(components, ",") + ")"}
	found, err := kube.ListAs[deployment](ctx, c.Client, selection)
	if err != nil {
		c.cannotRead(ofInstallation, "Kyverno's Deployments", err)
		return nil
	}
	k := &installation{controllers: map[string]*workload{}}
	for _, d := range found {
		w, component := workloadOf(d, isKyverno), d.Metadata.Labels[componentLabel]
		if w == nil {
			continue
		}
		if other := k.controllers[component]; other != nil {
			c.say(Unchecked, ofInstallation, "Kyverno's Deployments", "both %s and %s are its %s: choose with --kyverno-namespace", other, w, component)
			return nil
		}
		k.controllers[component] = w
	}
	main := k.controllers[admission]
	if main == nil {
		c.say(Unchecked, ofInstallation, "Kyverno's Deployments", "none has the label %s=%s and the variable KYVERNO_NAMESPACE, so its flags, settings and rights are unknown", componentLabel, admission)
		return nil
	}
	k.namespace, k.release = main.Metadata.Namespace, main.Metadata.Labels[instanceLabel]
	if !strings.Contains(main.Image, ":v1.19.") {
		c.say(Note, ofInstallation, main.String(), "its image is %s, and this check knows the flags and reports of Kyverno 1.19", main.Image)
	}
	name := main.env("INIT_CONFIG", "kyverno")
	var settings configMap
	err = c.Client.Get(ctx, kube.ConfigMaps.Path(k.namespace, name), &settings)
	if err != nil {
		c.cannotRead(ofSettings, "ConfigMap "+k.namespace+"/"+name, err)
		return nil
	}
	k.settings = settings.Data
	for _, component := range slices.Sorted(maps.Keys(k.controllers)) {
		w := k.controllers[component]
		if own := w.env("INIT_CONFIG", "kyverno"); own != name {
			c.say(Different, ofSettings, w.String(), "it reads the ConfigMap %s and not %s, and Stile has one for all its work", own, name)
		}
		c.readEnvironment(w)
	}
	c.readMetricsSettings(ctx, kube.Key{Namespace: k.namespace, Name: main.env("METRICS_CONFIG", "kyverno-metrics")})
	return k
}

func (c *check) readMetricsSettings(ctx context.Context, key kube.Key) {
	var settings configMap
	err := c.Client.Get(ctx, kube.ConfigMaps.Path(key.Namespace, key.Name), &settings)
	if err != nil && !kube.IsAbsent(err) {
		c.cannotRead(ofSettings, "ConfigMap "+key.String(), err)
	}
	var namespaces struct{ Include, Exclude []string }
	if json.Unmarshal([]byte(settings.Data["namespaces"]), &namespaces) == nil && len(namespaces.Include)+len(namespaces.Exclude) == 0 {
		delete(settings.Data, "namespaces")
	}
	if len(settings.Data) > 0 {
		c.say(Note, ofSettings, "ConfigMap "+key.String(), "Stile's metrics have no settings, so these are not carried over: %s", some(slices.Sorted(maps.Keys(settings.Data))))
	}
}

// flagVariables stand in for a flag that is not given.
var flagVariables = map[string]string{
	"FLAG_PROTECT_MANAGED_RESOURCES":            "protectManagedResources",
	"FLAG_FORCE_FAILURE_POLICY_IGNORE":          "forceFailurePolicyIgnore",
	"FLAG_ENABLE_DEFERRED_LOADING":              "enableDeferredLoading",
	"FLAG_GENERATE_VALIDATING_ADMISSION_POLICY": "generateValidatingAdmissionPolicy",
	"FLAG_GENERATE_MUTATING_ADMISSION_POLICY":   "generateMutatingAdmissionPolicy",
	"FLAG_DUMP_PATCHES":                         "dumpPatches",
	"FLAG_ENABLE_HTTP_IN_NAMESPACED_POLICIES":   "allowHTTPInNamespacedPolicies",
	"FLAG_HTTP_BLOCKLIST":                       "httpBlocklist",
	"FLAG_HTTP_ALLOWLIST":                       "httpAllowlist",
}

var harmlessVariables = strings.Fields(`INIT_CONFIG METRICS_CONFIG KYVERNO_NAMESPACE KYVERNO_POD_NAME KYVERNO_SERVICEACCOUNT_NAME KYVERNO_ROLE_NAME
	KYVERNO_SVC KYVERNO_DEPLOYMENT KYVERNO_DRYRUN_NAMESPACE TUF_ROOT BACKGROUND_SCAN_INTERVAL FLAG_AUTOGEN_V2 GOMAXPROCS GOMEMLIMIT GOGC`)

// readEnvironment adds to a controller's flags those that its variables set.
func (c *check) readEnvironment(w *workload) {
	if len(w.EnvFrom) > 0 {
		c.say(Unchecked, ofFlags, w.String(), "it has envFrom, whose variables can set flags and are not read")
	}
	for _, v := range w.Env {
		flag := flagVariables[v.Name]
		switch {
		case v.ValueFrom != nil && (flag != "" || v.Name == "INIT_CONFIG"):
			c.say(Unchecked, ofFlags, v.Name, "%s takes it from another object, which is not read", w)
		case flag != "" && w.flags[flag] == nil && v.Value != "":
			w.flags[flag] = []string{v.Value}
		case flag == "" && !slices.Contains(harmlessVariables, v.Name):
			c.say(c.levelOfVariable(), ofFlags, v.Name, "Kyverno has this variable, and Stile's chart sets none; a proxy, a CA or credentials may depend on it")
		}
	}
}

// levelOfVariable is a note unless some policy calls out of the cluster, which is what the libraries' variables steer.
func (c *check) levelOfVariable() Level {
	if c.callsServices() || slices.ContainsFunc(c.stored.policies, (*policy).ReadsImages) {
		return Unchecked
	}
	return Note
}
