//go:build e2e

package differential

import (
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/fuzz/differential/kyverno"
)

// excuse is a named difference. So that none hides another fault, each looks for its cause in the request
// or in Kyverno's own words. Where it can, it takes the cause away and wants Kyverno's result from Stile.
type excuse struct {
	name     string
	explains func(difference) bool
}

// deliberate lists the differences of docs/compatibility.md from every release.
var deliberate = []excuse{
	{"rules-after-error", rulesAfterError},
	{"empty-key", emptyKey},
	{"patch-parsed-once", patchParsedOnce},
	{"request-text", requestText},
	{"controller-version", controllerVersion},
	{"generate-error", generateError},
	{"former-trigger", formerTrigger},
	{"invalid-label", invalidLabel},
	{"number-text", numberText},
	{"wildcard-keys", wildcardKeys},
	{"document-order", documentOrder},
	{"cronjob-annotations", cronJobAnnotations},
	{"malformed-controller", malformedController},
	{"unchanged-number", unchangedNumber},
	{"merge-keeps-order", mergeKeepsOrder},
	{"merge-keeps-items", mergeKeepsItems},
}

// mendedSinceOld lists what only [kyverno.Old] does.
var mendedSinceOld = []excuse{
	{"foreach-errors", foreachErrors},
	{"foreach-preconditions", foreachPreconditions},
	{"not-equals-amount", notEqualsAmount},
	{"unchanged-is-skip", unchangedIsSkip},
	{"no-cluster", noCluster},
	{"deleted-images", deletedImages},
}

// explain names a difference from a release, or returns "".
func explain(d difference, release string) string {
	excuses := deliberate
	if release == kyverno.Old {
		excuses = slices.Concat(deliberate, mendedSinceOld)
	}
	return firstToExplain(d, excuses)
}

func firstToExplain(d difference, excuses []excuse) string {
	for _, known := range excuses {
		if known.explains(d) {
			return known.name
		}
	}
	return ""
}

func namesOf(lists ...[]excuse) (names []string) {
	for _, known := range slices.Concat(lists...) {
		names = append(names, known.name)
	}
	return names
}

func TestEachDifferenceIsDocumented(t *testing.T) {
	assert.ElementsMatch(t, namesOf(deliberate, mendedSinceOld), kyverno.Documented(t, "../../docs/compatibility.md"))
}

const (
	none    engine.Status = ""
	pass                  = engine.StatusPass
	fail                  = engine.StatusFail
	skip                  = engine.StatusSkip
	errored               = engine.StatusError
)

// rulesAfterError: Kyverno hands the rules after a failed mutation an empty object.
func rulesAfterError(d difference) bool {
	theirs, _ := d.results()
	if theirs.Status != none && !d.kyvernoErrs(`Object 'Kind' is missing`) {
		return false
	}
	for _, policy := range d.subject.policies {
		for _, rule := range policy.Rules() {
			name := policy.ID().Name + "/" + rule.Name
			if name == d.rule && rule.Type == engine.RuleMutate {
				return false
			}
			if rule.Type == engine.RuleMutate && d.kyverno.Rules[name].Status == errored {
				return d.rule != ""
			}
		}
	}
	return false
}

func emptyKey(d difference) bool {
	return d.kyvernoErrs(`expected ScalarNode but got MappingNode: node contents:\n\{"": `) && !d.is(errored, errored)
}

func patchParsedOnce(d difference) bool {
	return d.is(errored, pass) && d.kyvernoErrs(`failed to convert patchesJSON6902 to JSON: yaml: `)
}

func requestText(d difference) bool {
	return d.kyvernoErrs(`incorrect query`) && slices.ContainsFunc(places(d.sample.object), func(p place) bool {
		text, _ := p.get().(string)
		return strings.Contains(text, "}}")
	})
}

func noCluster(d difference) bool {
	return d.is(errored, skip) && d.kyvernoErrs(`Handler factory requires a client`) && d.stileSays(`^preconditions not met`)
}

var unresolvedField = regexp.MustCompile(`^failed to generate: (?:element \d+ of foreach[^:]*: )?failed to resolve request\.object\.([\w.]+): Unknown key`)

func generateError(d difference) bool {
	if !d.is(pass, errored) {
		return false
	}
	if field := unresolvedField.FindStringSubmatch(d.stile.Rules[d.rule].Message); field != nil {
		return at(d.sample.object, strings.Split(field[1], ".")...) == nil
	}
	return d.stileSays(`^failed to generate: .*(there is no source for this look-up|failed to load context entry .* not null)$`)
}

// formerTrigger: Kyverno fails a generate rule that only the old object matches.
func formerTrigger(d difference) bool {
	return d.is(fail, none) && d.isGenerate() && d.sample.old != nil &&
		d.statusWith(func(s *sample) { s.object = s.old }) != none
}

func invalidLabel(d difference) bool {
	labels, _ := at(d.sample.object, "metadata", "labels").(object)
	return (d.is(none, pass) || d.is(fail, pass) && d.isGenerate()) && slices.ContainsFunc(sortedKeys(labels), func(key string) bool {
		text, _ := labels[key].(string)
		return validation.IsValidLabelValue(text) != nil &&
			d.statusWith(func(s *sample) { delete(at(s.object, "metadata", "labels").(object), key) }) == none
	})
}

// foreachErrors: without the elements that err, the two agree.
func foreachErrors(d difference) bool {
	return d.stile.Rules[d.rule].Status == errored && d.stileSays(`^validation failure: `) && d.agreesWithout(3, isItem)
}

func foreachPreconditions(d difference) bool {
	return d.kyvernoErrs(`^validation failure: failed to evaluate preconditions: `)
}

// notEqualsAmount: 1.17 finds a quantity not unequal to a text that is none.
func notEqualsAmount(d difference) bool {
	isAmount := func(v any) bool {
		text, _ := v.(string)
		_, err := resource.ParseQuantity(text)
		return err == nil
	}
	return d.rule != "" && strings.Contains(string(d.subject.text), "NotEquals") && d.is(pass, fail) && d.sample.old != nil &&
		d.statusWith(func(s *sample) {
			for _, p := range places(s.old) {
				if now := at(s.object, p.path...); isAmount(now) && !isAmount(p.get()) {
					p.set(now)
				}
			}
		}) == pass
}

// numberText: Kyverno matches a wildcard against 0E+00, not 0.
func numberText(d difference) bool {
	return d.is(fail, pass) && d.agreesAfter(func(p place) bool {
		number, ok := p.get().(float64)
		if ok {
			p.set(exponentForm(number))
		}
		return ok
	})
}

// wildcardKeys: with one of the keys that a wildcard matches, the two agree.
func wildcardKeys(d difference) bool {
	for _, written := range places(object{"specs": d.subject.specs}) {
		key := anchored.ReplaceAllString(written.key, "$1")
		if !strings.Contains(key, "*") || written.step != written.key {
			continue
		}
		glob := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(key), `\*`, ".*") + "$")
		matches := func(p place) bool {
			return (p.owner == "labels" || p.owner == "annotations") && glob.MatchString(p.key)
		}
		if count := len(filter(places(d.sample.object), matches)); count > 1 && d.agreesWithout(count-1, matches) {
			return true
		}
		if d.is(pass, fail) && d.agreesWithout(1, func(p place) bool { return matches(p) && p.get() == nil }) {
			return true // Kyverno overlooks a key whose value is null.
		}
	}
	return false
}

// documentOrder: the policy takes the first of images.containers.*, and another order gives Kyverno's result.
func documentOrder(d difference) bool {
	return regexp.MustCompile(`images\.containers\.\*\S* \| \[0\]`).Match(d.subject.text) && d.agreesAfter(func(p place) bool {
		if !isItem(p) || p.key != "containers" {
			return false
		}
		list := p.holder.([]any)
		list[0], list[p.step.(int)] = p.get(), list[0]
		return true
	})
}

func cronJobAnnotations(d difference) bool {
	return d.sample.object["kind"] == "CronJob" && d.stileSays(`It violates PodSecurity`) &&
		d.agreesWithout(1, func(p place) bool { return p.key == "annotations" && slices.Contains(p.path, "template") })
}

// malformedController: a field outside the Pod template has the wrong type.
func malformedController(d difference) bool {
	if d.sample.object["kind"] == "Pod" {
		return false
	}
	if d.kyvernoErrs(`^Error while getting new resource: json: cannot unmarshal`) {
		return !d.kyvernoErrs(`\.template\.(spec|metadata)`)
	}
	return d.kyvernoErrs(`invalid image config$`) && slices.ContainsFunc(places(d.sample.object), func(p place) bool {
		_, isObject := p.get().(object)
		return !isObject && slices.Contains([]string{"spec", "spec/jobTemplate", "spec/jobTemplate/spec"}, strings.Join(p.path, "/"))
	})
}

// unchangedIsSkip: 1.17 passes a foreach whose steps undo each other.
func unchangedIsSkip(d difference) bool {
	return d.is(pass, skip) && strings.Contains(string(d.subject.text), "foreach:") && reflect.DeepEqual(d.kyverno.Patched, d.stile.Patched)
}

// unchangedNumber: the command reads a number as a float, and as an integer after a patch, so the two seem to differ.
func unchangedNumber(d difference) bool {
	return unchangedIsSkip(d) && slices.ContainsFunc(places(d.sample.object), func(p place) bool {
		_, isNumber := p.get().(float64)
		return isNumber
	})
}

// controllerVersion: Kyverno's controller rules are only for v1.
func controllerVersion(d difference) bool {
	apiVersion, _ := d.sample.object["apiVersion"].(string)
	theirs, _ := d.results()
	return theirs.Status == none && strings.Contains(d.rule, "/autogen-") && path.Base(apiVersion) != "v1"
}

// deletedImages: 1.17 gives a deletion the images that a creation has.
func deletedImages(d difference) bool {
	return d.rule != "" && d.sample.operation == engine.Delete && regexp.MustCompile(`\bimages\.`).Match(d.subject.text)
}

// mergeKeepsOrder: the lists have the same items, and only Stile has the request's in their order.
func mergeKeepsOrder(d difference) bool {
	return (d.rule == "" || d.is(pass, skip)) && d.patchedDifferOnlyIn(isReordered)
}

// mergeKeepsItems: the objects differ only in lists that Kubernetes would reject.
func mergeKeepsItems(d difference) bool {
	if len(d.kyverno.Patched) == 0 { // A later rule erred, so there is no object to compare.
		return d.is(pass, skip) && d.kyvernoErred() && slices.ContainsFunc(places(d.sample.object), func(p place) bool {
			items, _ := p.get().([]any)
			return hasUnkeyedItem(lists{key: p.key, request: items})
		})
	}
	return d.patchedDifferOnlyIn(func(l lists) bool { return isReordered(l) || (hasUnkeyedItem(l) && keepsItems(l)) })
}
