//go:build e2e

package incluster

import (
	"crypto/rand"
	"encoding/base64"
	"flag"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

var full = flag.Bool("full", false, "give TestNoWorkIsLost its full numbers of triggers, and the chart's shutdown delay")

func sized[T any](usual, whenFull T) T {
	if *full {
		return whenFull
	}
	return usual
}

// workCase is one way in which work could be lost, or done for the wrong request.
type workCase struct {
	// name is that of the subtest, and of the namespace of its triggers.
	name   string
	policy string
	// send makes the requests, and returns the writes that must follow.
	send func(p *pair, t *testing.T, namespace string) histories
	// made selects what the policy writes. The default is the ConfigMaps in madeFor(name).
	made *kube.Selection
}

// The refusals come first, so that their records expire while the other cases run.
var workCases = []workCase{
	{name: "denied", send: sameEditAfterADenial, policy: policy("denied", "", generatingFor("denied", "UPDATE", "edit-of-"+theUser))},
	{name: "deletions", send: deletionsAfterADenial, policy: policy("deletions", "", generatingFor("deletions", "DELETE", "{{request.name}}-"+theUser))},
	{name: "sigterm", send: namespacesThenSIGTERM, policy: bindingTheCreator, made: &kube.Selection{Resource: kube.RoleBindings, LabelSelector: "creator"}},
	{name: "kill", send: triggersThenAKill, policy: generatingByCEL},
	{name: "burst", send: burstOfTriggers, policy: policy("burst", "", generatingFor("burst", "CREATE", "{{request.name}}"))},
	{name: "large", send: largeTriggers, policy: policy("large", "", generatingFor("large", "CREATE", "{{request.name}}"))},
	{name: "updates", send: quickUpdates, policy: policy("updates", "", generatingFor("updates", "UPDATE", theValue))},
	{name: "targets", send: quickUpdatesOfATarget, policy: policy("targets", "", mutatingFor("targets", madeFor("targets")))},
	{name: "exec", send: execsInAPod, policy: policy("exec", "", forRequests("exec", "Pod/exec", "CONNECT")+`generate: {apiVersion: v1, kind: ConfigMap,
		namespace: exec-made, name: "{{request.object.command[0]}}", data: {data: {by: "`+theUser+`"}}}`)},
}

// TestNoWorkIsLost has the default write budget, so that work is still waiting when a replica ends.
func TestNoWorkIsLost(t *testing.T) {
	t.Parallel()
	p := newPair(t, "--shutdown-delay", sized("500ms", "10s"))
	var policies []string
	for _, each := range workCases {
		p.mustApply(namespace(each.name, "none"))
		p.mustApply(namespace(madeFor(each.name), "none"))
		policies = append(policies, each.policy)
	}
	p.enforceAll(policies...)

	var checks []func()
	for _, each := range workCases {
		made := configMapsIn(madeFor(each.name))
		if each.made != nil {
			made = *each.made
		}
		writes := p.logWrites(made)
		t.Run(each.name, func(subtest *testing.T) {
			want := each.send(p, subtest, each.name)
			writes.awaitAll(subtest, want)
			checks = append(checks, func() {
				want.check(t, writes.all(), func(string) string { return "\tin the case " + each.name + "\n" })
			})
		})
	}
	// Only an empty journal shows that no write is still to come.
	p.awaitEmptyJournal()
	for _, check := range checks {
		check()
	}
}

// sendMany has several clients make count requests in all, which must be stored. send returns the object that its request is due.
func sendMany(t *testing.T, count, clients int, send func(number int) (name, summary string, err error)) histories {
	want := histories{}
	var mu sync.Mutex
	var next atomic.Int64
	var group sync.WaitGroup
	for range clients {
		group.Go(func() {
			for number := int(next.Add(1)); number <= count; number = int(next.Add(1)) {
				name, summary, err := send(number)
				if !assert.NoError(t, err, "request %d of %d", number, count) {
					return
				}
				mu.Lock()
				want[name] = []string{summary}
				mu.Unlock()
			}
		})
	}
	group.Wait()
	return want
}

func (p *pair) createTriggers(t *testing.T, namespace string, count, clients int, value func() string) histories {
	return sendMany(t, count, clients, func(number int) (string, string, error) {
		name, user := fmt.Sprint("trigger-", number), userOf(number)
		return name, madeBy(user, "none"), trigger{namespace, name}.create(p.client.As(user), holding(value()))
	})
}

func smallValue() string { return "small" }

// awaitReplicas returns once the API server has dropped its connections to the replicas that ended.
func (p *pair) awaitReplicas() {
	p.awaitAnswer(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: shop, name: bad}}`, "bad name")
}

func sameEditAfterADenial(p *pair, t *testing.T, namespace string) histories {
	other, edited := p.newOtherWebhook(namespace), trigger{namespace, "edited"}
	require.NoError(t, edited.create(p.client, holding("before")))
	require.ErrorContains(t, other.denying(edited.Name, func() error { return edited.update(p.client.As("alice"), "after") }), otherDenial)
	require.NoError(t, edited.update(p.client.As("bob"), "after"))
	return histories{"edit-of-bob": {madeBy("bob", "before")}}
}

func deletionsAfterADenial(p *pair, t *testing.T, namespace string) histories {
	other, kept, gone := p.newOtherWebhook(namespace), trigger{namespace, "kept"}, trigger{namespace, "gone"}
	for _, each := range []trigger{kept, gone} {
		require.NoError(t, each.create(p.client, holding("last")))
		require.ErrorContains(t, other.denying(each.Name, func() error { return each.remove(p.client.As("alice")) }), otherDenial)
	}
	require.NoError(t, gone.remove(p.client.As("bob")))
	return histories{"gone-bob": {madeBy("bob", "last")}}
}

var bindingTheCreator = policy("creator", "", `match: {any: [{resources: {kinds: [Namespace], operations: [CREATE], names: ["team-*"]}}]},
		generate: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, namespace: "{{request.object.metadata.name}}", name: "{{request.object.metadata.name}}",
		data: {metadata: {labels: {creator: "true"}}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view},
		subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "`+theUser+`"}]}}`)

func namespacesThenSIGTERM(p *pair, t *testing.T, _ string) histories {
	leader := p.leader()
	want := sendMany(t, sized(300, 1000), 8, func(number int) (string, string, error) {
		name, user := fmt.Sprint("team-", number), userOf(number)
		return name, user, p.client.As(user).Send(background, http.MethodPost, kube.Namespaces.Path("", "")+asUser, kube.Object{Meta: kube.Meta{Name: name}}, nil)
	})
	p.replicas[leader].terminate()
	p.replace(leader)
	p.awaitReplicas()
	return want
}

const generatingByCEL = `{apiVersion: policies.kyverno.io/v1, kind: GeneratingPolicy, metadata: {name: kill}, spec: {
	matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kill}},
		resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
	generate: [{expression: 'generator.Apply("kill-made", [{"apiVersion": dyn("v1"), "kind": dyn("ConfigMap"),
		"metadata": dyn({"name": object.metadata.name}), "data": dyn({"by": request.userInfo.username, "old": "none"})}])'}]}}`

// Both replicas die, so that nothing can come from the memory of either.
func triggersThenAKill(p *pair, t *testing.T, namespace string) histories {
	p.leader()
	want := p.createTriggers(t, namespace, sized(150, 200), 8, smallValue)
	p.kill(0)
	p.kill(1)
	p.replace(0)
	p.replace(1)
	p.awaitReplicas()
	return want
}

func burstOfTriggers(p *pair, t *testing.T, namespace string) histories {
	return p.createTriggers(t, namespace, sized(300, 3000), 32, smallValue)
}

// The values are random, so that compression cannot make them small.
func largeTriggers(p *pair, t *testing.T, namespace string) histories {
	return p.createTriggers(t, namespace, sized(10, 100), 8, func() string {
		noise := make([]byte, base64.StdEncoding.DecodedLen(1_000_000))
		_, _ = rand.Read(noise) // It never fails.
		return base64.StdEncoding.EncodeToString(noise)
	})
}

const updatesOfOneKey = 50

func quickUpdates(p *pair, t *testing.T, namespace string) histories {
	edited := trigger{namespace, "edited"}
	require.NoError(t, edited.create(p.client, holding("0")))
	return sendMany(t, updatesOfOneKey, 1, func(number int) (string, string, error) {
		value, user := strconv.Itoa(number), userOf(number)
		return value, madeBy(user, strconv.Itoa(number-1)), edited.update(p.client.As(user), value)
	})
}

func quickUpdatesOfATarget(p *pair, t *testing.T, namespace string) histories {
	edited, target := trigger{namespace, "edited"}, trigger{madeFor(namespace), "edited"}
	require.NoError(t, target.create(p.client, holding("0")))
	require.NoError(t, edited.create(p.client, holding("0")))
	history := []string{"value=0"}
	for number := 1; number <= updatesOfOneKey; number++ {
		value, user := strconv.Itoa(number), userOf(number)
		require.NoError(t, edited.update(p.client.As(user), value))
		history = append(history, mutatedBy(user, value))
	}
	return histories{target.Name: history}
}

// The API server admits an exec before it finds that the Pod is on no Node.
func execsInAPod(p *pair, t *testing.T, namespace string) histories {
	path := p.mustApply(`{apiVersion: v1, kind: Pod, metadata: {namespace: ` + namespace + `, name: shell}, spec: {containers: [{name: a, image: a}]}}`)
	want := histories{}
	for number, command := range []string{"ls", "date", "id"} {
		user := userOf(number)
		_, err := p.client.As(user).Do(background, kube.Call{Method: http.MethodPost, Path: path + "/exec?stdout=true&command=" + command})
		require.ErrorContains(t, err, "does not have a host assigned")
		want[command] = []string{"by=" + user}
	}
	return want
}
