package registration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestClusterPoliciesCannotFillTheConfiguration(t *testing.T) {
	p := planFor(engine.Create, "Pod", "")
	shared := p.requirements[0]
	add := func() []webhook {
		own := *shared
		own.Only = engine.PolicyID{Name: fmt.Sprint(len(p.requirements))}
		own.Webhook.MatchConditions = []engine.MatchCondition{{Name: "c", Expression: strings.Repeat(" ", 190<<10)}}
		p.requirements = append(p.requirements, &own)
		p.ration()
		return p.resourceWebhooks(engine.RuleValidate, nil)
	}
	add()
	assert.Len(t, add(), 3, "with the rest of their webhooks, two come to just under 384 KiB")
	webhooks := add()
	require.Len(t, webhooks, 2)
	assert.Equal(t, "/validate/fail/conditions/cluster", webhooks[1].ClientConfig.Service.Path)
	assert.Empty(t, webhooks[1].MatchConditions)
}
