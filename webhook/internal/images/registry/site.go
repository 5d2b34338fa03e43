package registry

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	endpointLife = 10 * time.Minute
	// maxDrainBytes of an unwanted body are read, so that its connection can be used again.
	maxDrainBytes = 16 << 10
)

var errPlainHTTP = errors.New("it points to an address without TLS, which needs allowInsecureRegistry")

// site is a registry, and whether it may do without TLS.
type site struct {
	host          string
	allowInsecure bool
}

// endpoint is what a registry said about itself at /v2/.
type endpoint struct {
	scheme    string
	challenge challenge
}

type request struct {
	method, path, accept string
	limit                int64
}

// reply is shared among callers, which must not change it. It has a body only if its status is 200.
type reply struct {
	url    *url.URL
	status int
	header http.Header
	body   []byte
}

// permits lets plain HTTP go only from loopback to loopback, unless the policy allows it.
func (s site) permits(target *url.URL) bool {
	isLocal := isLoopback(target) && isLoopback(&url.URL{Host: s.host})
	return target.Scheme == "https" || target.Scheme == "http" && (s.allowInsecure || isLocal)
}

func (s site) ping(ctx context.Context) (endpoint, time.Duration, error) {
	target := &url.URL{Scheme: "https", Host: s.host, Path: "/v2/"}
	plain := &url.URL{Scheme: "http", Host: s.host, Path: "/v2/"}
	ping := request{method: http.MethodGet}
	got, err := s.follow(ctx, target, ping, "")
	if IsOutage(err) && !errors.Is(err, errCertificate) && s.permits(plain) {
		target = plain
		got, err = s.follow(ctx, target, ping, "")
	}
	if err != nil {
		return endpoint{}, 0, err
	}
	if err := StatusError(got.status); IsOutage(err) {
		return endpoint{}, 0, err
	}
	found := endpoint{scheme: target.Scheme}
	if isSameOrigin(got.url, target) {
		found.challenge = challengeOf(got)
	}
	return found, endpointLife, nil
}

// follow sends a request and follows its redirects. Only the origin of first gets the authorization.
func (s site) follow(ctx context.Context, first *url.URL, r request, authorization string) (reply, error) {
	target := first
	for range maxRedirects + 1 {
		if !s.permits(target) {
			return reply{}, errPlainHTTP
		}
		if !isSameOrigin(target, first) {
			authorization = ""
		}
		got, err := send(ctx, target, r, authorization)
		if err != nil || got.status/100 != 3 || got.header.Get("Location") == "" {
			return got, err
		}
		target, err = target.Parse(got.header.Get("Location"))
		if err != nil || target.Hostname() == "" {
			return reply{}, errors.New("it redirects to a malformed address")
		}
	}
	return reply{}, errRedirects
}

func send(ctx context.Context, target *url.URL, r request, authorization string) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, maxCallTime)
	defer cancel()
	out := &http.Request{Method: r.method, URL: target, Header: http.Header{"User-Agent": {"stile"}}}
	if r.accept != "" {
		out.Header.Set("Accept", r.accept)
	}
	if authorization != "" {
		out.Header.Set("Authorization", authorization)
	}
	response, err := roundTrip(out.WithContext(ctx))
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	got := reply{url: target, status: response.StatusCode, header: response.Header}
	if got.status != http.StatusOK || r.limit == 0 {
		if response.ContentLength >= 0 { // One of unknown length may never end.
			_, _ = io.CopyN(io.Discard, response.Body, maxDrainBytes)
		}
		return got, nil
	}
	if response.ContentLength > r.limit {
		return reply{}, tooLarge(r.limit)
	}
	got.body, err = io.ReadAll(io.LimitReader(response.Body, r.limit+1))
	if int64(len(got.body)) > r.limit {
		return reply{}, tooLarge(r.limit)
	}
	return got, err
}
