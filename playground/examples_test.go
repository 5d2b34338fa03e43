package playground_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/stile-policy/stile/engine/cel"
	"github.com/stile-policy/stile/playground/internal/bridge"
	_ "github.com/stile-policy/stile/playground/internal/imagemocks"
)

// example is an example.json of the gallery.
type example struct {
	Title, Summary, Operation string
	Tags, Expect              []string
	User, NamespaceLabels     json.RawMessage
}

func TestGalleryGivesItsVerdicts(t *testing.T) {
	manifests, err := filepath.Glob("web/examples/*/example.json")
	if err != nil || len(manifests) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	for _, manifest := range manifests {
		t.Run(filepath.Base(filepath.Dir(manifest)), func(t *testing.T) {
			e, call := readExample(t, manifest)
			var reply struct {
				Error       string
				Diagnostics []json.RawMessage
				Outcomes    []struct {
					Name, Patch string
					Allowed     bool
					Rules       []struct{ Status, Message string }
				}
			}
			if err := json.Unmarshal(new(bridge.Bridge).Call(t.Context(), call), &reply); err != nil {
				t.Fatal(err)
			}
			if reply.Error != "" || len(reply.Diagnostics) > 0 {
				t.Fatalf("error %q, diagnostics %s", reply.Error, reply.Diagnostics)
			}
			var verdicts []string
			results := 0
			for _, outcome := range reply.Outcomes {
				switch {
				case !outcome.Allowed:
					verdicts = append(verdicts, "denied")
				case outcome.Patch != "":
					verdicts = append(verdicts, "mutated")
				default:
					verdicts = append(verdicts, "allowed")
				}
				for _, rule := range outcome.Rules {
					// An error denies too, but teaches the wrong thing.
					if results++; rule.Status == "error" {
						t.Errorf("%s: %s", outcome.Name, rule.Message)
					}
				}
			}
			if !slices.Equal(verdicts, e.Expect) || results == 0 {
				t.Errorf("got %v from %d rule results, want %v", verdicts, results, e.Expect)
			}
		})
	}
}

// readExample returns an example and the call that evaluates it.
func readExample(t *testing.T, manifest string) (e example, call []byte) {
	t.Helper()
	read := func(path string) []byte {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	decoder := json.NewDecoder(bytes.NewReader(read(manifest)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&e); err != nil {
		t.Fatal(err)
	}
	if e.Title == "" || e.Summary == "" || len(e.Tags) == 0 {
		t.Error("an example needs a title, a summary and tags")
	}
	fields := map[string]any{"call": "evaluate", "operation": e.Operation, "user": e.User, "namespaceLabels": e.NamespaceLabels}
	panes, err := filepath.Glob(filepath.Join(filepath.Dir(manifest), "*.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range panes {
		fields[strings.TrimSuffix(filepath.Base(path), ".yaml")] = string(read(path))
	}
	if policies, _ := fields["policies"].(string); !strings.HasPrefix(policies, "# Try it") {
		t.Error("policies.yaml must start with a comment that says what to try")
	}
	if call, err = json.Marshal(fields); err != nil {
		t.Fatal(err)
	}
	return e, call
}
