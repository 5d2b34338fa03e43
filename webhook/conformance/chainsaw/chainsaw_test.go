package main

import (
	"os"
	"regexp"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachTestIsInOneSuite(t *testing.T) {
	corpus := fstest.MapFS{"cluster/validate/no-test/policy.yaml": {}}
	for _, folder := range []string{
		"cluster/validate/a", "cluster/validating-policies/a", "cluster/generate/a", "library/other/a/.chainsaw-test",
		"library/other/a/.chainsaw-test-off", "library/other-cel/a/.chainsaw-test", "library/other-gpol/a/.chainsaw-test",
		"cluster/mutating-policies/existing/a",
	} {
		corpus[folder+"/"+testFile] = &fstest.MapFile{}
	}
	tests, err := findTests(corpus)
	require.NoError(t, err)
	assert.Len(t, tests, 8)
	for suite, want := range map[string][]string{
		"admission":   {"cluster/validate/a"},
		"cel":         {"cluster/validating-policies/a"},
		"library":     {"library/other/a/.chainsaw-test"},
		"cel-library": {"library/other-cel/a/.chainsaw-test"},
		"background": {
			"cluster/generate/a", "cluster/mutating-policies/existing/a",
			"library/other/a/.chainsaw-test-off", "library/other-gpol/a/.chainsaw-test",
		},
	} {
		assert.Equal(t, want, (&selection{suite: suite}).of(tests), suite)
	}
	one := []string{"cluster/validate/a"}
	assert.Equal(t, one, (&selection{run: regexp.MustCompile("validate")}).of(tests))
	assert.Equal(t, one, (&selection{sample: one}).of(tests))
}

func TestShardsHoldEachTestOnce(t *testing.T) {
	tests := []string{"a", "b", "c", "d", "e"}
	var s selection
	var all []string
	for _, shard := range []string{"1/3", "2/3", "3/3"} {
		require.NoError(t, s.setShard(shard))
		all = append(all, s.of(tests)...)
	}
	assert.ElementsMatch(t, tests, all)
	for _, bad := range []string{"", "1", "0/2", "3/2", "a/b"} {
		assert.Error(t, s.setShard(bad), bad)
	}
}

func TestAnExcusedTestMustFailAsItsRowSays(t *testing.T) {
	listed := excuse{reason: "running-pod", symptom: "is pending || has no host"}
	for _, c := range []struct {
		passed bool
		log    string
		excuse excuse
		ok     bool
	}{
		{true, "", excuse{}, true},
		{false, "", excuse{}, false},
		{true, "has no host", listed, false},
		{false, "the Pod has\n  no host", listed, true},
		{false, "denied", listed, false},
	} {
		verdict, ok := judge(c.passed, c.log, c.excuse)
		assert.Equal(t, c.ok, ok, verdict)
	}
}

func TestExcusesAreChecked(t *testing.T) {
	_, err := parseExcuses(excusedText)
	require.NoError(t, err)
	for rows, problem := range map[string]string{
		"a\trunning-pod\ts\t":                        ":2: a row needs",
		"a\tflaky\ts\te":                             ":2: the reason",
		"a\trunning-pod\ts\te\na\trunning-pod\ts\te": ":3: the test is listed twice",
	} {
		_, err := parseExcuses("heading\n" + rows)
		assert.ErrorContains(t, err, problem)
	}
}

func TestOnlyAWholeResultOfTheSameProgramIsResumed(t *testing.T) {
	folder, saved := results(t.TempDir()), result{Test: "cluster/a", Passed: true, Stile: "one", Log: "text"}
	require.NoError(t, folder.save(saved))
	loaded, _ := folder.load(saved.Test, "one")
	assert.Equal(t, saved, loaded)
	_, found := folder.load(saved.Test, "two")
	assert.False(t, found)
	require.NoError(t, os.Truncate(folder.file(saved.Test, ".json"), 10))
	_, found = folder.load(saved.Test, "one")
	assert.False(t, found)
}

func TestASnapshotUndoesEachKindOfChange(t *testing.T) {
	at := func(key, revision string) entry { return entry{Key: []byte(key), Revision: revision} }
	s := snapshot{objects: map[string]entry{"same": at("same", "1"), "edited": at("edited", "2"), "deleted": at("deleted", "3")}}
	assert.ElementsMatch(t,
		[]change{{Put: new(at("edited", ""))}, {Put: new(at("deleted", ""))}, {Delete: new(at("created", ""))}},
		s.changes([]entry{at("same", "1"), at("edited", "4"), at("created", "5")}))
}
