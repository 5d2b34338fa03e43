package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/stile-policy/stile/webhook/internal/base/egress"
)

const (
	defaultTokenSeconds = 60 // The distribution specification's.
	maxTokenSeconds     = 3600
)

var (
	challengeParameter = regexp.MustCompile(`(\w+)\s*=\s*(?:"([^"]*)"|([^\s,]*))`)
	tokenSyntax        = regexp.MustCompile(`^[ -~]+$`)
	errTokenRedirect   = errors.New("it redirects to another host")
)

// challenge is a WWW-Authenticate header. Its scheme is "basic", "bearer" or "".
type challenge struct{ scheme, realm, service string }

func challengeOf(got reply) (found challenge) {
	if got.status != http.StatusUnauthorized {
		return found
	}
	for _, header := range got.header.Values("WWW-Authenticate") {
		scheme, rest, _ := strings.Cut(header, " ")
		switch strings.ToLower(scheme) {
		case "basic":
			found.scheme = "basic"
		case "bearer":
			parameters := map[string]string{}
			for _, match := range challengeParameter.FindAllStringSubmatch(rest, 16) {
				parameters[strings.ToLower(match[1])] = match[2] + match[3]
			}
			return challenge{"bearer", parameters["realm"], parameters["service"]}
		}
	}
	return found
}

// login is one credential at one repository. Nothing that it fetches is shared with another login.
type login struct {
	site
	repository name.Repository
	credential authn.AuthConfig
}

type grant struct {
	login
	challenge challenge
}

// fetch makes a request as one login. It answers a 401 once, since a kept token may have been revoked.
func (p *Pool) fetch(ctx context.Context, as login, r request) (reply, error) {
	at, err := p.endpoints.Get(ctx, as.site, as.ping)
	if err != nil {
		return reply{}, err
	}
	target, err := url.Parse(at.scheme + "://" + as.host + r.path)
	if err != nil {
		return reply{}, errors.New("the address is malformed")
	}
	first := grant{as, at.challenge}
	got, err := p.fetchWith(ctx, first, target, r)
	if IsOutage(err) && ctx.Err() == nil {
		p.endpoints.Forget(as.site) // It may come back with another scheme.
	}
	second := grant{as, challengeOf(got)}
	switch {
	case err != nil || second.challenge.scheme == "":
		return got, err
	case !isSameOrigin(got.url, target):
		// A mirror that the registry redirects to may want a token, but gets no credential.
		second.credential = authn.AuthConfig{}
		target = got.url
	case second == first && (first.challenge.scheme == "basic" || as.credential.RegistryToken != ""):
		return got, nil
	case second == first:
		p.tokens.Forget(first)
	}
	got, err = p.fetchWith(ctx, second, target, r)
	if got.status == http.StatusUnauthorized {
		p.tokens.Forget(second)
	}
	return got, err
}

func (p *Pool) fetchWith(ctx context.Context, g grant, target *url.URL, r request) (reply, error) {
	authorization, err := p.authorization(ctx, g)
	if err != nil {
		return reply{}, err
	}
	return g.follow(ctx, target, r, authorization)
}

func (p *Pool) authorization(ctx context.Context, g grant) (string, error) {
	switch credential := g.credential; {
	case g.challenge.scheme != "" && credential.RegistryToken != "":
		return bearer(credential.RegistryToken)
	case g.challenge.scheme == "bearer":
		return p.tokens.Get(ctx, g, g.exchange)
	case g.challenge.scheme == "basic" && credential.Username+credential.Password != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(credential.Username+":"+credential.Password)), nil
	}
	return "", nil
}

// bearer refuses what net/http would, whose refusal would pass for an outage.
func bearer(token string) (string, error) {
	if !tokenSyntax.MatchString(token) {
		return "", fmt.Errorf("%w: the token is malformed", ErrDenied)
	}
	return "Bearer " + token, nil
}

// exchange gets a token from the realm that the registry named.
func (g grant) exchange(ctx context.Context) (string, time.Duration, error) {
	realm, err := url.Parse(g.challenge.realm)
	if err != nil || realm.Hostname() == "" {
		return "", 0, errors.New("its token service has a malformed address")
	}
	if !g.permits(realm) {
		return "", 0, errPlainHTTP
	}
	ctx, cancel := context.WithTimeout(ctx, maxCallTime)
	defer cancel()
	// The library would send a refresh token on after a redirect.
	onlyRealm := roundTripper(func(out *http.Request) (*http.Response, error) {
		if !isSameOrigin(out.URL, realm) {
			return nil, errTokenRedirect
		}
		return roundTrip(out)
	})
	// It also refuses a realm at a private address other than the registry's own, which permits has judged.
	service, err := name.NewRegistry(realm.Host)
	if err != nil {
		return "", 0, tokenError(err)
	}
	token, err := transport.Exchange(ctx, service, authn.FromConfig(g.credential), onlyRealm, []string{g.repository.Scope(transport.PullScope)},
		&transport.Challenge{Scheme: "bearer", Insecure: realm.Scheme == "http", Parameters: map[string]string{"realm": g.challenge.realm, "service": g.challenge.service}})
	if err != nil {
		return "", 0, fmt.Errorf("its token service: %w", tokenError(err))
	}
	authorization, err := bearer(cmp.Or(token.AccessToken, token.Token))
	life := time.Duration(min(max(token.ExpiresIn, defaultTokenSeconds), maxTokenSeconds)) * time.Second
	return authorization, life * 9 / 10, err
}

// tokenError drops the library's text, which quotes the body. A 404 here says nothing about the image.
func tokenError(err error) error {
	if failed, ok := errors.AsType[outage](err); ok {
		return failed
	}
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		if err := StatusError(refusal.StatusCode); IsOutage(err) {
			return err
		}
		return fmt.Errorf("%w (HTTP %d)", ErrDenied, refusal.StatusCode)
	}
	for _, known := range []error{egress.ErrMetadataAddress, errTokenRedirect, context.DeadlineExceeded, context.Canceled} {
		if errors.Is(err, known) {
			return known
		}
	}
	return errors.New("its answer is malformed")
}
