package jmespath_test

import (
	"context"
	"fmt"
	"log"

	"github.com/stile-policy/stile/engine/jmespath"
)

func Example() {
	expression, err := jmespath.Compile("{names: containers[].name, memory: sum(containers[].memory)}")
	if err != nil {
		log.Fatal(err)
	}
	result, err := expression.Search(context.Background(), []byte(`{"containers": [
		{"name": "app", "memory": "1Gi"},
		{"name": "log", "memory": "512Mi"}
	]}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(result))
	// Output: {"names":["app","log"],"memory":"1536Mi"}
}

func ExampleSyntaxError() {
	_, err := jmespath.Compile("image | to_uper(@)")
	fmt.Println(err)
	// Output: unknown function "to_uper" at offset 8; did you mean "to_upper"?
}

func ExampleExpression_Tree() {
	expression, err := jmespath.Compile("ports[?number > `1024`].name")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(expression.Tree())
	// Output:
	// FilterProjection
	//   Field "ports"
	//   Field "name"
	//   Comparison >
	//     Field "number"
	//     Literal 1024
}

func ExampleFunctions() {
	first := jmespath.Functions()[0]
	fmt.Println(first.Signature)
	fmt.Println(first.Description)
	// Output:
	// abs(number) number
	// The number without its sign.
}

func ExampleReadYAML() {
	for _, text := range []string{"- name: app", "a: 1\n---\na: 2"} {
		document, err := jmespath.ReadYAML(context.Background(), text)
		fmt.Printf("%q %v\n", document, err)
	}
	// Output:
	// "[{\"name\":\"app\"}]" <nil>
	// "" line 3: expected one document, found a second
}
