package tally

import "github.com/stile-policy/stile/engine"

// Faults counts the results at admission that failed or ended in an error, for the policies of one name. It outlives them.
type Faults struct{ Failures, Errors uint64 }

// maxTenantFaultNames keeps some of maxFaultNames for cluster policies.
const maxFaultNames, maxTenantFaultNames = 200, 100

type faultBook struct {
	byName      map[string]*Faults
	tenantNames int
	other       Faults
}

func (f *faultBook) of(id engine.PolicyID) *Faults {
	if faults := f.byName[id.Name]; faults != nil {
		return faults
	}
	isTenants := id.Namespace != ""
	if id.Name == Other || len(f.byName) == maxFaultNames || (isTenants && f.tenantNames == maxTenantFaultNames) {
		return &f.other
	}
	if isTenants {
		f.tenantNames++
	}
	f.byName[id.Name] = new(Faults)
	return f.byName[id.Name]
}

func (t *Tally) countFault(b *binding, brief *engine.Brief) {
	if b.faults == nil {
		b.faults = t.faults.of(brief.Policy.ID())
	}
	if brief.Status == engine.StatusFail {
		b.faults.Failures++
	} else {
		b.faults.Errors++
	}
	if b.faults == &t.faults.other && t.OnFoldedFault != nil {
		t.OnFoldedFault()
	}
}
