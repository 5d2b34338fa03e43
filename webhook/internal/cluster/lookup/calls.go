package lookup

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/base/flight"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	maxAnswerBytes = 8 << 20
	// maxCallsInFlight is for one API group, or one service's host.
	maxCallsInFlight = 8
	// Services and namespaced policies have shares of their own, so that neither can hold up the rest.
	maxAPICalls, maxServiceCalls, maxTenantCalls = 12, 24, 4
	// maxCallsOfOneTenant leaves a call to the policies of other namespaces.
	maxCallsOfOneTenant = 3
)

// caller makes the calls of apiCall entries. It keeps no answer, so a policy
// that counts objects is behind by at most the time of one call.
type caller struct {
	client                              *kube.Client
	services                            services
	flights                             flight.Group[string, engine.Data]
	apiCalls, serviceCalls, tenantCalls share
}

// share is what one sort of call may take.
type share struct {
	*fair.Limiter
	longAnswers *semaphore.Weighted
}

func newCaller(config Config) *caller {
	return &caller{
		client: config.Client, services: services{tokenFile: config.ServiceTokenFile},
		apiCalls:     share{fair.NewLimiter(maxAPICalls, maxCallsInFlight), semaphore.NewWeighted(maxLongAnswers)},
		serviceCalls: share{fair.NewLimiter(maxServiceCalls, maxCallsInFlight), semaphore.NewWeighted(maxLongAnswers)},
		tenantCalls:  share{fair.NewLimiter(maxTenantCalls, maxCallsOfOneTenant), semaphore.NewWeighted(1)},
	}
}

func (c *caller) get(ctx context.Context, path string) (engine.Data, error) {
	return c.call(ctx, engine.Query{Type: engine.QueryAPICall, URL: path})
}

// call shares a GET with the requests that want the same at the same time.
func (c *caller) call(ctx context.Context, query engine.Query) (engine.Data, error) {
	ctx, cancel := loop.LeavingTime(ctx)
	defer cancel()
	if query.Method = cmp.Or(query.Method, http.MethodGet); query.Method != http.MethodGet {
		return c.send(ctx, query)
	}
	key := fmt.Sprintf("%s %t %t %q %q %q", query.Type, query.Policy.Namespace == "", query.WithStatus, query.URL, query.Headers, query.CABundle)
	tenant := cmp.Or(query.Policy.Namespace, fair.TenantOf(ctx))
	return c.flights.Share(ctx, key, func(ctx context.Context) (engine.Data, error) { return c.send(fair.WithTenant(ctx, tenant), query) })
}

func (c *caller) send(ctx context.Context, query engine.Query) (engine.Data, error) {
	share, do, destination := c.apiCalls, c.askAPIServer, destinationOf(query)
	if query.Type == engine.QueryService {
		share, do = c.serviceCalls, c.services.ask
	} else if query.Policy.Namespace != "" {
		share, destination = c.tenantCalls, query.Policy.Namespace
	}
	in := &intake{ctx: ctx, places: share.longAnswers}
	defer in.leave()
	var got answer
	err := share.Run(ctx, destination, func() (err error) { got, err = do(ctx, query, in); return })
	if kube.IsNotFound(err) {
		return engine.Data{}, absence{err}
	}
	if err != nil {
		return engine.Data{}, err
	}
	return got.asData(query)
}

// absence is the API server's 404, in its own words.
type absence struct{ error }

func (a absence) Unwrap() []error { return []error{a.error, engine.ErrNotFound} }

type answer struct {
	status int
	body   []byte
}

func (a answer) asData(query engine.Query) (engine.Data, error) {
	data, err := engine.ParseData(a.body)
	switch {
	case query.WithStatus && err != nil:
		// An error page is seldom JSON, and the policy still gets its status.
		return engine.Data{}.WithStatus(a.status), nil
	case query.WithStatus:
		return data.WithStatus(a.status), nil
	case err != nil:
		return data, fmt.Errorf("the answer is not JSON: %w", err)
	}
	return data, nil
}

// destinationOf is what can hang by itself: a service's host, or an API group, which another server may stand behind.
func destinationOf(query engine.Query) string {
	if query.Type != engine.QueryService {
		rest, isGroup := strings.CutPrefix(strings.TrimLeft(query.URL, "/"), "apis/")
		if group, _, _ := strings.Cut(rest, "/"); isGroup {
			return group
		}
	} else if address, err := url.Parse(query.URL); err == nil {
		return address.Host
	}
	return ""
}

func (c *caller) askAPIServer(ctx context.Context, query engine.Query, in *intake) (answer, error) {
	path, err := escapeAPIPath(query.URL)
	if err != nil {
		return answer{}, err
	}
	body, err := c.client.Do(ctx, kube.Call{Method: query.Method, Path: path, Body: query.Body, MaxBytes: maxAnswerBytes, Through: in.through})
	return answer{http.StatusOK, body}, err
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
