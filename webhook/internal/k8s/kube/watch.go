package kube

import (
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

// Handler hears what becomes of the objects of a [Selection], from one
// goroutine. Any of its functions may be nil.
type Handler struct {
	// Upsert gets each new or changed object, and must copy what it keeps of it.
	Upsert func(meta *Meta, object json.RawMessage)
	// Delete also gets the deletions that a broken watch missed.
	Delete func(Key)
	// Synced is called after each complete list, so first when the handler has
	// seen everything, and when a failed watch resumes. A resource that is not
	// installed counts as empty.
	Synced func()
	// Failed gets each error, after which the watch is tried again.
	Failed func(error)
}

// Watch lists and watches until ctx ends. Of each object it keeps only the key and version.
// A kind that has no watch, as in metrics.k8s.io, is listed again every few seconds.
//
// client-go's reflector would decode a whole list before it hands over the first
// object, unless the API server can stream it, and that misses the memory targets.
func (c *Client) Watch(ctx context.Context, selection Selection, handler Handler, log *slog.Logger) {
	client := *c
	client.isWatching = true
	w := watcher{client: &client, selection: selection, handler: handler, log: log, seen: map[Key]string{}}
	var backoff loop.Backoff
	var lastFailure string
	for {
		started := time.Now()
		err := w.round(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(started) > time.Second {
			backoff.Reset()
			lastFailure = ""
		}
		w.failed = err != nil
		if w.failed && handler.Failed != nil {
			handler.Failed(err)
		}
		if err != nil && err.Error() != lastFailure {
			lastFailure = err.Error()
			if w.isAbsent {
				log.Info("a kind is not installed, and will be watched once it is", "resource", selection.Resource.FullName())
			} else {
				log.Warn("a watch failed, and will be tried again", "resource", selection.Resource.Name, "error", err)
			}
		}
		// Without a watch, or the right to one, this polls, which must stay cheap for the API server.
		const pollFactor = 20
		polls := w.hasNoWatch || IsUnauthorized(err)
		if !backoff.Wait(ctx) || (polls && !loop.Sleep(ctx, min(pollFactor*w.listTook, time.Minute))) {
			return
		}
	}
}

type watcher struct {
	client    *Client
	selection Selection
	handler   Handler
	log       *slog.Logger
	seen      map[Key]string
	failed    bool
	isAbsent  bool   // the resource is not installed
	version   string // "" if a list must come first
	listTook  time.Duration
	// lastChange is the version of the newest object or event.
	lastChange uint64
	// hasNoWatch is set if the last list could not be followed by a watch, so that its versions prove nothing.
	hasNoWatch bool
}

var errNoWatch = errors.New("the resource has no watch")

// round lists if it must, and watches until the stream ends.
func (w *watcher) round(ctx context.Context) error {
	if w.version == "" {
		started := time.Now()
		err := w.list(ctx)
		w.listTook = time.Since(started)
		if err != nil {
			return err
		}
	}
	err := errNoWatch
	if w.version != "" {
		err = w.stream(ctx)
	}
	w.hasNoWatch = errors.Is(err, errNoWatch) || HasCode(err, http.StatusMethodNotAllowed)
	if w.hasNoWatch {
		w.version = ""
		return nil
	}
	if _, refused := errors.AsType[*StatusError](err); refused && !HasCode(err, http.StatusTooManyRequests) {
		w.version = ""
	}
	if HasCode(err, http.StatusGone) {
		w.log.Info("a watch has fallen behind the API server's history, and lists again", "resource", w.selection.Resource.Name)
		return nil
	}
	return err
}

func (w *watcher) list(ctx context.Context) error {
	listed := make(map[Key]bool, len(w.seen))
	var newest uint64
	version, err := w.client.List(ctx, w.selection, func(object json.RawMessage) error {
		var decoded Object
		if err := json.Unmarshal(object, &decoded); err != nil {
			return err
		}
		if decoded.Meta.Name == "" {
			return errors.New("an item has no name, so it cannot be told from the others")
		}
		listed[decoded.Meta.Key()] = true
		newest = max(newest, VersionNumber(decoded.Meta.ResourceVersion))
		w.upsert(&decoded.Meta, object)
		return nil
	})
	// An API server that is starting answers 404 for a CRD that it has not yet loaded.
	if err != nil && (!IsNotFound(err) || !w.isUninstalled(ctx)) {
		if s := &w.selection; IsNotFound(err) && s.OtherVersions != nil {
			s.Resource.Version, s.OtherVersions = s.OtherVersions[0], append(slices.Clone(s.OtherVersions[1:]), s.Resource.Version)
		}
		return err
	}
	w.isAbsent = err != nil
	for key := range w.seen {
		if !listed[key] {
			w.delete(key)
		}
	}
	w.version, w.lastChange = version, newest
	w.notePosition()
	if w.handler.Synced != nil {
		w.handler.Synced()
	}
	return err
}

func (w *watcher) notePosition() {
	w.client.tracker.set(w.selection.Resource, Position{Reached: VersionNumber(w.version), LastChange: w.lastChange})
}

func (w *watcher) isUninstalled(ctx context.Context) bool {
	resource := w.selection.Resource
	_, err := w.client.Do(ctx, Call{Path: CustomResources.Path("", resource.FullName()), Accept: acceptMetadata})
	return IsNotFound(err)
}

func (w *watcher) stream(ctx context.Context) error {
	// The server ends a watch on time; the deadline ends one whose server is stuck.
	lifetime := 5*time.Minute + rand.N(5*time.Minute)
	ctx, cancel := context.WithTimeout(ctx, lifetime+callTimeout)
	defer cancel()
	body, err := w.client.open(ctx, w.selection.call(url.Values{
		"watch": {"true"}, "resourceVersion": {w.version}, "allowWatchBookmarks": {"true"},
		"timeoutSeconds": {strconv.Itoa(int(lifetime.Seconds()))},
	}, acceptMetadata))
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if w.failed && w.handler.Synced != nil {
		w.handler.Synced()
	}
	for decoder := json.NewDecoder(body); ; {
		var event watchEvent
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := w.handle(event); err != nil {
			return err
		}
	}
}

type watchEvent struct {
	Type   string          `json:"type"`
	Object json.RawMessage `json:"object"`
}

// meta gives an error for an event that ends the watch.
func (e *watchEvent) meta() (*Meta, error) {
	if e.Type == "" {
		return nil, errNoWatch // The server has answered with a list.
	}
	if e.Type == "ERROR" {
		status := new(StatusError)
		return nil, errors.Join(json.Unmarshal(e.Object, status), status)
	}
	var decoded Object
	err := json.Unmarshal(e.Object, &decoded)
	return &decoded.Meta, err
}

func (w *watcher) handle(event watchEvent) error {
	meta, err := event.meta()
	if err != nil {
		return err
	}
	switch event.Type {
	case "ADDED", "MODIFIED":
		w.upsert(meta, event.Object)
	case "DELETED":
		w.delete(meta.Key())
	}
	w.version = meta.ResourceVersion
	if event.Type != "BOOKMARK" {
		w.lastChange = VersionNumber(w.version)
	}
	w.notePosition()
	return nil
}

func (w *watcher) upsert(meta *Meta, object json.RawMessage) {
	version := meta.ResourceVersion
	if version == "" || w.hasNoWatch {
		version = strconv.FormatUint(maphash.Bytes(digestSeed, object), 16)
	}
	if w.seen[meta.Key()] == version {
		return
	}
	w.seen[meta.Key()] = version
	if w.handler.Upsert != nil {
		w.handler.Upsert(meta, object)
	}
}

func (w *watcher) delete(key Key) {
	delete(w.seen, key)
	if w.handler.Delete != nil {
		w.handler.Delete(key)
	}
}
