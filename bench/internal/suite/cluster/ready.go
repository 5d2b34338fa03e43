package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

const readyTimeout = 10 * time.Minute

type condition struct{ Type, Status string }

type watched struct {
	Metadata struct{ UID, ResourceVersion string }
	// Status is an object in a policy, and a word in an error.
	Status  json.RawMessage
	Message string
}

// UntilReady runs create, and returns the time until count more policies of a
// collection are Ready. It watches, since lists would swell the API server.
func (c *Client) UntilReady(ctx context.Context, collection string, count int, create func(context.Context) error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	var list watched
	if err := c.Do(ctx, http.MethodGet, collection+"?limit=1", nil, &list); err != nil {
		return 0, err
	}
	w := readyWatch{version: list.Metadata.ResourceVersion, added: map[string]bool{}, left: count}
	start := time.Now()
	err := together(ctx, create, func(ctx context.Context) error {
		for w.left > 0 {
			stream, err := c.open(ctx, http.MethodGet, collection+"?watch=1&resourceVersion="+w.version, nil)
			if err == nil {
				err = errors.Join(w.read(stream), stream.Close())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, fmt.Errorf("with %d of %d policies not Ready: %w", w.left, count, err)
	}
	return time.Since(start), nil
}

// CreatePolicies creates namespaced policies, and returns the time until all are Ready.
func (c *Client) CreatePolicies(ctx context.Context, policies []Object) (time.Duration, error) {
	return c.UntilReady(ctx, policiesPath, len(policies), func(ctx context.Context) error { return c.CreateAll(ctx, policies) })
}

type readyWatch struct {
	version string
	added   map[string]bool // by uid: created during the watch, and not Ready yet
	left    int
}

// read follows events until none is left to wait for, or the server ends the watch.
func (w *readyWatch) read(stream io.Reader) error {
	for events := json.NewDecoder(stream); w.left > 0; {
		var event struct {
			Type   string
			Object watched
		}
		if err := events.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		uid := event.Object.Metadata.UID
		switch event.Type {
		case "ERROR":
			return fmt.Errorf("the watch failed: %s", event.Object.Message)
		case "ADDED":
			w.added[uid] = true
		}
		w.version = event.Object.Metadata.ResourceVersion
		if !w.added[uid] || event.Object.Status == nil {
			continue
		}
		var status struct{ Conditions []condition }
		if err := json.Unmarshal(event.Object.Status, &status); err != nil {
			return err
		}
		if slices.Contains(status.Conditions, condition{"Ready", "True"}) {
			delete(w.added, uid)
			w.left--
		}
	}
	return nil
}
