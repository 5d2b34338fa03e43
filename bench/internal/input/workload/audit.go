package workload

import (
	"encoding/json"
	"fmt"
)

// AuditEvent returns the line that kube-apiserver's audit log has for the review of a Pod's creation,
// at the level Request or RequestResponse.
func (r Review) AuditEvent(level string) ([]byte, error) {
	var review struct {
		Request struct {
			Namespace, Name  string
			UserInfo, Object json.RawMessage
		}
	}
	err := json.Unmarshal(r.Body, &review)
	request, response := review.Request, ""
	if level == "RequestResponse" {
		response = `"responseObject":` + string(request.Object) + ","
	}
	return fmt.Appendf(nil, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":%q,"auditID":%q,"stage":"ResponseComplete",`+
		`"requestURI":"/api/v1/namespaces/%s/pods","verb":"create","user":%s,"sourceIPs":["10.0.0.1"],`+
		`"userAgent":"kube-controller-manager/v1.34.1 (linux/amd64) kubernetes/93248f9/system:serviceaccount:kube-system:replicaset-controller",`+
		`"objectRef":{"resource":"pods","namespace":%[3]q,"name":%[5]q,"apiVersion":"v1"},"responseStatus":{"metadata":{},"code":201},"requestObject":%s,%s`+
		`"requestReceivedTimestamp":"2030-01-31T12:00:00.000000Z","stageTimestamp":"2030-01-31T12:00:00.010000Z",`+
		`"annotations":{"authorization.k8s.io/decision":"allow","authorization.k8s.io/reason":"RBAC: allowed by ClusterRoleBinding \"system:controller:replicaset-controller\""}}`,
		level, r.UID, request.Namespace, request.UserInfo, request.Name, request.Object, response), err
}
