package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"time"
)

// living matches what Stile and the control plane keep up to date themselves.
var living = regexp.MustCompile(`^/registry/(leases/|masterleases/|secrets/kyverno/|(validating|mutating)webhookconfigurations/kyverno-)`)

// snapshot puts a cluster back as it was, by writing to its etcd. That takes
// milliseconds, where deleting a namespace takes seconds, and no finalizer or
// policy can stop it. Watchers see ordinary changes.
type snapshot struct {
	etcd    string
	objects map[string]entry
}

type entry struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value,omitempty"`
	Revision string `json:"mod_revision,omitempty"`
}

type change struct {
	Put    *entry `json:"request_put,omitempty"`
	Delete *entry `json:"request_delete_range,omitempty"`
}

func takeSnapshot(ctx context.Context, etcd string) (*snapshot, error) {
	s := &snapshot{etcd: etcd, objects: map[string]entry{}}
	entries, err := s.list(ctx, false)
	for _, e := range entries {
		s.objects[string(e.Key)] = e
	}
	return s, err
}

// restore goes on until nothing differs, since a controller may be about to write.
func (s *snapshot) restore(ctx context.Context) error {
	const mostInTransaction = 128
	var changes []change
	for attempt := range time.Duration(60) {
		entries, err := s.list(ctx, true)
		if changes = s.changes(entries); err != nil || len(changes) == 0 {
			return err
		}
		for batch := range slices.Chunk(changes, mostInTransaction) {
			var reply struct{ Header struct{ Revision string } }
			if err := s.call(ctx, "txn", map[string][]change{"success": batch}, &reply); err != nil {
				return err
			}
			for _, c := range batch {
				if c.Put != nil {
					s.objects[string(c.Put.Key)] = entry{c.Put.Key, c.Put.Value, reply.Header.Revision}
				}
			}
		}
		// Stile may have Events of the last tests still to write, at its own rate.
		if !slices.ContainsFunc(changes, func(c change) bool {
			return c.Delete == nil || !bytes.HasPrefix(c.Delete.Key, []byte("/registry/events/"))
		}) {
			return nil
		}
		time.Sleep((1 + attempt) * 30 * time.Millisecond) // A controller with a stale cache may undo the undoing.
	}
	last, _ := json.Marshal(changes[0])
	return fmt.Errorf("the cluster keeps changing after a test: %.300s", last)
}

// changes lists what turns the present entries into the snapshot's.
func (s *snapshot) changes(present []entry) (changes []change) {
	revisions := map[string]string{}
	for _, e := range present {
		revisions[string(e.Key)] = e.Revision
		if _, kept := s.objects[string(e.Key)]; !kept {
			changes = append(changes, change{Delete: &entry{Key: e.Key}})
		}
	}
	for key, e := range s.objects {
		if revisions[key] != e.Revision {
			changes = append(changes, change{Put: &entry{Key: e.Key, Value: e.Value}})
		}
	}
	return changes
}

func (s *snapshot) list(ctx context.Context, keysOnly bool) ([]entry, error) {
	var reply struct{ Kvs []entry }
	err := s.call(ctx, "range", map[string]any{"key": []byte("/registry/"), "range_end": []byte("/registry0"), "keys_only": keysOnly}, &reply)
	return slices.DeleteFunc(reply.Kvs, func(e entry) bool { return living.Match(e.Key) }), err
}

func (s *snapshot) call(ctx context.Context, method string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.etcd+"/v3/kv/"+method, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	body, err = io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("etcd: %s: %s", response.Status, body)
	}
	return json.Unmarshal(body, out)
}
