//go:build e2e

package differential

import (
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/fuzz/differential/kyverno"
)

// deliberateInCEL lists the differences of docs/cel.md from every release.
var deliberateInCEL = []excuse{
	{"exception-error", exceptionError},
	{"exception-for-another", exceptionForAnother},
	{"other-namespace", otherNamespace},
	{"absent-object", absentObject},
	{"error-then-failure", errorThenFailure},
	{"error-under-ignore", errorUnderIgnore},
	{"message-fallback", messageFallback},
	{"controller-name", controllerName},
	{"template-metadata", templateMetadata},
	{"unused-default", unusedDefault},
	{"exact-integers", exactIntegers},
	{"marshal-null", marshalNull},
	{"marshal-nested", marshalNested},
	{"certificate-fields", certificateFields},
	{"random-syntax", randomSyntax},
}

func explainInCEL(d difference, release string) string {
	excuses := deliberateInCEL
	if release == kyverno.Old {
		excuses = slices.Concat(deliberateInCEL, mendedInCELSinceOld)
	}
	if !d.subject.isCELKind() {
		excuses = slices.Concat(excuses, []excuse{{"controller-version", controllerVersion}})
	}
	return firstToExplain(d, excuses)
}

func TestEachDifferenceInCELIsDocumented(t *testing.T) {
	assert.ElementsMatch(t, namesOf(deliberateInCEL, mendedInCELSinceOld), kyverno.Documented(t, "../../docs/cel.md"))
}

func (d difference) policyHas(text string) bool {
	return strings.Contains(string(d.subject.text), text)
}

// exceptionError: the request meets the exception whose condition reads a field that no object has.
func exceptionError(d difference) bool {
	return d.subject.exceptions != nil && strings.HasSuffix(d.sample.name, "88") && d.kyvernoErrs(`no such key: (absent|spec)$`)
}

// exceptionForAnother: the command gives a GeneratingPolicy the exception that names another policy.
func exceptionForAnother(d difference) bool {
	theirs, _ := d.results()
	return d.subject.has(engine.RuleGenerate) && strings.HasSuffix(theirs.Message, "policy exception: exceptions/exception-7")
}

func otherNamespace(d difference) bool {
	own := d.subject.policies[0].ID().Namespace
	_, ours := d.results()
	return own != "" && metadataOf(d.sample.object)["namespace"] != own && ours.Status == none
}

// absentObject: with an empty object in place of the one that the operation lacks, the two agree.
func absentObject(d difference) bool {
	if d.rule == "" || d.sample.operation == engine.Update {
		return false
	}
	if d.sample.operation == engine.Delete {
		// A deletion cannot be given an object, so here the policy's text is the evidence.
		return regexp.MustCompile(`\bobject [=!]= null`).Match(d.subject.text)
	}
	other := d.sample.copied()
	other.hasEmptyForAbsent = true
	theirs, ours := d.kyverno.Rules[d.rule], d.askAgain(other).Rules[d.rule]
	return theirs.Status == ours.Status && theirs.Detail == ours.Detail
}

// errorThenFailure: under Ignore, an error comes before a failure, or is in an audit annotation.
func errorThenFailure(d difference) bool {
	theirs, ours := d.results()
	index := regexp.MustCompile(`"cel.validationIndex":"\d+"`)
	return d.is(errored, fail) && d.policyHas("failurePolicy: Ignore") && index.FindString(theirs.Detail) <= index.FindString(ours.Detail)
}

// errorUnderIgnore: Kyverno makes a failure of an error in validate.cel, whatever the failure policy.
func errorUnderIgnore(d difference) bool {
	theirs, _ := d.results()
	return d.is(fail, errored) && !d.subject.isCELKind() && d.policyHas("failurePolicy: Ignore") && strings.Contains(theirs.Message, "resulted in error: ")
}

func messageFallback(d difference) bool {
	theirs, ours := d.results()
	return d.is(fail, fail) && strings.HasPrefix(theirs.Message, "failed to evaluate message expression: ") &&
		reflect.DeepEqual(decode([]byte(theirs.Detail))["properties"], decode([]byte(ours.Detail))["properties"])
}

func (d difference) podTemplate() (template object, isController bool) {
	template, _ = at(d.sample.object, "spec", "template").(object)
	if d.sample.object["kind"] == "CronJob" {
		template, _ = at(d.sample.object, "spec", "jobTemplate", "spec", "template").(object)
	}
	return template, slices.Contains(controllerKinds, d.sample.object["kind"].(string))
}

// controllerName: Kyverno looks for the name, or in validate.cel the namespace, in the Pod template.
func controllerName(d difference) bool {
	theirs, _ := d.results()
	_, isController := d.podTemplate()
	key := regexp.MustCompile(`no such key: (name|namespace)\b`).FindStringSubmatch(theirs.Message)
	return isController && key != nil && d.policyHas("object.metadata."+key[1])
}

// templateMetadata: the template has no metadata, or a mutation sets some.
func templateMetadata(d difference) bool {
	theirs, _ := d.results()
	template, isController := d.podTemplate()
	lacks := func(keys string) bool {
		return regexp.MustCompile(`no such key: (` + keys + `)\b`).MatchString(theirs.Message)
	}
	isMissing := (template["metadata"] == nil && lacks("metadata")) || (template == nil && lacks("spec|template|jobTemplate"))
	return isController && (isMissing || d.kyvernoErrs(`unexpected type name "Object\.metadata`))
}

func unusedDefault(d difference) bool {
	return d.is(errored, pass) && strings.HasSuffix(d.subject.name, ".orValue($map2.a)") && at(d.sample.object, "spec", "map2", "a") == nil
}

func exactIntegers(d difference) bool {
	text, _ := d.kyverno.Patched["value"].(string)
	number, err := strconv.ParseFloat(text, 64)
	return d.rule == "" && err == nil && math.Abs(number) >= 1<<53 && d.stile.Patched["value"] == number
}

func marshalNull(d difference) bool {
	ours, _ := d.stile.Patched["value"].(string)
	return d.rule == "" && d.policyHas("json.marshal(") && d.kyverno.Patched["value"] == strings.ReplaceAll(ours, "null", "0")
}

func marshalNested(d difference) bool {
	return d.is(errored, pass) && d.kyvernoErrs(`json: unsupported type: map\[interface \{\}\]interface \{\}$`)
}

// certificateFields: apart from a long serial number, Stile has all that Kyverno has.
func certificateFields(d difference) bool {
	if d.rule != "" || !d.policyHas("x509.decode(") {
		return false
	}
	isLong := func(serial any) bool {
		number, _ := serial.(float64)
		return number >= 1<<63
	}
	theirs, isWhole := d.kyverno.Patched["value"].(object)
	if !isWhole {
		return d.policyHas(".SerialNumber") && isLong(d.stile.Patched["value"])
	}
	ours := clone(d.stile.Patched["value"].(object))
	if isLong(ours["SerialNumber"]) {
		ours["SerialNumber"] = theirs["SerialNumber"]
	}
	maps.DeleteFunc(ours, func(key string, _ any) bool {
		_, isShared := theirs[key]
		return !isShared
	})
	return reflect.DeepEqual(theirs, ours)
}

func randomSyntax(d difference) bool {
	return d.is(errored, pass) && d.policyHas("random(") && d.kyvernoErrs(`error parsing regexp: invalid escape sequence`)
}
