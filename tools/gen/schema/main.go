// Command schema writes engine/internal/k8s/schema/kinds.txt: the fields of
// Kubernetes' stable kinds, and how server-side apply merges each. The facts
// come from the release of client-go that the webhook module requires.
//
//	go run ./tools/gen/schema > engine/internal/k8s/schema/kinds.txt
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

type typeRef struct {
	Name, NamedType, Scalar, ElementRelationship string
	List, Map                                    *container
}

type container struct {
	Fields []struct {
		Name    string
		Type    typeRef
		Default any
	}
	ElementType         *typeRef
	ElementRelationship string
	Keys                []string
}

func main() {
	text, err := generate()
	if err != nil {
		fmt.Fprintln(os.Stderr, "schema:", err)
		os.Exit(1)
	}
	fmt.Print(text)
}

func generate() (string, error) {
	dir, err := exec.Command("go", "list", "-C", "webhook", "-m", "-f", "{{.Dir}}", "k8s.io/client-go").Output()
	if err != nil {
		return "", fmt.Errorf("finding client-go, from the repository's root: %w", err)
	}
	code, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "applyconfigurations", "internal", "internal.go"))
	literal := strings.Split(string(code), "`")
	if err != nil || len(literal) != 3 {
		return "", errors.Join(errors.New("client-go's schema is not where it was"), err)
	}
	var all struct{ Types []typeRef }
	if err := yaml.Unmarshal([]byte(literal[1]), &all); err != nil {
		return "", err
	}
	types := map[string]typeRef{}
	for _, t := range all.Types {
		types[t.Name] = t
	}
	var out strings.Builder
	unstable := regexp.MustCompile(`\.v\d(alpha|beta)|^__`)
	for _, t := range all.Types {
		if unstable.MatchString(t.Name) || t.Map == nil || t.Map.Fields == nil {
			continue
		}
		out.WriteString(short(t.Name))
		for _, field := range t.Map.Fields {
			fmt.Fprintf(&out, " %s:%s", field.Name, spell(field.Type, types))
		}
		out.WriteString("\n")
	}
	return out.String(), nil
}

func short(name string) string {
	return strings.NewReplacer("io.k8s.apimachinery.pkg.apis.", "", "io.k8s.api.", "").Replace(name)
}

// spell writes a type as package schema reads it.
func spell(t typeRef, types map[string]typeRef) string {
	switch named := types[t.NamedType]; {
	case t.List != nil && t.List.ElementRelationship == "atomic":
		return "![]" + spell(*t.List.ElementType, types)
	case t.List != nil:
		return "[" + strings.Join(keysOf(t.List, types), ",") + "]" + spell(*t.List.ElementType, types)
	case t.Map != nil && t.Map.ElementType != nil:
		return mark(t.Map.ElementRelationship) + "{}" + spell(*t.Map.ElementType, types)
	case named.Map != nil && named.Map.Fields != nil:
		if t.ElementRelationship != "" {
			return mark(t.ElementRelationship) + short(t.NamedType)
		}
		return mark(named.Map.ElementRelationship) + short(t.NamedType)
	case t.Scalar != "" && t.Scalar != "untyped":
		return t.Scalar[:1]
	}
	return "*"
}

func mark(relationship string) string { return map[string]string{"atomic": "!"}[relationship] }

func keysOf(list *container, types map[string]typeRef) (keys []string) {
	for _, key := range list.Keys {
		written := key
		for _, field := range types[list.ElementType.NamedType].Map.Fields {
			if text, _ := field.Default.(string); field.Name == key && text != "" {
				written += "=" + text
			}
		}
		keys = append(keys, written)
	}
	return keys
}
