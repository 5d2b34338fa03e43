package formats

import (
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// celException is a PolicyException of policies.kyverno.io.
type celException struct {
	APIVersion string     `json:"apiVersion"`
	Kind       string     `json:"kind"`
	Metadata   objectMeta `json:"metadata"`
	Spec       struct {
		PolicyRefs      []policyRef      `json:"policyRefs"`
		MatchConditions []matchCondition `json:"matchConditions"`
	} `json:"spec"`
}

type policyRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type matchCondition struct {
	Name       string `json:"name"`
	Expression string `json:"expression"`
}

// madeBy has the kinds that a Pod controller makes, which would fail in their turn.
var madeBy = map[string][]string{
	"Deployment": {"ReplicaSet", "Pod"}, "CronJob": {"Job", "Pod"},
	"ReplicaSet": {"Pod"}, "StatefulSet": {"Pod"}, "DaemonSet": {"Pod"}, "Job": {"Pod"},
}

// newCELException reads the name from the request, which has one for a deletion too.
// Only where Kubernetes has yet to generate it does it read the object. A name that ends in * is a prefix.
func newCELException(metadata objectMeta, policy engine.PolicyID, id offline.ResourceID) celException {
	e := celException{APIVersion: "policies.kyverno.io/v1", Kind: "PolicyException", Metadata: metadata}
	e.Metadata.Namespace = policy.Namespace
	e.Spec.PolicyRefs = []policyRef{{policy.Kind, policy.Name}}
	if id.Namespace != "" {
		e.Spec.MatchConditions = append(e.Spec.MatchConditions, matchCondition{"namespace", fmt.Sprintf("request.namespace == %q", id.Namespace)})
	}
	isResource := fmt.Sprintf("request.kind.kind == %q && request.name == %q", id.Kind, id.Name)
	if prefix, isPrefix := strings.CutSuffix(id.Name, "*"); isPrefix {
		isResource = namedAfter(prefix, append([]string{id.Kind}, madeBy[id.Kind]...))
	} else if kinds := madeBy[id.Kind]; kinds != nil {
		isResource = fmt.Sprintf("(%s) || (%s)", isResource, namedAfter(id.Name+"-", kinds))
	}
	e.Spec.MatchConditions = append(e.Spec.MatchConditions, matchCondition{"resource", isResource})
	return e
}

func namedAfter(prefix string, kinds []string) string {
	return fmt.Sprintf(`request.kind.kind in ["%s"] && (request.name.startsWith(%[2]q) || object.metadata.?generateName.orValue("").startsWith(%[2]q))`,
		strings.Join(kinds, `", "`), prefix)
}
