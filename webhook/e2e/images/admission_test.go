//go:build e2e && linux

package images

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/testenv/cosignsigner"
	"github.com/stile-policy/stile/webhook/internal/testenv/notarysigner"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

// shop has a shelf for each layout in each kind of registry. The first is for the parts that need only one.
type shop struct {
	keyring
	shelf
	shelves []shelf
}

// TestAdmission shares a control plane among its parts. Each policy judges only the Pods that are labelled with its name.
func TestAdmission(t *testing.T) {
	if rerunsOffline(t) {
		return
	}
	s := shop{keyring: newKeyring(t)}
	for _, hasAPI := range []bool{true, false} {
		registry := testregistry.Start(t, testregistry.Options{HasReferrersAPI: hasAPI})
		s.shelves = append(s.shelves, s.stock(t, registry, true), s.stock(t, registry, false))
	}
	s.shelf = s.shelves[0]
	c := newCluster(t)
	c.run("there is no verifier without an image policy", s.noVerifierAtFirst)

	// These stay, and with them the webhooks that the later policies share.
	for _, policy := range s.bothKinds("signed", "") {
		c.enforce(policy)
	}
	for name, policy := range s.bothKinds("lenient", "failurePolicy: Ignore,") {
		c.enforce(policy)
		c.awaitAnswer(pod(name, "p", "", s.image("signed")), s.pinned("signed"))
		c.awaitAnswer(pod(name, "p", "", s.image("unsigned")), refused)
	}
	for _, kind := range kinds {
		c.awaitAnswer(pod("signed"+kind, "p", "", s.image("signed")), s.pinned("signed"))
		c.awaitAnswer(pod("signed"+kind, "p", "", s.image("unsigned")), refused)
		run := func(name string, test func(cluster, string)) { c.run(name+kind, func(c cluster) { test(c, kind) }) }
		run("only the signed are admitted", s.onlyTheSigned)
		run("a moved tag", s.movedTag)
		run("a Deployment", s.deployment)
		run("an ephemeral container", s.ephemeralContainer)
		run("a private registry", s.privateRegistry)
		run("attestations", s.attestations)
		run("keyless and Notary", s.keylessAndNotary)
		run("an exception", s.exception)
		run("a scan", s.scan)
		run("metadata", s.metadata)
		run("an outage", s.outage)
		run("a slow registry holds up no other request", s.slowRegistry)
	}
	c.run("a hanging registry gets an answer before the deadline", s.hangingRegistry)
	c.run("GetMetadata agrees with Kyverno's", s.metadataAgreesWithKyverno)
	c.run("a key in a Secret is rotated", s.rotatedKey)
	c.run("a namespaced policy has only its own Secrets", s.confinedSecrets)
	c.run("a verifier that is killed comes back", s.killedVerifier)
}

// These end the names of the policies of each kind.
const classic, cel = "-classic", "-cel"

var kinds = []string{classic, cel}

func (s shop) bothKinds(name, spec string) map[string]string {
	return map[string]string{
		name + classic: classicPolicy(name+classic, spec+" background: false,", verifying(attestors(keyEntry(s.ours)))),
		name + cel:     imagePolicy(name+cel, spec+" evaluation: {background: {enabled: false}},", keyAttestor("a", s.ours), allSigned),
	}
}

// enforceAs enforces a rule, or else its like in CEL, and gives the policy's name.
func (c cluster) enforceAs(kind, name, fields, attestor, expression string) string {
	c.Helper()
	if kind == classic {
		c.enforce(classicPolicy(name+kind, "", verifying(fields)))
	} else {
		c.enforce(imagePolicy(name+kind, "", attestor, expression))
	}
	return name + kind
}

// start gives a registry that Stile has not heard of, with the tags signed and unsigned.
func (s shop) start(c cluster, options testregistry.Options) shelf {
	own := shelf{cosignTrial{c.T, s.folder, testregistry.Start(c, options), true}, s.repository, map[string]name.Digest{}}
	own.push("unsigned")
	login := fmt.Sprintf("--registry-username=%s --registry-password=%s", options.Username, options.Password)
	own.sign("sign", own.push("signed"), strings.Fields(login)...)
	return own
}

func (s shop) noVerifierAtFirst(c cluster) {
	c.enforce(classicPolicy("plain", "", `validate: {message: no Pods, deny: {}}`))
	c.awaitAnswer(pod("plain", "p", "", s.image("signed")), "no Pods")
	assert.Empty(c, c.verifiers())
}

func (s shop) onlyTheSigned(c cluster, kind string) {
	for _, from := range s.shelves {
		of := func(images ...string) string { return pod("signed"+kind, "p", "", images...) }
		c.admits(of(from.image("signed"), from.pinned("signed"), "example.com/other:1"), from.pinned("signed"), "example.com/other:1")
		for _, tag := range []string{"unsigned", "foreign", "clean", "absent"} {
			c.refuses(of(from.image("signed"), from.image(tag)), "signed"+kind)
		}
		c.refuses(of(from.image("signed")+"@"+from.digests["unsigned"].DigestStr()), "signed"+kind)
	}
	c.awaitIn(c.apply(pod("signed"+kind, "stored"+kind, "", s.image("signed"))), s.pinned("signed"))
}

func (s shop) movedTag(c cluster, kind string) {
	for _, from := range s.shelves {
		object := pod("signed"+kind, "p", "", from.image("moving"))
		for _, tag := range []string{"signed", "unsigned", "signed", "foreign"} {
			from.registry.MoveTag(from.repository+":moving", from.digests[tag])
			if tag == "signed" {
				c.admits(object, from.image("moving")+"@"+from.digests[tag].DigestStr())
			} else {
				c.refuses(object, "signed"+kind)
			}
		}
	}
}

// A policy with a selector has no rules for controllers, so this one selects by its images.
func (s shop) deployment(c cluster, kind string) {
	own := s.start(c, testregistry.Options{})
	selectors := strings.NewReplacer(", selector: {matchLabels: {policy: all-classic}}", "", "objectSelector: {matchLabels: {policy: all-cel}},", "", "127.0.0.1:*", own.registry.Host+"/*")
	c.enforce(selectors.Replace(s.bothKinds("all", "")["all"+kind]))
	of := func(tag string) string {
		return `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {selector: {matchLabels: {app: web}},
			template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: "` + own.image(tag) + `"}]}}}}`
	}
	c.awaitAnswer(of("signed"), own.pinned("signed"))
	c.awaitAnswer(of("unsigned"), "denied the request")
	c.awaitIn(c.apply(of("signed")), own.pinned("signed"))
	c.refuses(of("unsigned"), "all"+kind)

	// The Deployment has warmed the cache for its Pods.
	own.registry.Intercept(unavailable)
	c.admits(pod("none", "p", "", own.pinned("signed")), own.pinned("signed"))
}

func (s shop) ephemeralContainer(c cluster, kind string) {
	c.apply(pod("signed"+kind, "debugged"+kind, "", s.image("signed")))
	debug := func(image string) string {
		_, answer, _ := c.patch(`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: debugged`+kind+`},
			spec: {ephemeralContainers: [{name: debug, image: "`+image+`"}]}}`, "/ephemeralcontainers?fieldManager=debugger")
		return answer
	}
	other := s.shelves[1]
	assert.Contains(c, debug(other.image("unsigned")), "denied the request")
	assert.Contains(c, debug(other.image("signed")), `"image":"`+other.pinned("signed")+`"`)
}

func (s shop) privateRegistry(c cluster, kind string) {
	own := s.start(c, testregistry.Options{Username: "shop", Password: "password", UsesTokens: true})
	c.apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: pull%s}, type: kubernetes.io/dockerconfigjson,
		stringData: {.dockerconfigjson: %q}}`, kind, own.registry.DockerConfig()))
	secrets := "imagePullSecrets: [{name: pull" + kind + "}],"
	c.refuses(pod("signed"+kind, "p", "", own.image("signed")), "signed"+kind)
	c.admits(pod("signed"+kind, "p", secrets, own.image("signed")), own.pinned("signed"))
	c.refuses(pod("signed"+kind, "p", secrets, own.image("unsigned")), "signed"+kind)
	c.refuses(pod("lenient"+kind, "p", "", own.image("unsigned")), "lenient"+kind)
}

func unavailable(w http.ResponseWriter, _ *http.Request) bool {
	w.WriteHeader(http.StatusServiceUnavailable)
	return true
}

func (s shop) outage(c cluster, kind string) {
	own := s.start(c, testregistry.Options{})
	own.registry.Intercept(unavailable)
	for _, image := range []string{own.image("signed"), own.pinned("signed")} {
		c.refuses(pod("signed"+kind, "p", "", image), "503")
		c.admits(pod("lenient"+kind, "p", "", image), image)
		c.refuses(pod("lenient"+kind, "p", "", image, s.image("unsigned")), "lenient"+kind)
	}
}

// hold keeps a registry from answering until release is called. The channel is closed once it has been asked.
func hold(c cluster, registry *testregistry.Registry) (asked <-chan struct{}, release func()) {
	reached, announce := context.WithCancel(c.Context())
	held, release := context.WithCancel(c.Context())
	c.Cleanup(announce)
	registry.Intercept(func(http.ResponseWriter, *http.Request) bool {
		announce()
		<-held.Done()
		return false
	})
	return reached.Done(), release
}

func (s shop) slowRegistry(c cluster, kind string) {
	slow, other := s.start(c, testregistry.Options{}), s.start(c, testregistry.Options{})
	asked, release := hold(c, slow.registry)
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		c.admits(pod("signed"+kind, "slow", "", slow.image("signed")), slow.pinned("signed"))
	}()
	select {
	case <-asked:
	case <-answered:
	}
	c.admits(pod("signed"+kind, "other", "", other.image("signed")), other.pinned("signed"))
	release()
	<-answered
}

func (s shop) hangingRegistry(c cluster) {
	own := s.start(c, testregistry.Options{})
	_, release := hold(c, own.registry)
	defer release()
	var waiting sync.WaitGroup
	for _, kind := range kinds {
		waiting.Go(func() { c.refuses(pod("signed"+kind, "p", "", own.pinned("signed")), "signed"+kind) })
		waiting.Go(func() { c.admits(pod("lenient"+kind, "p", "", own.pinned("signed"))) })
	}
	waiting.Wait()
}

func (s shop) attestations(c cluster, kind string) {
	name := c.enforceAs(kind, "scanned", scanned(attestors(keyEntry(s.ours))+", "+isClean), keyAttestor("a", s.ours), allClean)
	c.awaitAnswer(pod(name, "p", "", s.image("unsigned")), refused)
	for _, from := range s.shelves {
		c.admits(pod(name, "p", "", from.image("clean")), from.pinned("clean"))
		c.refuses(pod(name, "p", "", from.image("flawed")), name)
		c.refuses(pod(name, "p", "", from.image("signed")), name)
	}
}

func (s shop) keylessAndNotary(c cluster, kind string) {
	sigstore, notary := cosignsigner.NewSigstore(c), notarysigner.New(c)
	sigstore.Keyless(c, cosignsigner.Identity{Subject: releaser, Issuer: issuer}).Sign(c, s.push("keyless"), cosignsigner.Options{})
	sigstore.Keyless(c, cosignsigner.Identity{Subject: "other@example.com", Issuer: issuer}).Sign(c, s.push("keyless-foreign"), cosignsigner.Options{})
	notary.Sign(s.registry, s.push("notary"))
	notarysigner.New(c).Sign(s.registry, s.push("notary-foreign"))
	authority := strconv.Quote(notary.Authority)
	c.enforceAs(kind, "keyless", attestors(keylessEntry(sigstore, `subject: "`+releaser+`", issuer: "`+issuer+`"`)), keylessAttestor(sigstore), allSigned)
	c.enforceAs(kind, "notary", "type: Notary, "+attestors(`{certificates: {cert: `+authority+`}}`), `{name: a, notary: {certs: {value: `+authority+`}}}`, allSigned)
	for _, tag := range []string{"keyless", "notary"} {
		c.awaitAnswer(pod(tag+kind, "p", "", s.image("signed")), refused)
		c.admits(pod(tag+kind, "p", "", s.image(tag)), s.pinned(tag))
		c.refuses(pod(tag+kind, "p", "", s.image(tag+"-foreign")), tag+kind)
	}
}

func (s shop) exception(c cluster, kind string) {
	c.apply(map[string]string{
		classic: `{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {namespace: shop, name: e}, spec: {
			exceptions: [{policyName: signed-classic, ruleNames: [r]}], match: {any: [{resources: {kinds: [Pod], names: [excepted]}}]}}}`,
		cel: `{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {namespace: shop, name: e}, spec: {
			policyRefs: [{kind: ImageValidatingPolicy, name: signed-cel}], matchConditions: [{name: c, expression: "object.metadata.name == 'excepted'"}]}}`,
	}[kind])
	c.awaitAnswer(pod("signed"+kind, "excepted", "", s.image("unsigned")), admitted)
	c.refuses(pod("signed"+kind, "other", "", s.image("unsigned")), "signed"+kind)
}

func (s shop) scan(c cluster, kind string) {
	name, reports := "late"+kind, map[string]string{}
	for tag, want := range map[string]string{"signed": `"pass":1`, "foreign": `"fail":1`} {
		var stored kube.Object
		require.NoError(c, json.Unmarshal([]byte(c.read(c.apply(pod(name, name+"-"+tag, "", s.image(tag))))), &stored))
		reports["/apis/wgpolicyk8s.io/v1alpha2/namespaces/shop/policyreports/"+stored.Meta.UID] = want
	}
	c.enforceAs(kind, "late", attestors(keyEntry(s.ours)), keyAttestor("a", s.ours), allSigned)
	for path, want := range reports {
		c.awaitIn(path, want)
		assert.Contains(c, c.read(path), `"policy":"`+name+`"`)
	}
}

func (s shop) metadata(c cluster, kind string) {
	name := "amd64" + kind
	c.enforce(map[string]string{
		classic: classicPolicy(name, "", `context: [{name: data, imageRegistry: {reference: "{{ request.object.spec.containers[0].image }}"}}],
			validate: {message: not as required, deny: {conditions: {all: [{key: "{{ data.configData.architecture }}", operator: NotEquals, value: amd64}]}}}`),
		cel: celPolicy("ValidatingPolicy", name, "", `image.GetMetadata(object.spec.containers[0].image).config.architecture == "amd64"`),
	}[kind])
	s.registry.PushIndex(s.repository+":arm", "linux/arm64")
	c.awaitAnswer(pod(name, "p", "", s.image("arm")), "not as required")
	c.admits(pod(name, "p", "", s.image("unsigned")), s.image("unsigned"))
}

// Kyverno's command answers image.GetMetadata from a registry only if it is given a cluster.
func (s shop) metadataAgreesWithKyverno(c cluster) {
	s.digests["index"] = s.registry.PushIndex(s.repository+":index", "linux/arm64", "linux/amd64")
	contest := newContest(c.T, stockroom{legacy: s.shelf})
	contest.cluster = &c
	contest.compare(contest.room.metadataComparisons())
}

func keySecret(namespace, name, key string) string {
	return `{apiVersion: v1, kind: Secret, metadata: {namespace: ` + namespace + `, name: ` + name + `}, stringData: {cosign.pub: ` + key + `}}`
}

func bySecret(namespace, name string) string {
	return verifying(attestors(`{keys: {secret: {namespace: "` + namespace + `", name: ` + name + `}, ` + noLogs + `}}`))
}

func (s shop) rotatedKey(c cluster) {
	c.apply(keySecret("stile-system", "rotated", s.ours))
	c.enforce(classicPolicy("rotated", "", bySecret("stile-system", "rotated")))
	ours, theirs := pod("rotated", "p", "", s.image("signed")), pod("rotated", "p", "", s.image("foreign"))
	c.awaitAnswer(theirs, refused)
	c.admits(ours, s.pinned("signed"))
	c.edit(keySecret("stile-system", "rotated", s.theirs))
	c.awaitAnswer(ours, refused)
	c.admits(theirs, s.pinned("foreign"))
}

func (s shop) confinedSecrets(c cluster) {
	c.apply(keySecret("shop", "key", s.ours))
	c.apply(keySecret("default", "key", s.ours))
	namespaced := func(namespace string) string {
		return strings.Replace(classicPolicy("tenant", "background: false,", bySecret(namespace, "key")), "ClusterPolicy, metadata: {", "Policy, metadata: {namespace: shop, ", 1)
	}
	c.refuses(namespaced("default"), "namespace")
	c.enforce(namespaced("{{ request.object.spec.hostname }}"))
	c.awaitAnswer(pod("tenant", "p", "hostname: shop,", s.image("foreign")), refused)
	c.admits(pod("tenant", "p", "hostname: shop,", s.image("signed")), s.pinned("signed"))
	c.refuses(pod("tenant", "p", "hostname: default,", s.image("signed")), "namespace")
}

func (s shop) killedVerifier(c cluster) {
	before := c.verifiers()
	require.Len(c, before, 1)
	id, err := strconv.Atoi(before[0])
	require.NoError(c, err)
	own := s.start(c, testregistry.Options{})
	require.NoError(c, unix.Kill(id, unix.SIGKILL))
	c.refuses(pod("signed"+classic, "p", "", own.image("unsigned")), "signed"+classic)
	c.awaitAnswer(pod("signed"+classic, "p", "", own.image("signed")), own.pinned("signed"))
	assert.Len(c, c.verifiers(), 1)
	assert.NotEqual(c, before, c.verifiers())
}
