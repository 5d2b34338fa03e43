//go:build e2e && linux

package images

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// verdict is the worst result for one Pod. Its status is "none" if there is no result.
type verdict struct{ status, message string }

// contest gives the same policies and Pods to Stile's command and to the Kyverno on PATH.
type contest struct {
	*testing.T
	room    stockroom
	version string
	// cluster, if set, holds the Pods.
	cluster *cluster
	counts  map[string]int
}

func newContest(t *testing.T, room stockroom) contest {
	output, err := offlineCommand(t, "kyverno", "version").CombinedOutput()
	require.NoError(t, err, "%s", output)
	c := contest{T: t, room: room, version: string(regexp.MustCompile(`[\d.]+`).Find(output)), counts: map[string]int{}}
	t.Cleanup(func() { t.Logf("Kyverno %s: %v", c.version, c.counts) })
	return c
}

func TestAgreesWithKyvernoApartFromItsFaults(t *testing.T) {
	if rerunsOffline(t) {
		return
	}
	c := newContest(t, newStockroom(t))
	for _, comparisons := range [][]comparison{c.room.classicComparisons(), c.room.celComparisons()} {
		// Each policy is matched against each Pod, so a few runs are faster than one.
		for some := range slices.Chunk(comparisons, 12) {
			c.compare(some)
		}
	}
}

func (c contest) compare(comparisons []comparison) {
	type question struct{ pod, title, want, policy string }
	var questions []question
	var policies, pods []string
	for _, each := range comparisons {
		policies = append(policies, each.policy)
		for i, pair := range strings.Fields(each.want) {
			images, want, _ := strings.Cut(pair, "=")
			name := fmt.Sprint(each.name, ".", i)
			pods = append(pods, pod(each.name, name, "", c.room.images(images)...))
			questions = append(questions, question{name, each.name + "/" + images, want, each.policy})
		}
	}
	arguments := append(c.offer(pods), c.write(policies), "--registry", "--policy-report", "--output-format=json")
	ofStile, _ := c.apply(stileProgram(), arguments...)
	ofKyverno, log := c.apply("kyverno", append(arguments, "-v=2")...)
	for _, q := range questions {
		ours, theirs := ofStile(q.pod), ofKyverno(q.pod)
		assert.Equal(c, q.want, ours.status, "%s: %s", q.title, ours.message)
		if strings.Contains(log, "Failed to initialize TUF client") && strings.Contains(q.policy, "cosign: {") && strings.Contains(q.policy, "Signatures(") {
			c.counts["not compared, since it needs the public TUF repository even for a key"]++
			assert.Regexp(c, `^1\.17\.`, c.version)
		} else {
			c.counts[c.explain(q.title, ours, theirs, log)]++
		}
	}
}

// explain names the fault behind a difference, and fails if there is none or if a fault has gone.
func (c contest) explain(title string, ours, theirs verdict, log string) string {
	agrees := ours.status == theirs.status
	if strings.HasPrefix(title, dataPolicy+"/") && ours.status == "fail" {
		var ourData, theirData map[string]any
		require.NoError(c, json.Unmarshal([]byte(ours.message), &ourData), title)
		require.NoError(c, json.Unmarshal([]byte(theirs.message), &theirData), title)
		agrees = assert.ObjectsAreEqual(ourData, theirData)
	}
	for _, f := range faults {
		if slices.Contains(f.cases, title) && strings.HasPrefix(c.version, f.only) {
			assert.False(c, agrees, "%s: the fault has gone: %s", title, f.name)
			assert.Equal(c, f.status, theirs.status, title)
			assert.True(c, regexp.MustCompile(f.evidence).MatchString(theirs.message+log), "%s: %q is not in %q or the log", title, f.evidence, theirs.message)
			return f.name
		}
	}
	assert.True(c, agrees, "%s\nStile: %v\nKyverno: %v", title, ours, theirs)
	return "agree"
}

// offer gives the flags that name the Pods.
func (c contest) offer(pods []string) []string {
	if c.cluster == nil {
		return []string{"--resource", c.write(pods)}
	}
	for _, pod := range pods {
		c.cluster.apply(pod)
	}
	return []string{"--cluster", "--kubeconfig", c.cluster.kubeconfig, "--namespace=shop"}
}

func (c contest) write(documents []string) (path string) {
	path = filepath.Join(c.TempDir(), "documents.yaml")
	// The comments keep a reader from taking a document for JSON.
	require.NoError(c, os.WriteFile(path, withoutTabs("# YAML\n"+strings.Join(documents, "\n---\n# YAML\n")), 0o600))
	return path
}

// apply gives the verdicts by the Pods' names, which start with those of their policies.
func (c contest) apply(program string, arguments ...string) (verdictOf func(pod string) verdict, log string) {
	command := offlineCommand(c.T, program, append([]string{"apply"}, arguments...)...)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, _ := command.Output() // Some Pods fail.
	start := regexp.MustCompile(`(?m)^\{`).FindIndex(stdout)
	require.NotNil(c, start, "%s: %s%s", program, stdout, stderr.String())
	log = string(stdout[:start[0]]) + stderr.String()
	require.NotRegexp(c, "Policies Skipped|Invalid Policies", log)
	verdicts, ranks := map[string]verdict{}, []string{"skip", "pass", "error", "fail"}
	for reports := json.NewDecoder(strings.NewReader(strings.ReplaceAll(string(stdout[start[0]:]), "\n---\n", "\n"))); reports.More(); {
		var report struct {
			Results []struct {
				Policy, Result, Message string
				Resources               []struct{ Name string }
			}
		}
		require.NoError(c, reports.Decode(&report), "%s", stdout)
		for _, result := range report.Results {
			name := result.Resources[0].Name
			if strings.HasPrefix(name, result.Policy+".") && slices.Index(ranks, result.Result) > slices.Index(ranks, verdicts[name].status) {
				verdicts[name] = verdict{result.Result, result.Message}
			}
		}
	}
	return func(pod string) verdict { return cmp.Or(verdicts[pod], verdict{status: "none"}) }, log
}
