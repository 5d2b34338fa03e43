package suite

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// patched returns what a row's patchedResources is about, the rule's target or
// else the resource, and its entry in that file or nil.
func (j *judgement) patched(f finding) (got tidied, expected *offline.Resource, err error) {
	// A mutation may change the name or the namespace, so the object says which entry it is.
	entries := j.files[j.row.PatchedResources].byID
	object := f.outcome.ObjectAfter(f.Policy)
	if f.outcome.IsPinned && f.Policy.VerifiesImages(f.Rule) {
		object = f.outcome.Object
	}
	got, err = tidyObject(object)
	expected = entries[offline.IDOf(got)]
	if f.PatchedTarget == nil || err != nil {
		return got, expected, err
	}
	target, err := tidyObject(f.PatchedTarget)
	// A row about the trigger may expect the trigger itself, which stays as it is.
	if entry := entries[offline.IDOf(target)]; entry != nil || expected == nil || f.outcome.Resource != j.resource {
		return target, entry, err
	}
	return got, expected, err
}

// isPassedOver reports whether Kyverno would not look at a result at all, because
// the row's patchedResources lacks the resource.
func (j *judgement) isPassedOver(f finding) bool {
	if j.row.PatchedResources == "" || j.row.FailOnMissingResources || f.Type == engine.RuleGenerate {
		return false
	}
	_, expected, err := j.patched(f)
	return err == nil && expected == nil
}

// expectsMismatch recognizes how older suites say that a mutation does not give
// a file: `result: fail`, with a patchedResources that lacks the resource.
func (j *judgement) expectsMismatch(f finding) bool {
	return f.Type == engine.RuleMutate && f.Rule != "" && f.Status == engine.StatusPass && j.row.Result == engine.StatusFail && j.isPassedOver(f)
}

// failsByDifference reports whether Kyverno would take a row's `result: fail` as
// met because the mutation, which passed, gives another object than the file's.
func (j *judgement) failsByDifference(f finding) bool {
	if f.Type != engine.RuleMutate || f.Status != engine.StatusPass || j.row.Result != engine.StatusFail || j.row.PatchedResources == "" {
		return false
	}
	got, expected, err := j.patched(f)
	if err != nil || expected == nil {
		return false
	}
	want, err := tidyObject(expected.JSON)
	return err == nil && !want.equal(got)
}

func (j *judgement) comparePatched(f finding) {
	got, expected, err := j.patched(f)
	switch {
	case err != nil:
		j.fail(err.Error())
	case expected != nil:
		j.compare("patched", expected, got, func(t tidied) tidied { return t })
	case j.row.FailOnMissingResources:
		j.fail(lacks(j.row.PatchedResources, got))
	case f.Rule == "" && j.fileIsUsed(): // For a policy in CEL, Kyverno checks the result and counts the row as met.
	case j.row.Result == engine.StatusPass && j.check.Failure == "": // A row that expects no mutation need not list the resource again.
		j.check.failUnchecked(lacks(j.row.PatchedResources, got))
	}
}

// fileIsUsed reports whether the row's patchedResources has some resource of the test.
func (j *judgement) fileIsUsed() bool {
	return slices.ContainsFunc(j.triggers, func(r *offline.Resource) bool { return j.files[j.row.PatchedResources].byID[r.ID] != nil })
}

// compareGenerated wants each generated object in one of the row's files. They
// may hold more, because the rows of several triggers can share them.
func (j *judgement) compareGenerated(f finding) {
	files := j.row.GeneratedResources
	if len(files) == 0 || (f.Status != engine.StatusPass && len(f.Generated) == 0) {
		return
	}
	if len(f.Generated) == 0 {
		j.check.failUnchecked("the rule generates nothing to compare with " + strings.Join(files, ", "))
	}
	for _, object := range f.Generated {
		got, err := tidyObject(object)
		if err != nil {
			j.fail(err.Error())
			return
		}
		id, before, met := offline.IDOf(got), j.check, false
		j.fail(lacks(strings.Join(files, ", "), got))
		for _, file := range files {
			if expected := j.files[file].find(id); expected != nil && !met {
				met = j.compare("generated", expected, got, tidied.withoutOrigin)
			}
		}
		if !met {
			return
		}
		j.check = before
	}
}

// compare fails the check unless the objects are equal in what view keeps.
func (j *judgement) compare(what string, expected *offline.Resource, got tidied, view func(tidied) tidied) bool {
	want, err := tidyObject(expected.JSON)
	if want, got = view(want), view(got); err == nil && want.equal(got) {
		return true
	}
	j.fail(fmt.Sprintf("the %s resource differs from %s", what, expected.Doc.Position("")))
	j.check.WantObject, j.check.GotObject = []byte(show(want)), []byte(show(got))
	return false
}

// equal falls back on the text, in which 1 and 1.0 are the same.
func (t tidied) equal(other tidied) bool {
	return reflect.DeepEqual(t, other) || show(t) == show(other)
}

func (j *judgement) fail(failure string) { j.check.Failure, j.check.Unchecked = failure, false }

func lacks(file string, object tidied) string {
	id := offline.IDOf(object)
	return fmt.Sprintf("%s has no %s %s", file, id.APIVersion, id)
}
