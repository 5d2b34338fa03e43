package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var writeSeries = regexp.MustCompile(`(?m)^apiserver_request_total\{code="2\d\d",.*dry_run="",.*,resource="(\w+)",.*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)$`)

// metrics returns the API server's own.
func (c *Client) metrics(ctx context.Context) (string, error) {
	body, err := c.open(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return "", err
	}
	page, err := io.ReadAll(body)
	return string(page), errors.Join(err, body.Close())
}

// writesTo returns how many writes to some resources have succeeded, as the API server counts them.
func (c *Client) writesTo(ctx context.Context, resources ...string) (sum float64, err error) {
	page, err := c.metrics(ctx)
	for line := range strings.SplitSeq(page, "\n") {
		if !strings.HasPrefix(line, "apiserver_request_total{") {
			continue
		}
		if series := writeSeries.FindStringSubmatch(line); series != nil && slices.Contains(resources, series[1]) {
			count, badCount := strconv.ParseFloat(series[2], 64)
			sum, err = sum+count, errors.Join(err, badCount)
		}
	}
	return sum, err
}

// awaitWrites returns a step that waits until there have been so many writes to a resource.
func (c *Client) awaitWrites(resource string, count float64, patience, interval time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		return pollFor(ctx, patience, interval, fmt.Sprintf("%.0f writes to %s", count, resource), func() error {
			written, err := c.writesTo(ctx, resource)
			if err == nil && written < count {
				return errNotYet
			}
			return err
		})
	}
}

// eachItem lists a collection in pages.
func eachItem[T any](ctx context.Context, c *Client, path string, visit func(T)) error {
	if !strings.Contains(path, "?") {
		path += "?"
	}
	for next := ""; ; {
		var page struct {
			Metadata struct{ Continue string }
			Items    []T
		}
		if err := c.Do(ctx, http.MethodGet, path+"&limit=500&continue="+url.QueryEscape(next), nil, &page); err != nil {
			return err
		}
		for _, item := range page.Items {
			visit(item)
		}
		if next = page.Metadata.Continue; next == "" {
			return nil
		}
	}
}
