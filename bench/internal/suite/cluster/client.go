package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	callTimeout  = time.Minute
	maxErrorText = 1 << 10
)

// Client is an administrator's client of an API server.
type Client struct {
	url, token string
	transport  *http.Transport
}

// Object is something to create: its collection's path, its name and its JSON.
type Object struct {
	Collection, Name string
	JSON             []byte
}

// Path is the object's own path.
func (o Object) Path() string { return o.Collection + "/" + o.Name }

// open returns the body of a successful answer.
func (c *Client) open(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		text, err := io.ReadAll(io.LimitReader(response.Body, maxErrorText))
		refusal := fmt.Errorf("%s %s: %s: %s", method, path, response.Status, bytes.TrimSpace(text))
		return nil, errors.Join(refusal, err, response.Body.Close())
	}
	return response.Body, nil
}

// Do makes a call, and decodes its answer into answer unless that is nil. A
// PATCH is a merge patch.
func (c *Client) Do(ctx context.Context, method, path string, body []byte, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	stream, err := c.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(stream)
	if err = errors.Join(err, stream.Close()); err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

// Create creates an object.
func (c *Client) Create(ctx context.Context, o Object) error {
	return c.Do(ctx, http.MethodPost, o.Collection, o.JSON, nil)
}

// CreateAll creates objects, several at once.
func (c *Client) CreateAll(ctx context.Context, objects []Object) error {
	return Parallel(ctx, len(objects), func(ctx context.Context, i int) error { return c.Create(ctx, objects[i]) })
}

// DeleteAll deletes objects, several at once.
func (c *Client) DeleteAll(ctx context.Context, objects []Object) error {
	return Parallel(ctx, len(objects), func(ctx context.Context, i int) error {
		return c.Do(ctx, http.MethodDelete, objects[i].Path(), nil, nil)
	})
}

// CreateNamespaces creates the namespaces of count tenants.
func (c *Client) CreateNamespaces(ctx context.Context, count int) error {
	return Parallel(ctx, count, func(ctx context.Context, i int) error { return c.Create(ctx, tenantNamespace(i)) })
}
