package gitrepo

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Credentials are for HTTP's basic authentication. A token is a password.
type Credentials struct{ Username, Password string }

// address is a URL in its parts. Only credentials is secret.
type address struct {
	scheme, host string
	// repository is "owner/name", and rest is the path after it.
	repository, rest string
	credentials      Credentials
}

// parseAddress never quotes the URL, since a broken one may have a password anywhere.
func parseAddress(text string) (address, error) {
	parsed, err := url.Parse(text)
	switch {
	case err != nil || parsed.Host == "":
		return address{}, errors.New("a Git URL is not valid; escape any special characters of a password in it")
	case strings.ContainsAny(text, "?#"):
		return address{}, errors.New("a Git URL cannot have ? or #; name the branch with --git-branch")
	}
	steps := strings.FieldsFunc(parsed.Path, func(r rune) bool { return r == '/' })
	if len(steps) < 2 || slices.Contains(steps, "..") {
		return address{}, fmt.Errorf("a Git URL must be %s://HOST/OWNER/REPOSITORY, and then any branch and folder, without \"..\"", parsed.Scheme)
	}
	// A repository in a subgroup has more steps, and only ".git" tells where they end.
	length := max(2, 1+slices.IndexFunc(steps, func(step string) bool { return strings.HasSuffix(step, ".git") }))
	password, _ := parsed.User.Password()
	return address{
		scheme: parsed.Scheme, host: parsed.Host,
		repository: strings.Join(steps[:length], "/"), rest: strings.Join(steps[length:], "/"),
		credentials: Credentials{parsed.User.Username(), password},
	}, nil
}

// String is the repository's URL, without credentials.
func (a address) String() string {
	return (&url.URL{Scheme: a.scheme, Host: a.host, Path: a.repository}).String()
}
