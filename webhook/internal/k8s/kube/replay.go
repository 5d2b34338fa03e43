package kube

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"strconv"
)

// Replay shows the metadata of every version of a resource's objects that was written after from, and returns the
// version that it has reached. It takes a second or two. The API server answers 410 if it has restarted since.
func (c *Client) Replay(ctx context.Context, resource Resource, from uint64, visit func(object json.RawMessage)) (reached uint64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// A bookmark, which comes two seconds before the end, proves that nothing older is still on its way.
	query := url.Values{"watch": {"true"}, "resourceVersion": {strconv.FormatUint(from, 10)}, "allowWatchBookmarks": {"true"}, "timeoutSeconds": {"3"}}
	body, err := c.open(ctx, Selection{Resource: resource, MetadataOnly: true}.call(query, acceptMetadata))
	if err != nil {
		return 0, err
	}
	defer func() { _ = body.Close() }()
	reached = from
	for decoder := json.NewDecoder(body); ; {
		var event watchEvent
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return reached, nil
		} else if err != nil {
			return 0, err
		}
		meta, err := event.meta()
		if err != nil {
			return 0, err
		}
		reached = max(reached, VersionNumber(meta.ResourceVersion))
		if event.Type == "BOOKMARK" {
			return reached, nil
		}
		visit(event.Object)
	}
}

// MetaAt gives an object's metadata as it was at a version, or nil if there was no such object. It reads etcd's
// history, which outlasts a restart of the API server, and goes back about five minutes. Version 0 is the present.
func (c *Client) MetaAt(ctx context.Context, resource Resource, key Key, version uint64) (object json.RawMessage, readAt uint64, _ error) {
	query := url.Values{}
	if version != 0 {
		query = url.Values{"resourceVersion": {strconv.FormatUint(version, 10)}, "resourceVersionMatch": {"Exact"}}
	}
	selection := Selection{Resource: resource, Namespace: key.Namespace, Name: key.Name, MetadataOnly: true}
	page, err := c.listPage(ctx, selection.call(query, acceptMetadataList), func(item json.RawMessage) error {
		object = item
		return nil
	})
	return object, VersionNumber(page.ResourceVersion), err
}
