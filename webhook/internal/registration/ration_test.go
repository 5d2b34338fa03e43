package registration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestAllPoliciesTogetherCannotFillTheConfiguration(t *testing.T) {
	p := planFor(engine.Create, "Pod", "")
	shared := p.demands[0]
	for i := range 4 { // With the rest of their webhooks, three come to just under 768 KiB.
		own := *shared
		own.Only = engine.PolicyID{Name: fmt.Sprint(i)}
		own.Webhook.MatchConditions = []engine.MatchCondition{{Name: "c", Expression: strings.Repeat(" ", 254<<10)}}
		p.demands = append(p.demands, &own)
	}
	last := p.demands[4]
	leftOut := p.ration()
	assert.Len(t, leftOut, 1)
	assert.ErrorContains(t, leftOut[last], "over 768 KiB")
	assert.Len(t, p.resourceWebhooks(engine.RuleValidate, nil), 4)
}
