package compile_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// pinning is a script that pins an object when it mutates, and insists on that when it validates.
type pinning struct{}

func (pinning) Needs() program.Needs               { return 0 }
func (pinning) Triggers() []program.Trigger        { return nil }
func (pinning) Matches(eval.Session) (bool, error) { return true, nil }

func (pinning) Run(s eval.Session) eval.Outcome {
	object := &s.Subject().Object
	if s.Phase() == program.Mutate {
		*object = s.Env().Arena.With(*object, "pinned", value.True)
	}
	if !object.Get("pinned").IsTrue() {
		return eval.Outcome{Status: verdict.Fail, Message: "not pinned"}
	}
	return eval.Outcome{Status: verdict.Pass}
}

func pinningAs(field string, phases program.Phase) compile.Extension {
	return compile.Extension{Bodies: map[string]func(cursor.Node, *program.Rule){
		field: func(_ cursor.Node, rule *program.Rule) {
			rule.Phases, rule.Script, rule.Validation = phases, pinning{}, new(program.Validation)
		},
	}}
}

func loadSecretRule(body string) ([]*engine.Policy, engine.Diagnostics) {
	return engine.Load("policy.yaml", []byte(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p},
  spec: {validationFailureAction: Enforce, rules: [{name: r, match: {resources: {kinds: [Secret], operations: [CREATE]}}, `+body+`}]}}`))
}

const verifyImages = `verifyImages: [{imageReferences: ["*"]}]`

func TestARuleTakesPartInTwoPhases(t *testing.T) {
	compile.RegisterDuring(t, pinningAs("verifyImages", program.Mutate|program.Validate))
	policies, diagnostics := loadSecretRule(verifyImages)
	require.Empty(t, diagnostics)
	assert.Equal(t, []engine.Rule{{Name: "r", Type: engine.RuleMutate}, {Name: "r", Type: engine.RuleValidate}}, policies[0].Rules())
	webhook := policies[0].Webhook()
	require.Len(t, webhook.Triggers, 2)
	assert.Equal(t, engine.RuleMutate, webhook.Triggers[0].Type)
	assert.Equal(t, engine.RuleValidate, webhook.Triggers[1].Type)

	request, err := engine.NewRequest(engine.Attributes{Object: []byte(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}}`)})
	require.NoError(t, err)
	var result engine.Result
	got := func() (text string) {
		for _, rule := range result.Rules() {
			text += fmt.Sprintf("%s:%s ", rule.Type, rule.Status)
		}
		return text + fmt.Sprint(result.Allowed(), " ", string(result.Patch()))
	}
	const patch = `[{"op":"add","path":"/pinned","value":true}]`
	set := engine.NewSet(policies...)
	set.Mutate(t.Context(), request, engine.Options{}, &result)
	assert.Equal(t, "mutate:pass true "+patch, got())
	set.Validate(t.Context(), request, engine.Options{}, &result)
	assert.Equal(t, "validate:fail false ", got())
	set.Scan(t.Context(), request, engine.Options{}, &result)
	assert.Equal(t, "validate:fail false ", got())
	set.Apply(t.Context(), request, engine.Options{}, &result)
	assert.Equal(t, "mutate:pass validate:pass true "+patch, got())
}

func TestEachExtensionAddsItsOwnPart(t *testing.T) {
	refused := func() (features []string) {
		for _, body := range []string{verifyImages, `validate: {cel: {expressions: [{expression: "true"}]}}`} {
			_, diagnostics := loadSecretRule(body)
			for _, d := range diagnostics {
				features = append(features, d.Feature)
			}
		}
		return features
	}
	assert.Equal(t, []string{"verifyImages", "validate.cel"}, refused())
	compile.RegisterDuring(t, pinningAs("validate.cel", program.Validate))
	assert.Equal(t, []string{"verifyImages"}, refused())
	compile.RegisterDuring(t, pinningAs("verifyImages", program.Validate))
	assert.Empty(t, refused())
}
