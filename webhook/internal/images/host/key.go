package host

import (
	"strings"

	"github.com/stile-policy/stile/engine"
)

// maxPullSecrets bounds the reads that one object can cause.
const maxPullSecrets = 32

// key is all that an answer depends on, apart from the content of Secrets.
type key struct {
	engine.ImageQuery
	asker
}

// asker is whose credentials a question may use.
type asker struct {
	policyNamespace string
	// pullSecrets are names in pullNamespace, with commas between. Objects that have none share their calls across namespaces.
	pullNamespace, pullSecrets string
}

func askerOf(query engine.Query) asker {
	from := asker{policyNamespace: query.Policy.Namespace}
	isForeign := from.policyNamespace != "" && from.policyNamespace != query.Namespace
	if len(query.PullSecrets) == 0 || query.Namespace == "" || isForeign {
		return from
	}
	from.pullNamespace = query.Namespace
	from.pullSecrets = strings.Join(query.PullSecrets[:min(len(query.PullSecrets), maxPullSecrets)], ",")
	return from
}

// ofSuccess leaves the object's credentials out of a verification: a signature holds whoever fetched it,
// and a Deployment then warms the cache for its Pods. Metadata is only for those who could fetch it.
func (k key) ofSuccess() key {
	if k.isVerification() {
		k.pullNamespace, k.pullSecrets, k.WantsRecent = "", "", false
	}
	return k
}

func (k key) isVerification() bool {
	return k.Ask == engine.AskSignatures || k.Ask == engine.AskAttestations
}

func (k key) isByDigest() bool { return k.Ask != engine.AskDigest && strings.Contains(k.Image, "@") }

func (k key) registry() string {
	registry, _, _ := strings.Cut(k.Image, "/")
	return registry
}

func (k key) size() int {
	return len(k.Image) + len(k.Attestor) + len(k.Credentials) + len(k.AttestationType) + len(k.pullSecrets)
}
