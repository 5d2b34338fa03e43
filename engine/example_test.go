package engine_test

import (
	"context"
	"fmt"
	"log"

	"github.com/stile-policy/stile/engine"
)

const examplePolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pods
spec:
  rules:
    - name: add-team
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchStrategicMerge:
          metadata:
            labels:
              +(team): "{{ request.namespace }}"
    - name: require-tag
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        failureAction: Enforce
        message: Images need a tag.
        pattern:
          spec:
            containers:
              - image: "*:*"
`

func Example() {
	policies, diagnostics := engine.Load("pods.yaml", []byte(examplePolicy))
	if err := diagnostics.Err(); err != nil {
		log.Fatal(err)
	}
	request, err := engine.NewRequest(engine.Attributes{Object: []byte(`{
		"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"},
		"spec": {"containers": [{"name": "web", "image": "nginx"}]}}`)})
	if err != nil {
		log.Fatal(err)
	}

	var result engine.Result
	engine.NewSet(policies...).Apply(context.Background(), request, engine.Options{}, &result)

	fmt.Printf("allowed: %t\npatch: %s\n", result.Allowed(), result.Patch())
	for _, rule := range result.Rules() {
		fmt.Printf("%s: %s\n", rule.Rule, rule.Status)
		for _, v := range rule.Violations {
			fmt.Printf("  %s is %s, want %s\n", v.Path, v.Found, v.Expected)
		}
	}
	// Output:
	// allowed: false
	// patch: [{"op":"add","path":"/metadata/labels","value":{"team":"shop"}}]
	// add-team: pass
	// require-tag: fail
	//   /spec/containers/0/image is "nginx", want *:*
}

// A webhook keeps the Request, the Result and the reply's buffer in a pool.
func ExampleResult_AppendReview() {
	policies, _ := engine.Load("pods.yaml", []byte(examplePolicy))
	set := engine.NewSet(policies...)

	var request engine.Request
	if err := request.ParseReview([]byte(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "42", "operation": "CREATE", "kind": {"version": "v1", "kind": "Pod"},
		"object": {"spec": {"containers": [{"image": "nginx:1.27"}]}}}}`)); err != nil {
		log.Fatal(err)
	}
	var result engine.Result
	set.Validate(context.Background(), &request, engine.Options{}, &result)
	fmt.Printf("%s\n", result.AppendReview(nil))
	// Output:
	// {"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"42","allowed":true}}
}

func ExampleSet_With() {
	policies, _ := engine.Load("pods.yaml", []byte(examplePolicy))
	before := engine.NewSet()
	after := before.With(policies[0])
	fmt.Println(before.Len(), after.Len())
	// Output: 0 1
}

func ExampleDiagnostic_Render() {
	_, diagnostics := engine.Load("pods.yaml", []byte(`apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: pods}
spec:
  rules:
    - name: no-pods
      match: {resources: {kinds: [Pod]}}
      validate:
        mesage: No Pods here.
        deny: {}
`))
	fmt.Print(diagnostics[0].Render())
	// Output:
	// pods.yaml:9:9: error: unknown field "mesage" in "validate"
	//     9 |         mesage: No Pods here.
	//       |         ^
	//       = did you mean "message"?
}
