package cel_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The first of each form is compiled alone, and the others share a program.
func TestExpressionsOfOneShapeKeepTheirOwnConstants(t *testing.T) {
	object := pod(`priority: 7, hostname: web7, containers: [{name: a, runs: 7}]`)
	for _, form := range []string{
		`object.spec.priority == %d`,
		`%d <= object.spec.priority && object.spec.priority < %[1]d + 1`,
		`object.spec.hostname.endsWith('b%d')`,
		`object.spec.?absent.orValue(%d) == 7`,
		`object.spec.containers.all(c, c.runs == %d)`,
		`object.spec.priority in [%d]`,
		`object.spec.hostname.matches('^web%d$')`,
		`variables.inner && object.spec.priority == %d`,
		`{'a': object.spec.priority == %d}.a`,
	} {
		for _, n := range []int{5, 6, 7, 8} {
			expression := fmt.Sprintf(form, n)
			variables := fmt.Sprintf(`variables: [{name: inner, expression: "object.spec.priority != %d"}], `, 100+n)
			result := apply(t, policy("ValidatingPolicy", onPods+variables+validations(expression)), object, nil)
			assert.Equal(t, n == 7, result.Allowed(), expression)
			assert.NotContains(t, said(result), "error", expression)
		}
	}
}
