//go:build e2e

package incluster

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
)

const otherDenial = "the other webhook says no"

// otherWebhook is a second validating webhook. The API server calls it beside Stile, so Stile hears of the requests that it denies.
type otherWebhook struct{ denied sync.Map }

// newOtherWebhook returns once the API server calls it for the ConfigMaps of a namespace.
func (c cluster) newOtherWebhook(namespace string) *otherWebhook {
	w := new(otherWebhook)
	server := httptest.NewTLSServer(w)
	c.t.Cleanup(server.Close)
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	c.lend(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: other-%s},
		webhooks: [{name: other.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %q, caBundle: %q},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
		rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE, DELETE]}]}]}`,
		namespace, server.URL, base64.StdEncoding.EncodeToString(bundle)))
	_ = w.denying("probe", func() error {
		c.awaitAnswer(configMap(namespace, "probe"), otherDenial)
		return nil
	})
	return w
}

// denying denies the requests for one name while send runs.
func (w *otherWebhook) denying(name string, send func() error) error {
	w.denied.Store(name, true)
	defer w.denied.Delete(name)
	return send()
}

func (w *otherWebhook) ServeHTTP(reply http.ResponseWriter, request *http.Request) {
	var review struct{ Request struct{ UID, Name string } }
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
		http.Error(reply, err.Error(), http.StatusBadRequest)
		return
	}
	_, isDenied := w.denied.Load(review.Request.Name)
	reply.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(reply, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":%q,"allowed":%t,"status":{"message":%q}}}`,
		review.Request.UID, !isDenied, otherDenial)
}
