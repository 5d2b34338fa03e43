// Package image splits a container image reference into the parts that
// policies read.
package image

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Config says how to complete a reference that names no registry.
type Config struct {
	DefaultRegistry   string // "" means docker.io
	KeepRegistryEmpty bool   // leave the default registry out of the result
}

// Reference is a parsed image reference.
type Reference struct {
	Registry         string // ghcr.io
	Path             string // team/app
	Name             string // app
	Tag              string // "latest" if there is neither a tag nor a digest
	Digest           string // sha256:…
	Reference        string // registry/path@digest, or else registry/path:tag
	ReferenceWithTag string // registry/path:tag, even if the tag is empty
}

// Parse reads a reference by the grammar of the OCI distribution tools. The
// result points into text and a.
func Parse(a *value.Arena, text string, config Config) (Reference, error) {
	full, completed := text, !namesRegistry(text)
	if completed {
		full = a.Concat(cmp.Or(config.DefaultRegistry, "docker.io"), "/", text)
	}
	var r Reference
	if fault := r.split(full); fault != "" {
		return Reference{}, fmt.Errorf("bad image %.300q: %s", text, fault)
	}
	if completed && config.KeepRegistryEmpty {
		r.Registry = ""
	}
	if r.Tag == "" && r.Digest == "" {
		r.Tag = "latest"
	}
	r.Name = r.Path[strings.LastIndexByte(r.Path, '/')+1:]
	slash := "/"
	if r.Registry == "" {
		slash = ""
	}
	r.ReferenceWithTag = a.Concat(r.Registry, slash, r.Path, ":", r.Tag)
	if r.Reference = r.ReferenceWithTag; r.Digest != "" {
		r.Reference = a.Concat(r.Registry, slash, r.Path, "@", r.Digest)
	}
	// The grammar allows no underscore in a host, but such registries exist.
	if host, path, ok := strings.Cut(r.Path, "/"); ok && r.Registry == "" && strings.Contains(host, "_") {
		r.Registry, r.Path = host, path
	}
	return r, nil
}

// namesRegistry tells a host from the first part of a path, as Docker does.
func namesRegistry(text string) bool {
	first, _, ok := strings.Cut(text, "/")
	return ok && (first == "localhost" || strings.ContainsAny(first, ".:") || strings.ContainsFunc(first, unicode.IsUpper))
}

// split fills in the written parts, and says what is wrong with them, if anything.
func (r *Reference) split(full string) (fault string) {
	name, digest, hasDigest := strings.Cut(full, "@")
	if r.Digest = digest; hasDigest && !isDigest(digest) {
		return "the digest is not sha256, sha384 or sha512 in lowercase hexadecimal of the full length"
	}
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		if name, r.Tag = name[:colon], name[colon+1:]; !isTag(r.Tag) {
			return "a tag is 1 to 128 letters, digits and _.- and does not start with . or -"
		}
	}
	r.Path = name
	if host, path, ok := strings.Cut(name, "/"); ok && isHostAndPort(host) {
		r.Registry, r.Path = host, path
	}
	switch {
	case !isPath(r.Path):
		return "a name is an optional host, then lowercase letters and digits joined by / . _ or -"
	case len(r.Path) > maxPathLength:
		return "the path is longer than 255 characters"
	}
	return ""
}
