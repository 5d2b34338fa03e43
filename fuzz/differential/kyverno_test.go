//go:build e2e

package differential

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/fuzz/differential/kyverno"
)

var cache = flag.String("cache", "", "a folder in which to keep kyverno's answers between runs")

// answer is what one side made of a sample.
type answer struct {
	Rules   map[string]ruleResult // by "policy/rule"
	Patched object                // nil if the policy does not mutate
	// Refusal is why kyverno judged nothing: its error, or the start of its panic.
	Refusal string
	// Generated is what a GeneratingPolicy made. The command tells it only for a whole batch, under the name wholeBatch.
	Generated []object
}

const wholeBatch = ""

type ruleResult struct {
	Status  engine.Status
	Message string
	// Detail is what else must be equal, for a policy in CEL.
	Detail string
}

var user = engine.UserInfo{Username: "system:serviceaccount:shop:ci", Groups: []string{"system:serviceaccounts", "system:authenticated"}}

// hasUser tells the policies that read who asks. The others run without a user,
// so that a rule for certain subjects still applies.
func (s *subject) hasUser() bool {
	return regexp.MustCompile(`request\.(userInfo|roles|clusterRoles)|\{\{\s*serviceAccountName`).Match(s.text)
}

// askKyverno returns the command's answers, by the samples' names.
func askKyverno(t *testing.T, s *subject, batch []*sample) (answers map[string]*answer) {
	if *cache == "" {
		return applyApartFromPanics(t, s, batch)
	}
	path := filepath.Join(*cache, fmt.Sprintf("%s-%x.json", kyverno.Release(t), sha256.Sum256(encode(inputs(s, batch)))))
	if kept, err := os.ReadFile(path); err == nil && json.Unmarshal(kept, &answers) == nil {
		return answers
	}
	answers = applyApartFromPanics(t, s, batch)
	require.NoError(t, os.WriteFile(path, encode(answers), 0o600))
	return answers
}

var panicked = regexp.MustCompile(`(?m)^panic: .*`)

// applyApartFromPanics halves a batch until each panic is pinned on one sample.
func applyApartFromPanics(t *testing.T, s *subject, batch []*sample) map[string]*answer {
	folder := t.TempDir()
	output, log := apply(t, folder, s, batch)
	switch crash := panicked.Find(log); {
	case crash == nil:
		return readAnswers(t, folder, s, batch, output, log)
	case len(batch) == 1:
		return map[string]*answer{batch[0].name: {Refusal: string(crash)}}
	}
	answers := applyApartFromPanics(t, s, batch[:len(batch)/2])
	maps.Copy(answers, applyApartFromPanics(t, s, batch[len(batch)/2:]))
	return answers
}

// inputs returns the command's files by name.
func inputs(s *subject, batch []*sample) map[string][]byte {
	var resources []byte
	var perResource []namedValues
	for _, sample := range batch {
		resources = append(append(resources, encode(sample.object)...), "\n---\n"...)
		variables := maps.Clone(sample.variables)
		if variables["request.operation"] = sample.operation; sample.old != nil {
			variables["request.oldObject"] = sample.old
		}
		perResource = append(perResource, namedValues{sample.name, variables})
	}
	file := values{APIVersion: "cli.kyverno.io/v1alpha1", Kind: "Values", NamespaceSelector: s.values.NamespaceSelector}
	if s.operation != "" {
		file.GlobalValues = object{"request.operation": s.operation}
	}
	for _, policy := range s.policies {
		file.Policies = append(file.Policies, policyValues{policy.ID().Name, s.ruleValues(policy), perResource})
	}
	files := map[string][]byte{"policy.yaml": s.text, "resources.yaml": resources, "values.yaml": encode(file)}
	if s.exceptions != nil {
		files["exceptions.yaml"] = s.exceptions
	}
	if s.hasUser() {
		files["user.yaml"] = encode(object{
			"apiVersion": "cli.kyverno.io/v1alpha1", "kind": "UserInfo",
			"userInfo": object{"username": user.Username, "groups": user.Groups},
		})
	}
	return files
}

// ruleValues returns the test's stand-ins for look-ups, for controller rules too.
func (s *subject) ruleValues(policy *engine.Policy) (rules []namedValues) {
	for _, given := range s.values.Policies {
		for _, rule := range given.Rules {
			for _, prefix := range []string{"", "autogen-", "autogen-cronjob-"} {
				if given.Name == policy.ID().Name {
					rules = append(rules, namedValues{prefix + rule.Name, withoutRequest(rule.Values)})
				}
			}
		}
	}
	return rules
}

func apply(t *testing.T, folder string, s *subject, batch []*sample) (output, log []byte) {
	require.NoError(t, os.Mkdir(filepath.Join(folder, "out"), 0o700))
	args := []string{
		"apply", "policy.yaml", "--resource", "resources.yaml", "--values-file", "values.yaml",
		"--output", "out", "--policy-report", "--output-format", "json", "--continue-on-fail", "-v", "2",
	}
	if s.hasUser() {
		args = append(args, "--userinfo", "user.yaml")
	}
	if s.exceptions != nil {
		args = append(args, "--exception", "exceptions.yaml")
	}
	return kyverno.Run(t, folder, inputs(s, batch), args...)
}

var (
	reportLine = regexp.MustCompile(`\{"kind":"(Cluster)?(Policy)?Report".*`)
	refusal    = regexp.MustCompile(`failed to apply policies on resource (\S+) \((.*)`)
	fatal      = regexp.MustCompile(`(?m)^Error: .*|policy validation error.*|Policies Skipped.*`)
)

func readAnswers(t *testing.T, folder string, s *subject, batch []*sample, output, log []byte) map[string]*answer {
	everything := slices.Concat(output, log)
	require.Empty(t, string(fatal.Find(everything)), "kyverno did not run the batch")
	answers := map[string]*answer{}
	for _, sample := range batch {
		answers[sample.name] = &answer{Rules: map[string]ruleResult{}, Patched: readPatched(t, folder, sample.name)}
	}
	if s.isCELKind() {
		answers[wholeBatch] = &answer{Generated: readObjects(t, filepath.Join(folder, "out", s.policies[0].ID().Name+"-generated.yaml"))}
	}
	for _, match := range refusal.FindAllSubmatch(everything, -1) {
		answers[string(match[1])].Refusal = string(match[2])
	}
	for _, line := range reportLine.FindAll(output, -1) {
		var report struct {
			Results []struct {
				Policy, Rule, Message string
				Result                engine.Status
				Resources             []struct{ Name string }
				Properties            map[string]string
			}
		}
		require.NoError(t, json.Unmarshal(line, &report))
		for _, result := range report.Results {
			if result.Result == "warn" { // how a report spells the failure of a policy that is not scored
				result.Result = engine.StatusFail
			}
			require.Contains(t, answers, result.Resources[0].Name)
			name := result.Resources[0].Name
			got := ruleResult{Status: result.Result, Message: result.Message}
			if s.isCELKind() {
				result.Rule = "" // It is a word such as "exception", since these kinds have no rules.
				got.describe(result.Properties)
			}
			answers[name].Rules[filepath.Base(result.Policy)+"/"+result.Rule] = got
		}
	}
	return answers
}

// readPatched returns the object after the last policy.
func readPatched(t *testing.T, folder, name string) object {
	objects := readObjects(t, filepath.Join(folder, "out", name+"-mutated.yaml"))
	if len(objects) == 0 {
		return nil
	}
	return objects[len(objects)-1]
}

// readObjects returns none if the command wrote no such file.
func readObjects(t *testing.T, path string) (objects []object) {
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	docs, found := engine.ParseFile(path, readFile(t, path))
	require.NoError(t, found.Err())
	for _, doc := range docs {
		objects = append(objects, decode(doc.JSON()))
	}
	return objects
}
