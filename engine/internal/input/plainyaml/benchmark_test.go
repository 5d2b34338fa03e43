package plainyaml_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/input/plainyaml"
)

// BenchmarkLoad shows what the package is for. A tab in a first comment makes it
// decline a file, so that the library reads it.
func BenchmarkLoad(b *testing.B) {
	policy, err := os.ReadFile("../../../../testdata/workloads/tenant-policy.yaml")
	require.NoError(b, err)
	pod, err := os.ReadFile("../../../../testdata/workloads/pod.json")
	require.NoError(b, err)
	var object map[string]any
	require.NoError(b, yaml.Unmarshal(pod, &object))
	object["metadata"] = map[string]any{"name": "web"} // As its author writes it.
	pod, err = yaml.Marshal(object)
	require.NoError(b, err)

	for _, reader := range []struct{ name, comment string }{{"plain", "# \n"}, {"library", "#\t\n"}} {
		run := func(name string, text []byte, load func([]byte) int) {
			text = append([]byte(reader.comment), text...)
			b.Run(name+"/"+reader.name, func(b *testing.B) {
				_, accepted := plainyaml.Read(string(text))
				require.Equal(b, reader.name == "plain", accepted)
				require.Equal(b, 1, load(text))
				b.ReportAllocs()
				for b.Loop() {
					load(text)
				}
			})
		}
		run("policy", policy, func(text []byte) int {
			policies, _ := engine.Load("policy.yaml", text)
			return len(policies)
		})
		run("pod", pod, func(text []byte) int {
			documents, _ := engine.ParseFile("pod.yaml", text)
			return len(documents)
		})
	}
}
