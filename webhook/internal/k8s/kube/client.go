// Package kube is the one package that imports client-go. It takes the
// credentials and the transport from there, and speaks plain JSON: typed clients
// and informers would link every Kubernetes type and hold whole lists in memory.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Manager is the name under which the API server records Stile's writes.
const Manager = "stile"

// MarkManager has the entry in managedFields that says which request made a version.
const MarkManager = "stile-request"

const (
	callTimeout = 30 * time.Second
	// defaultMaxBytes is above the largest object that the API server stores.
	defaultMaxBytes = 16 << 20
)

// Client calls one API server, at a bounded rate.
type Client struct {
	http *http.Client
	// unshared makes a connection for each call.
	unshared http.RoundTripper
	server   string
	limiter  *rate.Limiter
	// outage is shared by all the copies of a client.
	outage *outage
	// answered is when the API server last gave an answer of 2xx, to any copy.
	answered *atomic.Pointer[time.Time]
	tracker  *Tracker
	// isWatching is set in the copy that a watch uses.
	isWatching bool
	// closes ends each call's connection with it.
	closes bool
	// beforeWrite, if set, waits for a write's turn.
	beforeWrite  func(context.Context) error
	impersonated string
	// Namespace is the kubeconfig context's, or the Pod's own.
	Namespace string
	// OnCall, if set before the first call, hears of each one. The status is 0 if none came.
	OnCall func(method string, status int)
	// OnRequest, if set before the first call, hears of each one before it is sent.
	OnRequest func(*http.Request)
	// Redact, if set before the first call, takes secrets out of the message of each refusal.
	Redact func(message string) string
}

// Connect uses the kubeconfig file if one is given, else what kubectl would
// use, else the Pod's service account. It makes no call.
func Connect(kubeconfig, contextName string) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: contextName})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no cluster to connect to: give --kubeconfig, or run in a Pod")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = Manager
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// HTTP/2 would put every call on one connection.
	config.NextProtos = []string{"http/1.1"}
	unshared, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	namespace, _, _ := loader.Namespace() // Without one, it is "default".
	client := &Client{
		// The transport adds credentials to whatever it is given, so it must not follow a redirect.
		http:      &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		server:    strings.TrimSuffix(server.String(), "/"),
		unshared:  unshared,
		outage:    new(outage),
		answered:  new(atomic.Pointer[time.Time]),
		Namespace: namespace,
	}
	return client.WithRate(50, 100), nil
}

// WithRate returns a client with a limit of its own, so that one kind of work
// cannot starve another.
func (c *Client) WithRate(perSecond float64, burst int) *Client {
	limited := *c
	limited.limiter = rate.NewLimiter(rate.Limit(perSecond), burst)
	return &limited
}

// BeforeEachWrite returns a client that calls wait before each call but a GET.
func (c *Client) BeforeEachWrite(wait func(context.Context) error) *Client {
	limited := *c
	limited.beforeWrite = wait
	return &limited
}

// OnNewConnections returns a client that connects anew for each call, so that its calls spread over the API servers behind one address.
func (c *Client) OnNewConnections() *Client {
	other := *c
	other.http = &http.Client{Transport: c.unshared, CheckRedirect: c.http.CheckRedirect}
	other.answered = new(atomic.Pointer[time.Time]) // Its answers say nothing of the connection that the watches are on.
	other.closes = true
	return &other
}

// Host is the name or the address at which the client calls the API server.
func (c *Client) Host() string {
	server, _ := url.Parse(c.server) // It was written from a URL.
	return server.Hostname()
}

// LastAnswer is when a call last succeeded, or the zero time.
func (c *Client) LastAnswer() time.Time {
	return *cmp.Or(c.answered.Load(), new(time.Time))
}

// As returns a client that impersonates a user, unless that is "".
func (c *Client) As(user string) *Client {
	other := *c
	other.impersonated = user
	return &other
}

// Call is one request.
type Call struct {
	Method string // GET if empty
	Path   string // with its query
	Body   []byte
	// ContentType and Accept are JSON if empty.
	ContentType, Accept string
	// MaxBytes bounds the answer; 16 MiB if 0.
	MaxBytes int64
	// Through, if set, stands between the answer and its reader.
	Through func(io.Reader) io.Reader
}

// Do makes a call, and returns the answer's body. An answer other than 2xx is a [*StatusError].
func (c *Client) Do(ctx context.Context, call Call) ([]byte, error) {
	if c.beforeWrite != nil && cmp.Or(call.Method, http.MethodGet) != http.MethodGet {
		if err := c.beforeWrite(ctx); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var answer []byte
	err := c.retrying(ctx, call, func() (err error) {
		answer, err = c.read(ctx, call)
		return err
	})
	return answer, err
}

func (c *Client) read(ctx context.Context, call Call) ([]byte, error) {
	body, err := c.openOnce(ctx, call)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	limit := cmp.Or(call.MaxBytes, defaultMaxBytes)
	limited := io.LimitReader(body, limit+1)
	if call.Through != nil {
		limited = call.Through(limited)
	}
	answer, err := io.ReadAll(limited)
	if int64(len(answer)) > limit {
		return nil, fmt.Errorf("the answer is over the limit of %d bytes", limit)
	}
	return answer, err
}

// Get decodes the object at path.
func (c *Client) Get(ctx context.Context, path string, into any) error {
	answer, err := c.Do(ctx, Call{Path: path})
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

// Send creates (POST), replaces (PUT) or merge-patches (PATCH) an object, and
// decodes the answer unless into is nil.
func (c *Client) Send(ctx context.Context, method, path string, object, into any) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	call := Call{Method: method, Path: path, Body: body}
	if method == http.MethodPatch {
		call.ContentType = "application/merge-patch+json"
	}
	if _, wantsMeta := into.(*Object); into == nil || wantsMeta {
		call.Accept = acceptMetadata
	}
	answer, err := c.Do(ctx, call)
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

// Delete deletes an object. One that is not there is no error.
func (c *Client) Delete(ctx context.Context, path string) error {
	if _, err := c.Do(ctx, Call{Method: http.MethodDelete, Path: path}); !IsNotFound(err) {
		return err
	}
	return nil
}

// DeleteExactly deletes the object only if it still has the uid and the
// resourceVersion of as. propagation may be empty.
func (c *Client) DeleteExactly(ctx context.Context, resource Resource, as *Meta, propagation string) error {
	options := struct {
		Preconditions Meta   `json:"preconditions"`
		Propagation   string `json:"propagationPolicy,omitempty"`
	}{Meta{UID: as.UID, ResourceVersion: as.ResourceVersion}, propagation}
	if as.UID == "" || as.Name == "" {
		return errors.New("an object without a uid or a name cannot be deleted safely")
	}
	return c.Send(ctx, http.MethodDelete, resource.Path(as.Namespace, as.Name), options, nil)
}

// GetMeta reads only an object's metadata.
func (c *Client) GetMeta(ctx context.Context, resource Resource, key Key) (*Meta, error) {
	var object Object
	answer, err := c.GetRawMeta(ctx, resource, key)
	if err == nil {
		err = json.Unmarshal(answer, &object)
	}
	return &object.Meta, err
}

// GetRawMeta is [Client.GetMeta] with all the fields, as JSON.
func (c *Client) GetRawMeta(ctx context.Context, resource Resource, key Key) (json.RawMessage, error) {
	return c.Do(ctx, Call{Path: resource.Path(key.Namespace, key.Name), Accept: acceptMetadata})
}

// open sends a call, again if that may help, and returns its body to stream.
func (c *Client) open(ctx context.Context, call Call) (body io.ReadCloser, err error) {
	err = c.retrying(ctx, call, func() (err error) {
		body, err = c.openOnce(ctx, call)
		return err
	})
	return body, err
}

func (c *Client) openOnce(ctx context.Context, call Call) (io.ReadCloser, error) {
	if !strings.HasPrefix(call.Path, "/") {
		return nil, fmt.Errorf("the path %q does not start with a slash", call.Path)
	}
	response, err := c.send(ctx, call)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 == 2 {
		c.answered.Store(new(time.Now()))
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	refusal := readStatus(response)
	if c.Redact != nil {
		refusal.Message = c.Redact(refusal.Message)
	}
	return nil, refusal
}

func (c *Client) send(ctx context.Context, call Call) (*http.Response, error) {
	if err := c.limiter.Wait(ctx); err != nil {
		return nil, fmt.Errorf("waiting for a turn to call the API server: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(call.Method, http.MethodGet), c.server+call.Path, bytes.NewReader(call.Body))
	if err != nil {
		return nil, err
	}
	request.Close = c.closes
	request.Header.Set("Accept", cmp.Or(call.Accept, "application/json"))
	if c.impersonated != "" {
		request.Header.Set("Impersonate-User", c.impersonated)
	}
	if call.Body != nil {
		request.Header.Set("Content-Type", cmp.Or(call.ContentType, "application/json"))
	}
	if c.OnRequest != nil {
		c.OnRequest(request)
	}
	response, err := c.http.Do(request)
	c.outage.note(err)
	if c.OnCall != nil && err != nil {
		c.OnCall(request.Method, 0)
	} else if c.OnCall != nil {
		c.OnCall(request.Method, response.StatusCode)
	}
	return response, err
}
