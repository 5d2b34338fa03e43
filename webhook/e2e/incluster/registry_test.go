//go:build e2e

package incluster

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/cosignsigner"
	"github.com/stile-policy/stile/webhook/internal/testenv/launch"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

// privateImages is a registry that needs the Secret shop/pull, with the tags app:signed and app:unsigned.
type privateImages struct {
	*testregistry.Registry
	key, signedDigest string
}

func (p privateImages) pod(name, tag string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: %s},
		spec: {imagePullSecrets: [{name: pull}], containers: [{name: app, image: "%s/app:%s"}]}}`, name, p.Host, tag)
}

func (p privateImages) rule(fields string) string {
	return forKind("Pod") + `verifyImages: [{imageReferences: ["` + p.Host + `/*"], ` + fields + `
		attestors: [{entries: [{keys: {secret: {namespace: shop, name: key}, rekor: {ignoreTlog: true}, ctlog: {ignoreSCT: true}}}]}]}]`
}

func (p privateImages) celPolicy(name, fields string) string {
	return celPolicyFor("ImageValidatingPolicy", name, "", "v1", "pods", fmt.Sprintf(`%s validationActions: [Deny], matchImageReferences: [{glob: "%s/*"}],
		attestors: [{name: release, cosign: {key: {data: %q}, ctlog: {insecureIgnoreTlog: true, insecureIgnoreSCT: true}}}],
		validations: [{expression: "images.containers.all(i, verifyImageSignatures(i, [attestors.release]) > 0)", message: not signed}]`, fields, p.Host, p.key))
}

func TestImagesInAPrivateRegistry(t *testing.T) {
	_, err := launch.BuildVerifier(filepath.Dir(binary))
	require.NoError(t, err)
	registry, signer := testregistry.Start(t, testregistry.Options{Username: "shop", Password: "password"}), cosignsigner.NewKey(t)
	signed := registry.PushImage("app:signed")
	signer.Sign(t, signed, cosignsigner.Options{Remote: []remote.Option{registry.Direct()}})
	registry.PushImage("app:unsigned")
	images := privateImages{registry, signer.PublicKey, signed.DigestStr()}

	c := newCluster(t, "CONTROLLERS=clusterrole-aggregation") // A scan needs the role `view`.
	c.mustApply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: pull}, type: kubernetes.io/dockerconfigjson,
		stringData: {.dockerconfigjson: %q}}`, registry.DockerConfig()))
	c.mustApply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: key}, stringData: {cosign.pub: %q}}`, signer.PublicKey))
	r := c.newService().start("--allow-insecure-registry", "--report-min-age", "0s", "--read-secrets-as", "system:serviceaccount:stile-system:stile-image-verifier")
	c.awaitIn(ofPolicies, "/policyvalidate")
	for _, part := range []struct {
		name string
		test func(cluster, *testing.T, privateImages)
	}{
		{"each kind of policy pins and verifies", eachKindOfPolicyVerifies},
		{"an outage follows the failure policy", registryOutageFollowsTheFailurePolicy},
		{"a scan reports", scanReportsOnImages},
		{"no policy gets the right to read Secrets", policiesCannotReadPullSecrets},
	} {
		c.run(part.name, func(c cluster, t *testing.T) { part.test(c, t, images) })
	}
	assert.Positive(t, r.count(`stile_image_cache_total{result="hit"}`))
	assert.Zero(t, r.count("stile_verifier_restarts_total"))
}

func (c cluster) awaitNoWebhooks() {
	c.await("", func() string { return c.webhookNames(validating) + c.webhookNames(mutating) })
}

func eachKindOfPolicyVerifies(c cluster, _ *testing.T, images privateImages) {
	for name, text := range map[string]string{
		"classic": policy("signed", "", images.rule("")), "cel": images.celPolicy("signed", ""), "namespaced": images.celPolicy("shop/signed", ""),
	} {
		c.run(name, func(c cluster, t *testing.T) {
			c.awaitNoWebhooks()
			c.enforce(text)
			c.awaitAnswer(images.pod("bad", "unsigned"), "denied the request")
			c.awaitAnswer(images.pod("good", "signed"), "")
			assert.Contains(t, c.stored(images.pod("good", "signed")), "app:signed@"+images.signedDigest)
		})
	}
}

func registryOutageFollowsTheFailurePolicy(c cluster, t *testing.T, images privateImages) {
	images.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	defer images.Intercept(nil)
	c.awaitNoWebhooks()
	c.enforce(images.celPolicy("signed", ""))
	c.awaitAnswer(images.pod("any", "new"), "HTTP 503")
	c.mustApply(images.celPolicy("signed", "failurePolicy: Ignore,"))
	c.awaitAnswer(images.pod("any", "new"), "")
	assert.Contains(t, c.webhookNames(validating), "ignore")
}

func scanReportsOnImages(c cluster, _ *testing.T, images privateImages) {
	c.awaitNoWebhooks()
	c.awaitAnswer(images.pod("unsigned", "unsigned"), "")
	const reports = "/apis/wgpolicyk8s.io/v1alpha2/namespaces/shop/policyreports/"
	passing, failing := c.uid(c.lend(images.pod("signed", "signed"))), c.uid(c.lend(images.pod("unsigned", "unsigned")))
	c.enforce(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: audit}, spec: {rules: [{name: r, ` +
		images.rule("failureAction: Audit, mutateDigest: false, verifyDigest: false,") + `}]}}`)
	c.enforce(images.celPolicy("scanned", "validationConfigurations: {mutateDigest: false, verifyDigest: false},"))
	c.awaitIn(reports+passing, `"pass":2`)
	c.awaitIn(reports+failing, `"fail":2`)
}

func policiesCannotReadPullSecrets(c cluster, _ *testing.T, _ privateImages) {
	c.enforce(policy("reads", "", forKind("ConfigMap")+`context: [{name: pull, apiCall: {urlPath: /api/v1/namespaces/shop/secrets/pull}}],
		validate: {deny: {conditions: {any: [{key: "{{ pull.type }}", operator: Equals, value: Opaque}]}}}`))
	c.awaitAnswer(good, "forbidden")
}
