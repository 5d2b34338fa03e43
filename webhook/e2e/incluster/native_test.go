//go:build e2e

package incluster

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const nativeValidations = `object.spec.containers.all(c, !c.?securityContext.?privileged.orValue(false))
object.spec.containers.all(c, c.securityContext.privileged)
object.spec.containers.exists(c, c.securityContext.privileged) || object.spec.containers.size() > 2
(object.spec.containers + object.spec.?initContainers.orValue([])).map(c, c.image).exists_one(i, i.endsWith(':latest'))
object.spec.containers.all(c, !has(c.ports) || c.ports.all(p, p.containerPort in [80, 443] && p.protocol == 'TCP'))
object.spec.containers.all(c, quantity(c.resources.limits.memory).isLessThan(quantity('1Gi')))
has(object.metadata.labels.team) && object.metadata.labels.team.matches('^[ab]$')
object.metadata.labels.all(k, v, k != 'team' || v.upperAscii() != 'C') && object.spec.?hostNetwork == optional.none()
object.spec.containers.map(c, c.name).isSorted() && sets.contains(['a', 'b'], object.spec.containers.map(c, c.name))
has(object.spec.securityContext.runAsUser) ? object.spec.securityContext.runAsUser >= 1000.0 : oldObject == null
object.spec.containers[1].env[0].name == 'A'
object.spec.containers[0].?env.orValue([]).filter(e, e.value.contains('x')).size() == 0 && request.namespace == 'shop'
object.spec.?initContainers[?0].?name.hasValue() || object.spec.containers[0].image.split(':')[1] == 'latest'
object.spec.containers[0].ports == object.spec.containers[object.spec.containers.size() - 1].ports
object.spec.containers[0].name`

const nativeConfigurations = `metadata: Object.metadata{labels: {'team': 'z', 'n': string(object.spec.containers.size())}}
spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, securityContext: Object.spec.containers.securityContext{runAsUser: 7}})}
spec: Object.spec{containers: [Object.spec.containers{name: 'new', image: 'n'}, Object.spec.containers{name: 'b', image: 'n'}]}
spec: Object.spec{containers: [Object.spec.containers{name: 'c', image: 'n'}, Object.spec.containers{name: 'new', image: 'n'}, Object.spec.containers{name: 'a', image: 'n'}]}
spec: Object.spec{initContainers: [Object.spec.initContainers{name: 'new', image: object.spec.containers[0].image}]}
spec: Object.spec{containers: [Object.spec.containers{name: 'a', image: 'n', env: [Object.spec.containers.env{name: 'B', value: 'n'}, Object.spec.containers.env{name: 'A', value: 'n'}]}]}
spec: Object.spec{containers: [Object.spec.containers{name: 'a', image: 'n', ports: [Object.spec.containers.ports{containerPort: 80, name: 'http'}]}]}
spec: Object.spec{containers: [Object.spec.containers{name: 'a', image: 'n', resources: Object.spec.containers.resources{limits: {'cpu': '1'}}}]}
spec: Object.spec{securityContext: Object.spec.securityContext{runAsGroup: object.spec.securityContext.runAsUser}}
metadata: Object.metadata{finalizers: ['example.com/b', 'example.com/c']}
spec: Object.spec{containers: [Object.spec.containers{name: 'a', image: 'n', args: ['n']}]}
spec: Object.spec{nodeSelector: {'a': 'b'}}
spec: Object.spec{hostNetwrk: true}
spec: Object.spec{hostPID: 'yes'}`

func variedPod(r *rand.Rand) string {
	some := func(items ...string) string {
		items = slices.DeleteFunc(items, func(string) bool { return r.IntN(3) == 0 })
		r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		return strings.Join(append(items, ""), ", ")
	}
	one := func(items ...string) string { return items[r.IntN(len(items))] }
	container := func(name string) string {
		return `{name: ` + name + `, image: "app:` + one("1", "latest") + `", ` + some(
			`securityContext: {privileged: `+one("true", "false")+`}`, `resources: {limits: {memory: `+one("64Mi", "2Gi")+`}}`,
			`env: [`+some(`{name: A, value: x}`, `{name: B, value: z}`, `{name: C}`)+`]`, `ports: [`+some(`{containerPort: 80}`, `{containerPort: 53, protocol: UDP}`)+`]`) + `}`
	}
	return `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: shop, finalizers: [` + some("example.com/a", "example.com/b") + `], labels: {` + some("team: "+one("a", "c")) + `}},
		spec: {containers: [` + some(container("b"), container("c")) + container(one("a", "d")) + `], ` +
		some(`initContainers: [`+container("i")+`]`, `hostNetwork: `+one("true", "false"), `securityContext: {runAsUser: `+one("0", "1000")+`}`) + `}}`
}

// nativePolicy applies to the Pods whose label "case" is its name.
func nativePolicy(kind, name, body string) (policy, binding string) {
	version, actions := "v1", ", validationActions: [Deny]"
	if kind == "Mutating" {
		version, actions = "v1beta1", ""
	}
	head := `{apiVersion: admissionregistration.k8s.io/` + version + `, kind: ` + kind + `AdmissionPolicy%s, metadata: {name: ` + name + `}, spec: {`
	return fmt.Sprintf(head, "") + `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}, ` + body + `}}`,
		fmt.Sprintf(head, "Binding") + `policyName: ` + name + `, matchResources: {objectSelector: {matchLabels: {case: ` + name + `}}}` + actions + `}}`
}

// admit is a dry run of a Pod with the label "case". It returns the Pod as the server defaults it, or "" if it is refused.
func (c cluster) admit(pod []byte, name string) string {
	stored, err := c.client.Do(c.t.Context(), kube.Call{Method: http.MethodPost, Path: "/api/v1/namespaces/shop/pods?dryRun=All", Body: inCase(c.t, pod, name)})
	if err != nil {
		return ""
	}
	return string(inCase(c.t, stored, "none"))
}

func inCase(t *testing.T, pod []byte, name string) []byte {
	var object struct {
		APIVersion string    `json:"apiVersion"`
		Kind       string    `json:"kind"`
		Meta       kube.Meta `json:"metadata"`
		Spec       any       `json:"spec"`
	}
	require.NoError(t, json.Unmarshal(pod, &object))
	if object.Meta.UID, object.Meta.Created = "", (time.Time{}); object.Meta.Labels == nil {
		object.Meta.Labels = map[string]string{}
	}
	object.Meta.Labels["case"] = name
	text, err := json.Marshal(object)
	require.NoError(t, err)
	return text
}

func TestKubernetesOwnPoliciesAgreeWithTheAPIServer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "APISERVER_FLAGS=--feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true")
	var names, documents []string
	add := func(kind, body string) {
		names = append(names, fmt.Sprint("case-", len(names)))
		policy, binding := nativePolicy(kind, names[len(names)-1], body)
		c.mustApply(policy)
		c.mustApply(binding)
		documents = append(documents, policy, binding)
	}
	for i, expression := range strings.Split(nativeValidations, "\n") {
		add("Validating", `failurePolicy: `+[]string{"Fail", "Ignore"}[i%2]+`, validations: [{expression: `+strconv.Quote("true && "+expression)+`}]`)
	}
	for _, fields := range strings.Split(nativeConfigurations, "\n") {
		add("Mutating", `reinvocationPolicy: Never, mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: `+strconv.Quote("Object{"+fields+"}")+`}}]`)
	}
	add("Validating", `validations: [{expression: "false"}]`)
	policies, diagnostics := engine.Load("native.yaml", []byte(strings.Join(documents, "\n---\n")))
	require.NoError(t, diagnostics.Err())
	set, random, outcomes := engine.NewSet(policies...), rand.New(rand.NewPCG(7, 7)), map[string]int{}

	for range 30 {
		docs, _ := engine.ParseFile("pod.yaml", []byte(strings.ReplaceAll(variedPod(random), "\t", " ")))
		pod := []byte(c.admit(docs[0].JSON(), "none"))
		if len(pod) == 0 {
			continue // The server itself refuses it, such as for one host port in two containers.
		}
		for _, last := range names[len(names)-2:] { // The server loads each kind of policy in its own time.
			c.await("", func() string { return c.admit(pod, last) })
		}
		for _, name := range names {
			request, err := engine.NewRequest(engine.Attributes{Object: inCase(t, pod, name)})
			require.NoError(t, err)
			var result engine.Result
			set.Apply(t.Context(), request, engine.Options{}, &result)
			got := ""
			if result.Allowed() {
				got = c.admit(result.Object(), "none")
			}
			assert.Equal(t, c.admit(pod, name), got, "%s on %s: %s", name, pod, result.Message())
			outcomes[fmt.Sprint(result.Allowed(), result.Patch() != nil)]++
		}
	}
	t.Log("allowed and mutated:", outcomes)
	for _, outcome := range []string{"true true", "true false", "false false"} {
		assert.Greater(t, outcomes[outcome], 100, outcome)
	}
}
