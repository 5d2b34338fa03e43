//go:build e2e

package differential

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// The library's policies keep to a few idioms, so those in testdata try the rest.
const ownPolicies = "testdata"

func TestCELAgreesWithKyverno(t *testing.T) {
	if _, err := os.Stat(library); err != nil {
		t.Skip("NOT RUN, because the corpus is absent (there is no ../shared/corpus)")
	}
	subjects, leftOut := loadLibrary(t, true)
	kinds, rules := &tally{counts: map[string]int{}}, &tally{counts: map[string]int{}}
	t.Run("policies", func(t *testing.T) {
		for _, s := range slices.Concat(subjects, loadOwn(t)) {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				if s.isCELKind() {
					compareKind(t, s, kinds)
				} else {
					s.operation = engine.Create
					compareBatch(t, s, derive(s, *seed, batchSize/4), rules)
				}
			})
		}
	})

	for why, count := range leftOut {
		kinds.counts["policies left out: "+why] = count
	}
	fmt.Println("validate.cel:")
	rules.print()
	fmt.Println("The kinds in CEL:")
	kinds.print()
	assert.GreaterOrEqual(t, kinds.equalVerdicts(), leastResults)
}

// compareKind runs a batch of creations under exceptions, and a small one of each other operation that the policy names.
func compareKind(t *testing.T, s *subject, total *tally) {
	s.seeds = withControllers(s.seeds)
	for _, operation := range []engine.Operation{engine.Create, engine.Update, engine.Delete} {
		one, size := *s, batchSize/10
		one.operation = operation
		if operation == engine.Create {
			one.exceptions, size = exceptionsFor(s.policies[0].ID()), batchSize
		}
		if strings.Contains(string(s.text), string(operation)) {
			compareBatch(t, &one, derive(&one, *seed, size), total)
		}
	}
}

// loadOwn gives each policy in testdata the same few resources.
func loadOwn(t *testing.T) (subjects []*subject) {
	paths, err := filepath.Glob(filepath.Join(ownPolicies, "*.yaml"))
	require.NoError(t, err)
	for _, path := range paths {
		s, _ := loadSubject(t, path)
		if s != nil {
			s.seeds = readObjects(t, filepath.Join(ownPolicies, "resources.yaml"))
			subjects = append(subjects, s)
		}
	}
	return subjects
}

// withControllers adds some of the Pods again, each as the template of a controller with metadata of its own.
func withControllers(seeds []object) []object {
	kinds := []string{"apps/v1 Deployment", "batch/v1 CronJob", "apps/v1 DaemonSet", "batch/v1 Job", "apps/v1 StatefulSet", "v1 ReplicationController"}
	pods := filter(slices.Clone(seeds), func(seed object) bool { return seed["kind"] == "Pod" })
	for i, pod := range pods[:min(len(pods), len(kinds))] {
		apiVersion, kind, _ := strings.Cut(kinds[i], " ")
		podMetadata := clone(metadataOf(pod))
		maps.DeleteFunc(podMetadata, func(key string, _ any) bool { return key != "labels" && key != "annotations" })
		spec := object{"template": object{"metadata": podMetadata, "spec": clone(pod)["spec"]}}
		if kind == "CronJob" {
			spec = object{"schedule": "0 0 * * *", "jobTemplate": object{"spec": spec}}
		}
		metadata := object{"name": strings.ToLower(kind), "labels": object{"team": "controllers"}}
		seeds = append(seeds, object{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, "spec": spec})
	}
	return seeds
}

// exceptionsFor selects requests by the number that ends their name, so that some meet several exceptions and most none.
func exceptionsFor(policy engine.PolicyID) (text []byte) {
	for i, exception := range []struct {
		condition, priority string
		spec                object
	}{
		{condition: `endsWith('3')`},
		{condition: `matches('[1-4]3$')`, priority: "2", spec: object{"reportResult": "pass"}},
		{condition: `matches('[34]3$')`, priority: "10", spec: object{"reportResult": "skip"}},
		{condition: `matches('[45]3$')`, priority: "soon", spec: object{"reportResult": "pass"}},
		{condition: `matches('7$|63$')`, spec: object{"images": []string{"nginx", "busybox:1.35"}}},
		{condition: `matches('[1-5]7$')`, spec: object{"allowedValues": []string{"NET_RAW", "blue"}}},
		{condition: `endsWith('88') && object.spec.absent == 1`},
		{condition: `endsWith('9')`, spec: object{"policyRefs": []object{{"kind": policy.Kind, "name": "another"}}}},
	} {
		spec := object{
			"policyRefs":      []object{{"kind": policy.Kind, "name": policy.Name}},
			"matchConditions": []object{{"name": "number", "expression": "object.metadata.name." + exception.condition}},
		}
		maps.Copy(spec, exception.spec)
		metadata := object{"name": fmt.Sprint("exception-", i), "namespace": "exceptions", "labels": object{"polex.kyverno.io/priority": exception.priority}}
		text = fmt.Appendf(text, "%s\n---\n", encode(object{"apiVersion": "policies.kyverno.io/v1beta1", "kind": "PolicyException", "metadata": metadata, "spec": spec}))
	}
	return text
}

// describe adds the message of a failure and the properties to what is compared.
func (r *ruleResult) describe(properties map[string]string) {
	properties = maps.Clone(properties)
	// The command's report adds these two to the policy's own.
	maps.DeleteFunc(properties, func(key, _ string) bool { return key == "process" || key == "exceptions" })
	detail := object{}
	if len(properties) > 0 {
		detail["properties"] = properties
	}
	if r.Status == fail {
		detail["message"] = strings.TrimSpace(r.Message)
	}
	if len(detail) > 0 {
		r.Detail = string(encode(detail))
	}
}

// compareGenerated takes the objects of the requests that passed on both sides. After an error the command shows none.
func compareGenerated(t *testing.T, s *subject, batch []*sample, answers map[string]*answer, ask func(*sample) *answer, total *tally) {
	var generated []object
	compare := assert.ElementsMatch
	for _, sample := range batch {
		rule := s.policies[0].ID().Name + "/"
		if answers[sample.name].Rules[rule].Status != pass {
			continue
		}
		ours := ask(sample)
		generated = append(generated, ours.Generated...)
		if ours.Rules[rule].Status != pass {
			compare = assert.Subset // That difference is judged on its own, and its objects cannot be told from the rest.
		}
	}
	if compare(t, answers[wholeBatch].Generated, generated) {
		for range generated {
			total.add("equal: generated object")
		}
	}
}
