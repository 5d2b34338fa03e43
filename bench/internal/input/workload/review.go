package workload

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// Review is one AdmissionReview as kube-apiserver sends it.
type Review struct {
	UID  string
	Body []byte
	// InPatch is text that only the right policy puts in the patch.
	InPatch string
}

// kind is a kind of object, and the controller that writes it.
type kind struct {
	group, name, resource string
	writer                string // a service account, as "namespace:name"
}

var (
	podKind        = kind{"", "Pod", "pods", "kube-system:replicaset-controller"}
	configMapKind  = kind{"", "ConfigMap", "configmaps", "argocd:argocd-application-controller"}
	deploymentKind = kind{"apps", "Deployment", "deployments", "argocd:argocd-application-controller"}
	jobKind        = kind{"batch", "Job", "jobs", "ci:pipeline-runner"}
)

// change is a write to one object: a CREATE, or an UPDATE if it has an old one.
type change struct {
	kind            kind
	namespace, name string
	object, old     []byte
}

// reviewFormat has the members in the order that kube-apiserver writes them.
const reviewFormat = `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{"uid":%q,` +
	`"kind":%[2]s,"resource":%[3]s,"requestKind":%[2]s,"requestResource":%[3]s,` +
	`"name":%[4]q,"namespace":%q,"operation":%q,"userInfo":%s,"object":%s,"oldObject":%s,` +
	`"dryRun":false,"options":{"kind":%q,"apiVersion":"meta.k8s.io/v1"}}}` + "\n"

func (c change) review() Review {
	operation, options, old := "CREATE", "CreateOptions", json.RawMessage("null")
	if c.old != nil {
		operation, options, old = "UPDATE", "UpdateOptions", c.old
	}
	uid := uuid("request", c.namespace, c.name)
	gvk := fmt.Sprintf(`{"group":%q,"version":"v1","kind":%q}`, c.kind.group, c.kind.name)
	gvr := fmt.Sprintf(`{"group":%q,"version":"v1","resource":%q}`, c.kind.group, c.kind.resource)
	return Review{UID: uid, Body: fmt.Appendf(nil, reviewFormat,
		uid, gvk, gvr, c.name, c.namespace, operation, userInfo(c.kind.writer), c.object, old, options)}
}

func userInfo(account string) string {
	namespace, _, _ := strings.Cut(account, ":")
	return fmt.Sprintf(`{"username":"system:serviceaccount:%s","uid":%q,`+
		`"groups":["system:serviceaccounts","system:serviceaccounts:%s","system:authenticated"],`+
		`"extra":{"authentication.kubernetes.io/credential-id":["JTI=%s"]}}`,
		account, uuid("account", account), namespace, uuid("token", account))
}

// uuid derives a version 4 UUID from its arguments.
func uuid(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "/")))
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
