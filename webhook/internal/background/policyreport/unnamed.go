package policyreport

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// The API server names an object that has only a generateName after it is mutated. So the
// object is found later: it has that generateName, is of that time, and has what the patch set.

const (
	// maxUnnamed bounds the different mutations that wait for one kind in one namespace.
	maxUnnamed = 500
	// patchBytesPerResult is how much of a patch takes the memory of one result.
	patchBytesPerResult = 512
)

// unnamed is one mutation, which the requests between two times got.
type unnamed struct {
	generateName string
	patch        []byte
	entries      []Entry
	first, last  time.Time
}

// NoteUnnamed is [Reporter.Note] for the mutation of an object that is yet to be named.
func (r *Reporter) NoteUnnamed(object kube.Reference, generateName string, patch []byte, entries []Entry) {
	if r == nil || generateName == "" || !kindmatch.IsReported(object.Group(), object.Kind) || !r.isInstalled() {
		return
	}
	now := time.Now()
	place := kube.Reference{APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace}
	if !r.noted.take(object.Namespace, len(entries)+len(patch)/patchBytesPerResult) {
		r.env.Dropped("report_results")
		return
	}
	r.awaitNames(place, []unnamed{{generateName, patch, entries, now, now}})
}

// awaitNames keeps mutations by their kind and namespace, so that one list serves them all.
func (r *Reporter) awaitNames(place kube.Reference, mutations []unnamed) {
	if !r.unnamed.Offer(place, mutations, max(settle, r.config.MinAge)) {
		r.env.Dropped("report_results")
	}
}

// mergeUnnamed keeps a mutation once, however many replicas of a controller get it.
func (r *Reporter) mergeUnnamed(waiting, more []unnamed) []unnamed {
	for _, u := range more {
		i := slices.IndexFunc(waiting, func(w unnamed) bool {
			return w.generateName == u.generateName && bytes.Equal(w.patch, u.patch) && reflect.DeepEqual(w.entries, u.entries)
		})
		switch {
		case i >= 0:
			times := []time.Time{waiting[i].first, waiting[i].last, u.first, u.last}
			waiting[i].first, waiting[i].last = slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
		case len(waiting) < maxUnnamed:
			waiting = append(waiting, u)
		default:
			r.env.Dropped("report_results")
		}
	}
	return waiting
}

func (r *Reporter) findNames(ctx context.Context, place kube.Reference, mutations []unnamed) {
	defer r.env.Recover()
	// The objects of the latest requests may not be stored yet.
	recent := slices.DeleteFunc(slices.Clone(mutations), func(u unnamed) bool { return time.Since(u.last) >= settle })
	if len(recent) > 0 {
		for i := range recent {
			recent[i].first = recent[i].last.Add(-settle)
		}
		defer r.awaitNames(place, recent)
	}
	if err := r.noteStored(ctx, place, mutations); err != nil && ctx.Err() == nil {
		r.env.Dropped("report_results")
		r.failures.Do(func() {
			r.env.Log.Warn("a mutation was not reported", "kind", place.Kind, "namespace", place.Namespace, "error", err)
		})
	}
}

func (r *Reporter) noteStored(ctx context.Context, place kube.Reference, mutations []unnamed) error {
	served, err := r.env.Served(ctx, place.APIVersion, place.Kind)
	if err != nil || r.env.Granted().Forbids(served.Resource, "list") || r.env.Granted().Forbids(served.Resource, "get") {
		return err
	}
	// Only the few objects that can be meant are read whole.
	var keys []kube.Key
	_, err = r.env.Client.List(ctx, kube.Selection{Resource: served.Resource, Namespace: place.Namespace, MetadataOnly: true}, func(item json.RawMessage) error {
		var object namedObject
		err := json.Unmarshal(item, &object)
		if err == nil && slices.ContainsFunc(mutations, object.mayHaveHad) {
			keys = append(keys, object.Meta.Key())
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, key := range keys {
		text, meta, err := r.env.Fetch(ctx, served.Resource, key, "")
		if err != nil {
			return err
		}
		if entries := entriesFor(text, mutations); entries != nil {
			r.later(update{object: served.Reference(key, meta.UID), noted: entries}, 0)
		}
	}
	return nil
}

type namedObject struct {
	Meta struct {
		kube.Meta
		GenerateName string `json:"generateName"`
	} `json:"metadata"`
}

func (o *namedObject) mayHaveHad(u unnamed) bool {
	return o.Meta.GenerateName == u.generateName && o.Meta.Created.After(u.first.Add(-clockSlack)) && o.Meta.Created.Before(u.last.Add(clockSlack))
}

// entriesFor returns the results of the mutations that a stored object shows.
func entriesFor(text []byte, mutations []unnamed) (entries []Entry) {
	var object namedObject
	var content any
	if json.Unmarshal(text, &object) != nil || json.Unmarshal(text, &content) != nil {
		return nil
	}
	for _, u := range mutations {
		if object.mayHaveHad(u) && showsPatch(content, u.patch) {
			entries = overlay(entries, u.entries)
		}
	}
	return entries
}

// showsPatch reports whether an object has every value that a JSON Patch sets.
func showsPatch(object any, patch []byte) bool {
	var operations []struct {
		Path  string
		Value any
	}
	if json.Unmarshal(patch, &operations) != nil {
		return false
	}
	for _, operation := range operations {
		if !hasAt(object, strings.Split(operation.Path, "/")[1:], operation.Value) {
			return false
		}
	}
	return true
}

// hasAt looks in every item of a list, since a later webhook may have moved them.
func hasAt(stored any, path []string, wanted any) bool {
	if len(path) == 0 {
		return has(stored, wanted)
	}
	if items, isList := stored.([]any); isList && len(items) > 0 {
		return slices.ContainsFunc(items, func(item any) bool { return hasAt(item, path[1:], wanted) })
	}
	members, _ := stored.(map[string]any)
	return hasAt(members[jsonpointer.Unescape(path[0])], path[1:], wanted)
}

// has allows for the API server, which adds defaults, drops zero values and respells quantities.
func has(stored, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		members, _ := stored.(map[string]any)
		for key, member := range wanted {
			if !has(members[key], member) {
				return false
			}
		}
		return true
	case []any:
		return !slices.ContainsFunc(wanted, func(item any) bool { return !hasAt(stored, []string{"-"}, item) })
	}
	if stored == nil {
		return reflect.ValueOf(wanted).IsZero()
	}
	return stored == wanted || isSameQuantity(stored, wanted)
}

func isSameQuantity(stored, wanted any) bool {
	a, aErr := resource.ParseQuantity(fmt.Sprint(stored))
	b, bErr := resource.ParseQuantity(fmt.Sprint(wanted))
	return aErr == nil && bErr == nil && a.Cmp(b) == 0
}
