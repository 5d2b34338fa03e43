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
	host = strings.ToLower(host)
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = strings.TrimSuffix(host[:colon+1]+strings.TrimLeft(host[colon+1:], "0"), ":443")
	}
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

// IsNamed reports whether matches holds for some text by which a policy may name the image. One that named it
// by its tag still does once it is pinned, app:* names app@digest, and no other spelling of its repository hides it.
func (i *Image) IsNamed(matches func(string) bool) bool {
	if i.Err != nil {
		return false
	}
	return i.hasSpelling(i.Parts.Reference, matches) || (i.Parts.Digest != "" && i.hasSpelling(i.Parts.ReferenceWithTag, matches))
}

// hasSpelling tries a reference to the image with each name of its repository.
func (i *Image) hasSpelling(reference string, matches func(string) bool) bool {
	if matches(reference) {
		return true
	}
	if i.Parts.Registry == "" {
		return false
	}
	host, identifier := usualHost(i.Parts.Registry), reference[len(i.Parts.Registry)+len("/")+len(i.Parts.Path):]
	if host != dockerHub {
		return host != i.Parts.Registry && matches(host+"/"+i.Parts.Path+identifier)
	}
	_, path, _ := strings.Cut(i.repository, "/")
	for _, host := range [...]string{dockerHub + "/", "index." + dockerHub + "/"} {
		if matches(host+path+identifier) || matches(host+strings.TrimPrefix(path, "library/")+identifier) {
			return true
		}
	}
	return false
}

// Exemption says by what a pattern spares an image.
type Exemption uint8

// The exemptions.
const (
	NotExempt Exemption = iota
	ByTag
	ByDigest
)

// ExemptionOf is [Image.IsNamed] for patterns that spare an image. Anyone can write
// a tag before a digest, so in a new image that counts only if it points there.
func (c *Client) ExemptionOf(i *Image, matches func(string) bool) Exemption {
	switch {
	case i.Err != nil:
		return NotExempt
	case i.Parts.Digest != "" && i.hasSpelling(i.Parts.Reference, matches):
		return ByDigest
	case i.Parts.Tag == "" || !i.hasSpelling(i.Parts.ReferenceWithTag, matches):
		return NotExempt
	case i.Parts.Digest == "" || i.IsUnchanged || c.Session.IsStored():
		return ByTag
	}
	if digest, _ := c.DigestOfTag(i); digest != i.Parts.Digest {
		return NotExempt
	}
	return ByTag
}

func (i *Image) byTag() string { return i.repository + ":" + i.Parts.Tag }
