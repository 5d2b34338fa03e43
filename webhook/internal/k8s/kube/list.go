package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"
)

const (
	acceptMetadata     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	// pageSize bounds what the API server holds for one call.
	pageSize     = 250
	pageTimeout  = 2 * time.Minute
	maxHeldBytes = 4 << 20
)

// Selection is some objects of one resource. Empty fields select everything.
type Selection struct {
	Resource Resource
	// OtherVersions are watched in place of the resource's own if that is not served.
	OtherVersions []string
	Namespace     string
	Name          string
	LabelSelector string
	// FieldSelector cannot go with Name.
	FieldSelector string
	// FromCache lets the API server answer a list from its own cache, in one page. That may be a moment old.
	FromCache bool
	// MetadataOnly leaves out everything but the metadata.
	MetadataOnly bool
}

func (s Selection) call(query url.Values, metadataAccept string) Call {
	if s.Name != "" {
		query.Set("fieldSelector", "metadata.name="+s.Name)
	}
	if s.FieldSelector != "" {
		query.Set("fieldSelector", s.FieldSelector)
	}
	if s.LabelSelector != "" {
		query.Set("labelSelector", s.LabelSelector)
	}
	call := Call{Path: s.Resource.Path(s.Namespace, "") + "?" + query.Encode()}
	if s.MetadataOnly {
		call.Accept = metadataAccept
	}
	return call
}

// List streams the objects in pages, holding one object at a time; visit must
// copy what it keeps. Items of a built-in resource lack apiVersion and kind. It
// returns the version to watch from.
func (c *Client) List(ctx context.Context, selection Selection, visit func(object json.RawMessage) error) (version string, err error) {
	return c.list(ctx, selection, visit, nil)
}

// Pages is [Client.List] for slow work. afterPage runs while no call is open, as does visit unless the
// page is huge. A list that outlasts the server's history goes on from the present.
func (c *Client) Pages(ctx context.Context, selection Selection, visit func(object json.RawMessage) error, afterPage func() error) error {
	var held []json.RawMessage
	size := 0
	flush := func() (err error) {
		for i := 0; i < len(held) && err == nil; i++ {
			err = visit(held[i])
		}
		held, size = nil, 0
		return err
	}
	_, err := c.list(ctx, selection, func(item json.RawMessage) error {
		if held, size = append(held, bytes.Clone(item)), size+len(item); size > maxHeldBytes {
			return flush()
		}
		return nil
	}, func() error {
		if err := flush(); err != nil {
			return err
		}
		return afterPage()
	})
	return err
}

// ListMeta returns the metadata of the objects that keep accepts.
func (c *Client) ListMeta(ctx context.Context, selection Selection, keep func(*Meta) bool) (kept []*Meta, err error) {
	selection.MetadataOnly = true
	_, err = c.List(ctx, selection, func(item json.RawMessage) error {
		var object Object
		err := json.Unmarshal(item, &object)
		if err == nil && keep(&object.Meta) {
			kept = append(kept, &object.Meta)
		}
		return err
	})
	return kept, err
}

// ListAs decodes every object of a short list.
func ListAs[T any](ctx context.Context, c *Client, selection Selection) (objects []T, err error) {
	_, err = c.List(ctx, selection, func(item json.RawMessage) error {
		var object T
		err := json.Unmarshal(item, &object)
		objects = append(objects, object)
		return err
	})
	return objects, err
}

func (c *Client) list(ctx context.Context, selection Selection, visit func(json.RawMessage) error, afterPage func() error) (version string, err error) {
	var page listMeta
	for first := true; first || page.Continue != ""; first = false {
		query := url.Values{"limit": {strconv.Itoa(pageSize)}}
		if page.Continue != "" {
			query.Set("continue", page.Continue)
		} else if selection.FromCache {
			query.Set("resourceVersion", "0")
		}
		page, err = c.listPage(ctx, selection.call(query, acceptMetadataList), visit)
		if expired, ok := errors.AsType[*StatusError](err); ok && afterPage != nil && expired.Meta.Continue != "" {
			page, err = expired.Meta, nil
		} else if err == nil && afterPage != nil {
			err = afterPage()
		}
		if err != nil {
			return "", fmt.Errorf("listing %s: %w", selection.Resource.Name, err)
		}
	}
	return page.ResourceVersion, nil
}

type listMeta struct {
	ResourceVersion string `json:"resourceVersion,omitempty"`
	Continue        string `json:"continue,omitempty"`
}

func (c *Client) listPage(ctx context.Context, call Call, visit func(json.RawMessage) error) (page listMeta, err error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := c.open(ctx, call)
	if err != nil {
		return page, err
	}
	defer func() { _ = body.Close() }()
	decoder := json.NewDecoder(body)
	_, err = decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		switch key, err = decoder.Token(); key {
		case nil:
		case "items":
			err = eachItem(decoder, visit)
		case "metadata":
			err = decoder.Decode(&page)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	if err == nil {
		_, err = decoder.Token() // A body that was cut short must not pass for a shorter list.
	}
	return page, err
}

func eachItem(decoder *json.Decoder, visit func(json.RawMessage) error) error {
	if start, err := decoder.Token(); err != nil || start == nil {
		return err
	}
	var item json.RawMessage
	for decoder.More() {
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

// WithType copies an item of a list, gives it the type that the list leaves
// out, and drops its managedFields, which are often half of it.
func WithType(item json.RawMessage, apiVersion, kind string) (json.RawMessage, error) {
	var object, metadata map[string]json.RawMessage
	if err := json.Unmarshal(item, &object); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(object["metadata"], &metadata); err != nil {
		return nil, err
	}
	delete(metadata, "managedFields")
	typed := map[string]any{}
	for key, member := range object {
		typed[key] = member
	}
	typed["apiVersion"], typed["kind"], typed["metadata"] = apiVersion, kind, metadata
	return json.Marshal(typed)
}
