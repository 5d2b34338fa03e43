package image

import (
	"fmt"
	"net/url"
	"strings"
)

// Remote is a reference as a registry's client reads it, which is how Kyverno's CEL library does. That is
// looser than [Parse] about the separators in a name, and stricter about its length and the digest.
type Remote struct {
	Registry, Repository string
	// One of Tag and Digest is set.
	Tag, Digest string
}

const (
	dockerHub       = "index.docker.io"
	hexDigits       = "0123456789abcdef"
	nameCharacters  = "0123456789abcdefghijklmnopqrstuvwxyz_-."
	upperCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// ParseRemote gives a reference its defaults: Docker Hub, its "library" and the tag "latest".
func ParseRemote(text string) (Remote, error) {
	invalid := func(part string) (Remote, error) {
		return Remote{}, fmt.Errorf("the image %.300q has no valid %s", text, part)
	}
	r := Remote{Registry: dockerHub, Tag: "latest"}
	name, digest, hasDigest := strings.Cut(text, "@")
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		name, r.Tag = name[:colon], name[colon+1:]
	}
	if !isMadeOf(r.Tag, nameCharacters+upperCharacters, 1, 128) {
		return invalid("tag")
	}
	if hasDigest {
		hash, isSHA256 := strings.CutPrefix(digest, "sha256:")
		if !isSHA256 || !isMadeOf(hash, hexDigits, 64, 64) {
			return invalid("digest")
		}
		r.Tag, r.Digest = "", digest
	}
	r.Repository = name
	host, rest, hasSlash := strings.Cut(name, "/")
	if hasSlash && (host == "localhost" || strings.ContainsAny(host, ".:")) {
		address, err := url.Parse("//" + host)
		if err != nil || address.Host != host {
			return invalid("registry")
		}
		r.Registry, r.Repository = host, rest
	}
	if !isMadeOf(r.Repository, nameCharacters+"/", 2, 255) {
		return invalid("repository")
	}
	if r.Registry == "docker.io" {
		r.Registry = dockerHub
	}
	if r.Registry == dockerHub && !strings.Contains(r.Repository, "/") {
		r.Repository = "library/" + r.Repository
	}
	return r, nil
}

func isMadeOf(text, characters string, shortest, longest int) bool {
	return len(text) >= shortest && len(text) <= longest && strings.Trim(text, characters) == ""
}
