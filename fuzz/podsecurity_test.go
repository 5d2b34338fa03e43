package fuzz

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psa "k8s.io/pod-security-admission/api"
	standards "k8s.io/pod-security-admission/policy"

	"github.com/stile-policy/stile/engine"
)

// newestMinor is past the last version that changes a check.
const newestMinor = 39

func TestPodSecurityEqualsKubernetes(t *testing.T) {
	levels := []psa.Level{psa.LevelPrivileged, psa.LevelBaseline, psa.LevelRestricted}
	versions := []psa.Version{psa.LatestVersion()}
	for minor := range newestMinor + 1 {
		versions = append(versions, psa.MajorMinorVersion(1, minor))
	}
	var all []psa.LevelVersion
	for _, level := range levels {
		for _, version := range versions {
			all = append(all, psa.LevelVersion{Level: level, Version: version})
		}
	}
	set, reference := podSecuritySet(t, all), podSecurityReference(t)

	dice := rand.New(rand.NewPCG(1, 37))
	outcomes := map[string]int{}
	for range 1500 {
		pod := randomPod(dice)
		object, err := json.Marshal(pod)
		require.NoError(t, err)
		results := validatePod(t, set, object)
		require.Len(t, results, len(all))
		for i, standard := range all {
			var got []string
			want := failedChecks(reference, standard, &pod.ObjectMeta, &pod.Spec)
			for _, id := range want {
				outcomes[id]++
			}
			for _, violation := range results[i].Violations {
				got = append(got, violation.Check)
			}
			slices.Sort(want)
			slices.Sort(got)
			status := engine.StatusFail
			if want == nil {
				status = engine.StatusPass
				outcomes[string(standard.Level)]++
			}
			if got = slices.Compact(got); results[i].Status != status || !slices.Equal(want, got) {
				t.Fatalf("%s: want %s %v, got %s %v: %s\n%s", standard, status, want, results[i].Status, got, results[i].Message, object)
			}
		}
	}
	for _, check := range standards.DefaultChecks() {
		assert.Greater(t, outcomes[string(check.ID)], 50, "too few Pods fail %s", check.ID)
	}
	for _, level := range levels {
		assert.Greater(t, outcomes[string(level)], 5000, "too few Pods pass %s", level)
	}
}

// replacedBy gives the restricted check that Kubernetes runs in place of a baseline one.
var replacedBy = map[string]string{
	"capabilities_baseline": "capabilities_restricted", "hostPathVolumes": "restrictedVolumes",
	"procMount": "procMount_restricted", "seccompProfile_baseline": "seccompProfile_restricted",
}

// failedChecks is Kubernetes' answer, but for two things in which Stile follows Kyverno:
// latest is v1.34, and a baseline check still counts where the one that replaces it passes.
func failedChecks(reference standards.Evaluator, standard psa.LevelVersion, metadata *metav1.ObjectMeta, spec *corev1.PodSpec) (ids []string) {
	if standard.Latest() {
		standard.Version = psa.MajorMinorVersion(1, 34)
	}
	results := reference.EvaluatePod(standard, metadata, spec)
	if standard.Level == psa.LevelRestricted {
		standard.Level = psa.LevelBaseline
		results = append(results, reference.EvaluatePod(standard, metadata, spec)...)
	}
	for _, result := range results {
		id := result.ForbiddenReason
		if !result.Allowed && !slices.Contains(ids, id) && !slices.Contains(ids, replacedBy[id]) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Each value of a Pod is given each other type in turn.
func TestPodSecurityErrsWhereKubernetesCannotDecode(t *testing.T) {
	set := podSecuritySet(t, []psa.LevelVersion{{Level: psa.LevelBaseline, Version: psa.LatestVersion()}})
	dice := rand.New(rand.NewPCG(2, 37))
	errs := 0
	for range 20 {
		text, err := json.Marshal(randomPod(dice))
		require.NoError(t, err)
		var pod map[string]any
		require.NoError(t, json.Unmarshal(text, &pod))
		retypeEach(pod["spec"], func() {
			object, err := json.Marshal(pod)
			require.NoError(t, err)
			decodeErr := json.Unmarshal(object, new(corev1.Pod))
			results := validatePod(t, set, object)
			require.Len(t, results, 1)
			require.Equal(t, decodeErr != nil, results[0].Status == engine.StatusError, "%v\n%s\n%s", decodeErr, results[0].Message, object)
			if decodeErr != nil {
				errs++
			}
		})
	}
	assert.Greater(t, errs, 1000)
}

// retypeEach calls try with each value below node replaced, and puts it back.
func retypeEach(node any, try func()) {
	replace := func(original any, set func(any)) {
		for _, other := range []any{nil, true, "true", "1", 0, 1.5, int64(1) << 40, []any{}, map[string]any{}} {
			set(other)
			try()
		}
		set(original)
		retypeEach(original, try)
	}
	switch node := node.(type) {
	case map[string]any:
		for key, member := range node {
			replace(member, func(v any) { node[key] = v })
		}
	case []any:
		for i, item := range node {
			replace(item, func(v any) { node[i] = v })
		}
	}
}

// podSecuritySet has one rule for each standard, in order.
func podSecuritySet(t *testing.T, all []psa.LevelVersion) *engine.Set {
	t.Helper()
	var text strings.Builder
	text.WriteString("apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: standards}\nspec:\n  rules:\n")
	for i, standard := range all {
		fmt.Fprintf(&text, "  - {name: r%d, match: {resources: {kinds: [Pod]}}, validate: {podSecurity: {level: %s, version: %s}}}\n",
			i, standard.Level, standard.Version)
	}
	policies, problems := engine.Load("standards.yaml", []byte(text.String()))
	require.Empty(t, problems)
	return engine.NewSet(policies...)
}

func validatePod(t *testing.T, set *engine.Set, object []byte) []engine.RuleResult {
	t.Helper()
	request, err := engine.NewRequest(engine.Attributes{Object: object})
	require.NoError(t, err)
	var result engine.Result
	set.Validate(t.Context(), request, engine.Options{}, &result)
	return result.Rules()
}

// podSecurityReference is Kubernetes' evaluator, with each check's id as its reason.
func podSecurityReference(t *testing.T) standards.Evaluator {
	t.Helper()
	checks := standards.DefaultChecks()
	for _, check := range checks {
		for i, versioned := range check.Versions {
			require.True(t, versioned.MinimumVersion.Older(psa.MajorMinorVersion(1, newestMinor)), "raise newestMinor")
			check.Versions[i].CheckPod = func(metadata *metav1.ObjectMeta, spec *corev1.PodSpec) standards.CheckResult {
				return standards.CheckResult{Allowed: versioned.CheckPod(metadata, spec).Allowed, ForbiddenReason: string(check.ID)}
			}
		}
	}
	evaluator, err := standards.NewEvaluator(checks, nil)
	require.NoError(t, err)
	return evaluator
}
