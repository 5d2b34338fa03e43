package lookup

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/kube"
)

const (
	// callTimeout is a webhook's longest timeout. A request waits only until its own deadline.
	callTimeout    = 30 * time.Second
	maxAnswerBytes = 8 << 20
	// Services and namespaced policies have shares of their own, so that neither can hold up the rest.
	maxCallsInFlight = 8
)

// caller makes the calls of apiCall entries. It keeps no answer, so a policy
// that counts objects is behind by at most the time of one call.
type caller struct {
	lifetime                            context.Context
	client                              *kube.Client
	services                            services
	flights                             singleflight.Group
	apiTurns, serviceTurns, tenantTurns chan struct{}
}

func newCaller(ctx context.Context, config Config) *caller {
	return &caller{
		lifetime: ctx, client: config.Client, services: services{tokenFile: config.ServiceTokenFile},
		apiTurns: make(chan struct{}, maxCallsInFlight), serviceTurns: make(chan struct{}, maxCallsInFlight),
		tenantTurns: make(chan struct{}, maxCallsInFlight/2),
	}
}

func (c *caller) get(ctx context.Context, path string) (engine.Data, error) {
	return c.call(ctx, engine.Query{Type: engine.QueryAPICall, URL: path})
}

// call shares a GET with the requests that want the same at the same time.
func (c *caller) call(ctx context.Context, query engine.Query) (engine.Data, error) {
	if query.Method = cmp.Or(query.Method, http.MethodGet); query.Method != http.MethodGet {
		return c.send(ctx, query)
	}
	key := fmt.Sprintf("%s %q %q %q", query.Type, query.URL, query.Headers, query.CABundle)
	flight := c.flights.DoChan(key, func() (any, error) {
		// Its first caller may leave while others still wait.
		shared, cancel := context.WithTimeout(c.lifetime, callTimeout)
		defer cancel()
		return c.send(shared, query)
	})
	select {
	case result := <-flight:
		return result.Val.(engine.Data), result.Err
	case <-ctx.Done():
		return engine.Data{}, fmt.Errorf("no answer came in time: %w", ctx.Err())
	}
}

func (c *caller) send(ctx context.Context, query engine.Query) (engine.Data, error) {
	turns, do := c.apiTurns, c.askAPIServer
	if query.Type == engine.QueryService {
		turns, do = c.serviceTurns, c.services.ask
	} else if query.Policy.Namespace != "" {
		turns = c.tenantTurns
	}
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return engine.Data{}, fmt.Errorf("%d other calls are under way: %w", cap(turns), ctx.Err())
	}
	answer, err := do(ctx, query)
	if err != nil {
		return engine.Data{}, err
	}
	data, err := engine.ParseData(answer)
	if err != nil {
		return data, fmt.Errorf("the answer is not JSON: %w", err)
	}
	return data, nil
}

func (c *caller) askAPIServer(ctx context.Context, query engine.Query) ([]byte, error) {
	path, err := escapeAPIPath(query.URL)
	if err != nil {
		return nil, err
	}
	return c.client.Do(ctx, kube.Call{Method: query.Method, Path: path, Body: query.Body, MaxBytes: maxAnswerBytes})
}

// escapeAPIPath accepts a path as policies write it, such as with the spaces of a label selector.
func escapeAPIPath(written string) (string, error) {
	path, rawQuery, _ := strings.Cut(written, "?")
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return "", fmt.Errorf("the query is not valid: %w", err)
	}
	if query.Has("watch") || query.Has("follow") {
		return "", fmt.Errorf("%s asks for a stream, which never ends", path)
	}
	address := url.URL{RawPath: "/" + strings.TrimLeft(path, "/"), RawQuery: query.Encode()}
	if address.Path, err = url.PathUnescape(address.RawPath); err != nil {
		return "", fmt.Errorf("the path is not valid: %w", err)
	}
	return address.RequestURI(), nil
}
