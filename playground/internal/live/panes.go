package live

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

type pane uint8

const (
	leftOut pane = iota
	policies
	resources
	exceptions
	paneCount
)

type savedFile struct {
	name    string
	content []byte
}

// piece is the text of a document, and where it goes.
type piece struct {
	pane pane
	text string
}

// sorter deals documents into panes.
type sorter struct {
	// last has the pane of each document of each file, for when one is saved broken.
	last map[string][]pane
}

func (s *sorter) sort(files []savedFile, problems []string) *filesMessage {
	message := &filesMessage{Type: "files", Names: []string{}, Problems: problems}
	expected, last := map[string]bool{}, s.last
	s.last = map[string][]pane{}
	pieces := map[string][]piece{}
	for _, file := range files {
		text, err := engine.DecodeText(file.content)
		if err != nil {
			message.Problems = append(message.Problems, problem(file.name, err))
			continue
		}
		texts := splitDocuments(text)
		for i, text := range texts {
			documents, found := engine.ParseFile(file.name, []byte(text))
			var dealt []piece
			if found.Err() != nil || len(documents) == 0 || documents[0].Kind() == "" {
				dealt = []piece{{paneOfBroken(text, last[file.name], i, len(texts), len(documents) > 0), text}}
			} else {
				dealt = deal(text, documents)
				noteExpected(expected, file.name, documents)
			}
			pieces[file.name] = append(pieces[file.name], dealt...)
			s.last[file.name] = append(s.last[file.name], dealt[0].pane)
		}
		if len(texts) == 0 {
			s.last[file.name] = last[file.name]
		}
	}
	var panes [paneCount][]string
	for _, file := range files {
		used := false
		for _, p := range pieces[file.name] {
			if p.pane != leftOut && !expected[file.name] {
				panes[p.pane], used = append(panes[p.pane], strings.TrimSuffix(p.text, "\n")+"\n"), true
			}
		}
		if used {
			message.Names = append(message.Names, file.name)
		}
	}
	join := func(p pane) string { return strings.Join(panes[p], "---\n") }
	message.Policies, message.Resources, message.Exceptions = join(policies), join(resources), join(exceptions)
	return message
}

// deal keeps a text whole, unless it is a List whose items belong in different panes.
func deal(text string, documents []engine.Document) []piece {
	first := paneOf(documents[0])
	if !slices.ContainsFunc(documents, func(d engine.Document) bool { return paneOf(d) != first }) {
		return []piece{{first, text}}
	}
	pieces := make([]piece, len(documents))
	for i, document := range documents {
		var indented bytes.Buffer
		_ = json.Indent(&indented, document.JSON(), "", "  ") // It is JSON.
		pieces[i] = piece{paneOf(document), indented.String()}
	}
	return pieces
}

// toolGroups are the API groups of files that configure a tool, and never reach a cluster.
var toolGroups = []string{"cli.kyverno.io", "chainsaw.kyverno.io", "kuttl.dev", "kustomize.config.k8s.io", "kind.x-k8s.io"}

func paneOf(document engine.Document) pane {
	group, _, _ := strings.Cut(document.APIVersion(), "/")
	switch kind := document.Kind(); {
	case slices.Contains(toolGroups, group), kind == "Test" && group == "kyverno.io", kind == "Kustomization" && group == "",
		kind == "Config" && group == "v1": // a kubeconfig
		return leftOut
	case kind == "PolicyException":
		return exceptions
	case document.IsPolicy():
		return policies
	}
	return resources
}

var typeLine = regexp.MustCompile(`(?m)^(?:apiVersion|kind):.*|"(?:apiVersion|kind)": *"[^"]*"`)

// paneOfBroken places document i of count, which has no kind or does not parse.
func paneOfBroken(text string, last []pane, i, count int, parses bool) pane {
	if len(last) == count && last[i] != leftOut {
		return last[i]
	}
	if parses && !slices.ContainsFunc(last, func(p pane) bool { return p != leftOut }) {
		return leftOut // Chart values, a package.json and so on.
	}
	lines := typeLine.FindAllString(text, 2)
	if documents, _ := engine.ParseFile("", []byte(strings.Join(lines, "\n"))); len(documents) == 1 && documents[0].Kind() != "" {
		return paneOf(documents[0])
	}
	if len(last) > 0 {
		return last[min(i, len(last)-1)]
	}
	if strings.HasPrefix(text, "[") {
		return leftOut // An array, such as a JSON Patch.
	}
	return resources
}

// noteExpected adds the files that a test compares its results with: they are not inputs.
func noteExpected(expected map[string]bool, name string, documents []engine.Document) {
	for _, document := range documents {
		if document.Kind() != "Test" {
			continue
		}
		var test struct {
			Resources []string
			Results   []struct{ PatchedResource, PatchedResources, GeneratedResource string }
		}
		_ = json.Unmarshal(document.JSON(), &test) // What is malformed names no file.
		for _, result := range test.Results {
			for _, file := range []string{result.PatchedResource, result.PatchedResources, result.GeneratedResource} {
				isInput := slices.ContainsFunc(test.Resources, func(input string) bool { return path.Clean(input) == path.Clean(file) })
				if file != "" && !isInput {
					expected[path.Join(path.Dir(name), file)] = true
				}
			}
		}
	}
}
