//go:build e2e

package differential

import (
	"regexp"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// mendedInCELSinceOld lists what only [kyverno.Old] does.
var mendedInCELSinceOld = []excuse{
	{"missing-function", missingFunction},
	{"negative-argument", negativeArgument},
	{"localhost-registry", localhostRegistry},
	{"absent-is-error", absentIsError},
	{"unmapped-kind", unmappedKind},
	{"partial-exception", partialException},
	{"only-creation", onlyCreation},
	{"newer-field", newerField},
	{"annotations-on-pass", annotationsOnPass},
	{"parameters-panic", parametersPanic},
}

// missingFunction: the command does not compile the policy, for want of a library, an overload or request.object.
func missingFunction(d difference) bool {
	isRefused := regexp.MustCompile(`^failed to compile policy .*(undeclared reference to|found no matching overload|undefined field 'object')`)
	return isRefused.MatchString(d.kyverno.Refusal) || d.kyvernoErrs(`no such attribute\(s\): (globalContext|resource)$`)
}

func negativeArgument(d difference) bool {
	index, _ := at(d.sample.object, "spec", "index").(float64)
	return d.is(pass, errored) && index < 0 && d.stileSays(`must be non-negative|index out of range`)
}

func localhostRegistry(d difference) bool {
	image, _ := at(d.sample.object, "spec", "image").(string)
	return d.rule == "" && strings.HasPrefix(image, "localhost/")
}

func absentIsError(d difference) bool {
	return d.kyvernoErrs(`failed to get resource: .* not found|not implemented`)
}

func unmappedKind(d difference) bool {
	return strings.HasPrefix(d.kyverno.Refusal, "failed to map gvk to gvr ")
}

// partialException: the request meets an exception that lists images or values.
func partialException(d difference) bool {
	theirs, ours := d.results()
	hasPartial := regexp.MustCompile(`policy exception: .*exception-[45]`).MatchString
	if d.subject.has(engine.RuleMutate) {
		return hasPartial(theirs.Message)
	}
	return hasPartial(ours.Message)
}

// onlyCreation: as a creation, the request gets Kyverno's result.
func onlyCreation(d difference) bool {
	return d.rule != "" && d.subject.isCELKind() && d.sample.operation != engine.Create && d.statusWith(func(s *sample) {
		s.operation, s.old, s.hasEmptyForAbsent = engine.Create, nil, true
	}) == d.kyverno.Rules[d.rule].Status
}

// newerField: the command gives no result at all for a mutating or generating policy with such a field.
func newerField(d difference) bool {
	hasField := regexp.MustCompile(`\b(mutateExisting|useServerSideApply|auditAnnotations|interpolate):`).Match(d.subject.text)
	return len(d.kyverno.Rules) == 0 && hasField && d.subject.isCELKind() && !d.subject.has(engine.RuleValidate)
}

func annotationsOnPass(d difference) bool {
	theirs, _ := d.results()
	return d.is(pass, pass) && theirs.Detail == "" && d.policyHas("auditAnnotations:")
}

func parametersPanic(d difference) bool {
	return strings.HasPrefix(d.kyverno.Refusal, "panic: ") && d.policyHas("paramKind:")
}
