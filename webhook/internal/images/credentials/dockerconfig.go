package credentials

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

var errMalformed = errors.New("a pull Secret is malformed")

// entry is a member of a Docker config's "auths". Its credential is decoded only if it matches.
type entry struct {
	host, port, path string
	credential       json.RawMessage
}

// parseConfigs lists the entries as the kubelet orders them: by key, backwards, which puts a longer path
// before its prefix and a name before a wildcard. Entries of one key stay in the order of their Secrets.
func parseConfigs(configs []json.RawMessage) (entries []entry, err error) {
	for _, config := range configs {
		var parsed struct{ Auths map[string]json.RawMessage }
		if json.Unmarshal(config, &parsed) != nil {
			err = errMalformed
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(parsed.Auths)) {
			entries = append(entries, parseKey(key, parsed.Auths[key]))
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.host, a.host), cmp.Compare(b.path, a.path)) })
	return entries, err
}

func parseKey(key string, credential json.RawMessage) entry {
	address, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
	if strings.HasPrefix(rest, "v1/") || strings.HasPrefix(rest, "v2/") {
		rest = rest[len("v1/"):]
	}
	host, port := splitAddress(address)
	return entry{host, port, rest, credential}
}

func splitAddress(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	host = strings.ToLower(host)
	if host == name.DefaultRegistry || host == "registry-1.docker.io" {
		host = "docker.io"
	}
	return host, port
}

// matches is the kubelet's rule: a glob for each label of the host, the same port, and a prefix of the path.
func (e entry) matches(repository name.Repository) bool {
	host, port := splitAddress(repository.RegistryStr())
	return port == e.port && strings.HasPrefix(repository.RepositoryStr(), e.path) &&
		slices.EqualFunc(strings.Split(e.host, "."), strings.Split(host, "."), func(glob, label string) bool {
			isMatch, _ := path.Match(glob, label) // A malformed glob matches nothing.
			return isMatch
		})
}

func (e entry) decode() (authn.AuthConfig, error) {
	var given struct{ Auth, Username, Password, IdentityToken, RegistryToken string }
	if json.Unmarshal(e.credential, &given) != nil {
		return authn.AuthConfig{}, errMalformed
	}
	if given.Auth != "" {
		pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(given.Auth), "="))
		var hasColon bool
		given.Username, given.Password, hasColon = strings.Cut(string(pair), ":")
		if err != nil || !hasColon {
			return authn.AuthConfig{}, errMalformed
		}
	}
	return authn.AuthConfig{Username: given.Username, Password: given.Password, IdentityToken: given.IdentityToken, RegistryToken: given.RegistryToken}, nil
}
