// Package registry reads from OCI registries, whose addresses and answers a requester may choose.
// Its errors quote neither an answer nor a credential.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/stile-policy/stile/webhook/internal/images/memo"
)

// Pool holds what outlives a question: how to reach each registry, tokens, and the calls under way.
// It is ready for use when zero.
type Pool struct {
	endpoints memo.Cache[site, endpoint]
	tokens    memo.Cache[grant, string]
	calls     memo.Cache[call, reply]
}

type call struct {
	login
	request
}

// Keychain lists the credentials for a repository, in the order in which to try them.
// An error stands for a credential that could not be had, and is reported if no other opens the repository.
type Keychain func(context.Context, name.Repository) iter.Seq2[authn.AuthConfig, error]

// Client reads with one question's credentials. It is safe for concurrent use. The bytes that it returns are shared: do not change them.
type Client struct {
	pool          *Pool
	keychain      Keychain
	allowInsecure bool
}

// Client returns a client that tries the keychain's credentials, and then none. The keychain may be nil.
func (p *Pool) Client(keychain Keychain, allowInsecure bool) *Client {
	return &Client{p, keychain, allowInsecure}
}

// get returns an error unless the reply's status is 200. The request's path is relative to the repository.
func (c *Client) get(ctx context.Context, repository name.Repository, r request) (reply, error) {
	r.path = "/v2/" + repository.RepositoryStr() + "/" + r.path
	if plain, _, _ := strings.Cut(r.path, "?"); path.Clean(plain) != plain {
		return reply{}, errors.New("the name has an empty or relative part")
	}
	var unavailable, denied error
	if c.keychain != nil {
		for credential, err := range c.keychain(ctx, repository) {
			if err != nil {
				unavailable = cmp.Or(unavailable, err)
				continue
			}
			got, err := c.getAs(ctx, repository, credential, r)
			if !errors.Is(err, ErrDenied) {
				return got, err
			}
			denied = err
		}
	}
	got, err := c.getAs(ctx, repository, authn.AuthConfig{}, r)
	if denied != nil && errors.Is(err, ErrNotFound) {
		err = denied // Some registries hide a private repository from strangers.
	}
	if unavailable != nil && errors.Is(err, ErrDenied) {
		err = fmt.Errorf("%w, and %w", err, unavailable)
	}
	return got, err
}

func (c *Client) getAs(ctx context.Context, repository name.Repository, credential authn.AuthConfig, r request) (reply, error) {
	as := login{site{repository.RegistryStr(), c.allowInsecure}, repository, credential}
	got, err := c.pool.calls.Get(ctx, call{as, r}, func(ctx context.Context) (reply, time.Duration, error) {
		got, err := c.pool.fetch(ctx, as, r)
		return got, 0, err
	})
	if err != nil || got.status == http.StatusOK {
		return got, err
	}
	return got, StatusError(got.status)
}
