package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// numbered joins count copies of format, each with its number.
func numbered(format string, count int) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ", ")
}

func TestOneExpressionGivesTwentyFindings(t *testing.T) {
	assert.Len(t, check(deny("{{ request.object.spec.["+numbered("nope%d", 25)+"] }}"), nil), 20)
}

func TestTheSearchForConflictsIsBounded(t *testing.T) {
	set := func(name, namespaces, labels string) string {
		return policy(name, "kinds: [Pod], namespaces: ["+namespaces+"]", "mutate: {patchStrategicMerge: {metadata: {labels: {"+labels+"}}}}")
	}
	wide := set("a", numbered("n%d", 257), "k: a")
	assert.Len(t, check(wide+set("b", "n255", "k: b"), nil), 1)
	assert.Empty(t, check(wide+set("b", "n256", "k: b"), nil), "past 256 namespaces")

	many := set("a", numbered("n%d", 200), numbered("k%02d: a", 60))
	assert.Len(t, check(many+set("b", "n0", "k49: b"), nil), 1)
	assert.Empty(t, check(many+set("b", "n0", "k59: b"), nil), "past 10,000 settings")

	for length, want := range map[int]int{1000: 1, 1024: 0} {
		key := "? " + strings.Repeat("k", length)
		assert.Len(t, check(set("a", "n0", key+" : a")+set("b", "n0", key+" : b"), nil), want, "a path of over 1,024 bytes")
	}
}

func TestAPolicyInCELIsCheckedForItsFirstKinds(t *testing.T) {
	assert.Len(t, check(inCEL(strings.Repeat("pods, ", 255)+"pod", "true"), nil), 1)
	assert.Empty(t, check(inCEL(strings.Repeat("pods, ", 256)+"pod", "true"), nil))
}

func TestAFieldsHomeIsSoughtFourLevelsDown(t *testing.T) {
	for depth, want := range map[int]string{4: "error unknown-field: it belongs under a.a.a.a", 5: "warning unknown-field: the fields here are a"} {
		schema := strings.Repeat("{type: object, properties: {a: ", depth) + "{type: object, properties: {hidden: {type: string}}}" + strings.Repeat("}}", depth)
		definition := strings.Replace(widgets, "{type: object, properties: {colour: {type: string}, free: {type: object, x-kubernetes-preserve-unknown-fields: true}}}", schema, 1)
		assert.Equal(t, []string{want}, check(policy("p", "kinds: [Widget]", "validate: {pattern: {spec: {hidden: a}}}")+definition, nil))
	}
}

func TestAValueOfTooManyTypesIsUnknown(t *testing.T) {
	for kinds, want := range map[int]int{64: 1, 65: 0} {
		text := policy("p", "kinds: ["+numbered("Widget%d", kinds)+"]", "validate: {pattern: {spec: {nope: a}}}")
		for i := range kinds {
			text += strings.NewReplacer("Widget", fmt.Sprint("Widget", i), "widgets", fmt.Sprint("widgets", i)).Replace(widgets)
		}
		assert.Len(t, check(text, nil), want, kinds)
	}
}
