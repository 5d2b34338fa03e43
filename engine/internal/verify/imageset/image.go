// Package imageset has what both languages do with an object's images: finding them, asking the host about them, and pinning them.
package imageset

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/k8s/image"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// Image is one mention of an image.
type Image struct {
	// Text is the reference as it is written.
	Text string
	// List names the extractor that found it, and Pointer is its place. Both are "" if an expression gave it.
	List, Pointer string
	// Parts are those of Text, unless Err says that it has none.
	Parts image.Reference
	Err   error
	// IsUnchanged is set if the request is an update, and the old object has the same at that place.
	IsUnchanged bool
	// KeepsSpelling has the digest added to Text as it is, with no registry or tag filled in.
	KeepsSpelling bool

	// repository is as a registry's client names it.
	repository string
}

// Parse reads a reference. One that is malformed has Err.
func Parse(s eval.Session, text string) Image {
	arena, config := s.Env().Arena, s.Env().Images
	i := Image{Text: text}
	i.Parts, i.Err = image.Parse(arena, text, config)
	if i.Err != nil {
		return i
	}
	full := i.Parts
	if full.Registry == "" {
		config.KeepRegistryEmpty = false
		full, i.Err = image.Parse(arena, text, config)
	}
	registry, path := usualHost(full.Registry), full.Path
	if registry == dockerHub {
		registry = "index." + dockerHub
		if !strings.Contains(path, "/") {
			path = arena.Concat("library/", path)
		}
	}
	i.repository = arena.Concat(registry, "/", path)
	return i
}

const dockerHub = "docker.io"

// usualHost gives one name to the spellings that lead to one registry.
func usualHost(host string) string {
	host = strings.TrimSuffix(strings.ToLower(host), ":443")
	if host == "index."+dockerHub || host == "registry-1."+dockerHub {
		return dockerHub
	}
	return host
}

// Name is how a message refers to the image.
func (i *Image) Name() string {
	switch {
	case i.Err != nil:
		return i.Text
	case i.Parts.Tag != "" && i.Parts.Digest != "":
		return i.Parts.ReferenceWithTag + "@" + i.Parts.Digest
	}
	return i.Parts.Reference
}

// Spellings are the texts by which a policy may name the image. One that named it by its tag
// still does once it is pinned, app:* names app@digest, and another spelling of its host does not hide it.
func (i *Image) Spellings() []string {
	if i.Err != nil {
		return nil
	}
	spellings := []string{i.Parts.Reference}
	if i.Parts.Digest != "" {
		spellings = append(spellings, i.Parts.ReferenceWithTag)
	}
	if host := usualHost(i.Parts.Registry); host != i.Parts.Registry {
		for _, spelling := range spellings {
			spellings = append(spellings, host+strings.TrimPrefix(spelling, i.Parts.Registry))
		}
	}
	return spellings
}

func (i *Image) byTag() string { return i.repository + ":" + i.Parts.Tag }
