package jobs

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// when is one way in which a row of the table comes about, and the fate for each kind of policy.
type when struct {
	how                           string
	situation                     situation
	rule                          engine.Job
	kyvernoRule, generatingPolicy fate
}

// documented is the table under "Generation" in docs/background.md, row by row.
var documented = []struct {
	row   string
	cases []when
}{
	{"It is edited or deleted, also while no replica runs", []when{
		{"by anyone", situation{outcome: stillWanted, causes: drifted}, engine.Job{}, rewrite, rewrite},
	}},
	{"The rule's data, the trigger or the source changes", []when{
		{"the data", situation{outcome: stillWanted, causes: policyChanged}, engine.Job{}, rewrite, rewrite},
		{"the trigger", situation{outcome: stillWanted, causes: updated}, engine.Job{}, rewrite, rewrite},
		{"the source", situation{outcome: stillWanted, causes: sourceChanged, isCopy: true}, engine.Job{}, rewrite, rewrite},
	}},
	{"The trigger is deleted, or changed so that the rule no longer applies", []when{
		{"deleted", situation{outcome: triggerDeleted, causes: recheck}, engine.Job{}, remove, remove},
		{"no match", situation{outcome: unmatched, causes: updated, isOlderThanPolicy: true}, engine.Job{}, remove, remove},
		{"false preconditions", situation{outcome: skipped, causes: updated}, engine.Job{}, remove, remove},
		{"no match after a break", situation{outcome: unmatched, causes: takeover | recheck}, engine.Job{}, remove, remove},
	}},
	{"The source is deleted, or `cloneList` no longer selects it", []when{
		{"deleted", situation{outcome: sourceMissing, causes: sourceChanged, isCopy: true}, engine.Job{}, removeIfSourceIsGone, removeIfSourceIsGone},
		{"not selected", situation{outcome: othersWanted, causes: sourceChanged, isCopy: true, isDeselected: true}, engine.Job{}, remove, remove},
	}},
	{"The rule or the policy is deleted, also while no replica runs", []when{
		{"data", situation{outcome: ruleDeleted}, engine.Job{OrphanClones: true}, remove, remove},
		{"orphanDownstreamOnPolicyDelete", situation{outcome: ruleDeleted}, engine.Job{Orphan: true}, keep, keep},
		{"a copy by clone or a GeneratingPolicy", situation{outcome: ruleDeleted, isCopy: true}, engine.Job{OrphanClones: true}, keep, keep},
		{"a copy by cloneList", situation{outcome: ruleDeleted, isCopy: true}, engine.Job{}, remove, remove},
	}},
	{"The rule is edited to make another object", []when{
		{"another name", situation{outcome: othersWanted, causes: existing | policyChanged}, engine.Job{}, orphan, remove},
	}},
	{"A change of the trigger makes the rule name other objects, as when a `foreach` list shrinks", []when{
		{"a shorter list", situation{outcome: othersWanted, causes: updated}, engine.Job{}, removeIfSourceIsGone, remove},
	}},
}

func (w when) fate(synchronize, isCEL bool) fate {
	w.rule.Synchronize = synchronize
	w.situation.job = &job{Job: w.rule, hasStoredTriggers: true, isCEL: isCEL}
	return fateOf(w.situation)
}

func (w when) check(t *testing.T) {
	assert.Equal(t, w.kyvernoRule, w.fate(true, false), "%s, for a kyverno.io rule", w.how)
	assert.Equal(t, w.generatingPolicy, w.fate(true, true), "%s, for a GeneratingPolicy", w.how)
	assert.Equal(t, []fate{keep, keep}, []fate{w.fate(false, false), w.fate(false, true)}, "%s, without synchronize", w.how)
}

func TestTheFateOfAGeneratedObjectIsAsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/background.md")
	require.NoError(t, err)
	table := regexp.MustCompile("(?m)^\\| With `synchronize`, when .*\n.*\n((?:\\|.*\n)+)").FindSubmatch(page)
	require.NotNil(t, table)
	rows := regexp.MustCompile(`(?m)^\| (.*?) \|`).FindAllSubmatch(table[1], -1)
	require.Len(t, rows, len(documented))
	for i, d := range documented {
		t.Run(d.row, func(t *testing.T) {
			assert.Equal(t, string(rows[i][1]), d.row)
			for _, w := range d.cases {
				w.check(t)
			}
		})
	}
}

func TestADoubtKeepsAGeneratedObject(t *testing.T) {
	for _, w := range []when{
		{"an exception", situation{outcome: excepted, causes: updated}, engine.Job{}, keep, keep},
		{"false preconditions at a check", situation{outcome: skipped, causes: periodic | recheck}, engine.Job{}, keep, keep},
		{"false preconditions after an edit of the policy", situation{outcome: skipped, causes: policyChanged}, engine.Job{}, keep, remove},
		{"an earlier policy of that name made it", situation{outcome: unmatched, causes: recheck, isOlderThanPolicy: true}, engine.Job{}, keep, keep},
		{"the rule reads the user", situation{outcome: unmatched, causes: updated}, engine.Job{ReadsRequest: true}, keep, keep},
		{"the name may be random", situation{outcome: othersWanted, causes: policyChanged}, engine.Job{Varies: true}, removeIfSourceIsGone, removeIfSourceIsGone},
		{"a copy from other sources", situation{outcome: othersWanted, causes: sourceChanged, isCopy: true}, engine.Job{}, removeIfSourceIsGone, remove},
	} {
		w.check(t)
	}
	onDeletion := &job{Job: engine.Job{Synchronize: true}}
	for _, outcome := range []outcome{triggerDeleted, unmatched} {
		assert.Equal(t, keep, fateOf(situation{job: onDeletion, outcome: outcome, causes: updated}), "the trigger was a deletion or a subresource")
	}
}

func TestOnlyAGeneratingPolicyRewritesWithoutSynchronize(t *testing.T) {
	w := when{situation: situation{outcome: stillWanted, causes: updated, isFired: true}}
	assert.Equal(t, keep, w.fate(false, false))
	assert.Equal(t, rewrite, w.fate(false, true))
	w.situation.causes = existing
	assert.Equal(t, keep, w.fate(false, true), "the trigger was not written")
}
