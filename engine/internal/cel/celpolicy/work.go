package celpolicy

import (
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// describeWork sets what generating and mutating existing objects share on the policy's rule.
func describeWork(spec cursor.Node, p *program.Policy, work program.Work) {
	skipsOwn := spec.Value.At("evaluation", "skipBackgroundRequests")
	work.SeesOwnWrites, work.OnlyExisting = !skipsOwn.IsNil() && !skipsOwn.IsTrue(), work.OnlyExisting || !p.Admission
	work.ReadsRequest, work.Varies = spec.Report().Reads.Request, spec.Report().Reads.Varies
	work.NeedsRequest = work.ReadsRequest
	p.Rules[0].Work = &work
}
