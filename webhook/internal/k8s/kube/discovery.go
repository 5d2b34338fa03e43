package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

// Served is a resource that the cluster serves, in one version.
type Served struct {
	Resource
	Kind         string
	Namespaced   bool
	Verbs        []string
	ShortNames   []string
	Subresources []Subresource
}

// Subresource is one of a resource's subresources.
type Subresource struct {
	Name, Kind string
	// Group and Version are those of Kind. They may be empty if they are the resource's.
	Group, Version string
}

// Catalog is what a cluster serves. It does not change.
type Catalog struct {
	// Served lists each group's preferred version first, and the core group before the rest.
	Served []Served
	// FailedGroups did not answer. Served has what was last known of them, if anything.
	FailedGroups []string
}

// Find returns the resources of a kind. An apiVersion that is empty or has
// wildcards finds the most preferred version in each group.
func (c *Catalog) Find(apiVersion, kind string) []Served {
	var found []Served
	for _, served := range c.Served {
		sameGroup := func(other Served) bool { return other.Group == served.Group }
		if served.Kind != kind || slices.ContainsFunc(found, sameGroup) {
			continue
		}
		if matches, _ := path.Match(apiVersion, served.APIVersion()); matches || apiVersion == "" || apiVersion == "*" {
			found = append(found, served)
		}
	}
	return found
}

// Discovery keeps a [Catalog] current. It reads aggregated discovery, which the
// API server answers from its own cache, so no broken API can hold it up.
type Discovery struct {
	client  *Client
	current atomic.Pointer[Catalog]
	// reading is a lock that a request can give up on.
	reading chan struct{}
	changes atomic.Uint64
}

// ErrNotServed is wrapped by the error for a kind or a resource that discovery does not list.
var ErrNotServed = errors.New("the cluster has no")

// NewDiscovery makes no call.
func NewDiscovery(client *Client) *Discovery {
	return &Discovery{client: client, reading: make(chan struct{}, 1)}
}

// Current returns the last catalog, or nil before the first.
func (d *Discovery) Current() *Catalog { return d.current.Load() }

// Changes counts the changes of CRDs and APIServices that [Discovery.Follow] has seen.
func (d *Discovery) Changes() uint64 { return d.changes.Load() }

// Refresh reads the catalog. It returns the same pointer if nothing has changed.
func (d *Discovery) Refresh(ctx context.Context) (*Catalog, error) {
	select {
	case d.reading <- struct{}{}:
		defer func() { <-d.reading }()
	case <-ctx.Done():
		return d.Current(), fmt.Errorf("discovering the cluster's resources: %w", ctx.Err())
	}
	previous, catalog := d.Current(), new(Catalog)
	for _, root := range []string{"/api", "/apis"} {
		if err := d.read(ctx, root, catalog, previous); err != nil {
			return previous, fmt.Errorf("discovering the cluster's resources: %w", err)
		}
	}
	if reflect.DeepEqual(catalog, previous) {
		return previous, nil
	}
	d.current.Store(catalog)
	return catalog, nil
}

// Find is [Catalog.Find] on a catalog that is read again if it lacks the kind.
func (d *Discovery) Find(ctx context.Context, apiVersion, kind string) ([]Served, error) {
	found, err := d.search(ctx, func(c *Catalog) []Served { return c.Find(apiVersion, kind) })
	if found == nil && err == nil {
		err = fmt.Errorf("%w kind %s", ErrNotServed, strings.TrimSpace(apiVersion+" "+kind))
	}
	return found, err
}

// KindOf returns the kind of a resource's objects.
func (d *Discovery) KindOf(ctx context.Context, resource Resource) (string, error) {
	found, err := d.search(ctx, func(c *Catalog) []Served {
		if i := slices.IndexFunc(c.Served, func(s Served) bool { return s.Resource == resource }); i >= 0 {
			return c.Served[i:]
		}
		return nil
	})
	if found == nil {
		return "", cmp.Or(err, fmt.Errorf("%w resource %s %s", ErrNotServed, resource.APIVersion(), resource.Name))
	}
	return found[0].Kind, nil
}

func (d *Discovery) search(ctx context.Context, in func(*Catalog) []Served) ([]Served, error) {
	if catalog := d.Current(); catalog != nil && in(catalog) != nil {
		return in(catalog), nil
	}
	catalog, err := d.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	return in(catalog), nil
}

type discoveredKind struct {
	Group   string `json:"group"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
}

type discoveredVersion struct {
	Version   string `json:"version"`
	Freshness string `json:"freshness"`
	Resources []struct {
		Resource     string         `json:"resource"`
		ResponseKind discoveredKind `json:"responseKind"`
		Scope        string         `json:"scope"`
		Verbs        []string       `json:"verbs"`
		ShortNames   []string       `json:"shortNames"`
		Subresources []struct {
			Subresource  string         `json:"subresource"`
			ResponseKind discoveredKind `json:"responseKind"`
		} `json:"subresources"`
	} `json:"resources"`
}

func (d *Discovery) read(ctx context.Context, root string, catalog, previous *Catalog) error {
	const accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
		"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList"
	answer, err := d.client.Do(ctx, Call{Path: root, Accept: accept})
	if err != nil {
		return err
	}
	var list struct {
		Kind  string `json:"kind"`
		Items []struct {
			Meta     Meta                `json:"metadata"`
			Versions []discoveredVersion `json:"versions"`
		} `json:"items"`
	}
	if err := json.Unmarshal(answer, &list); err != nil {
		return err
	}
	if list.Kind != "APIGroupDiscoveryList" {
		return fmt.Errorf("%s has no aggregated discovery, which needs Kubernetes 1.27 or later", root)
	}
	for _, group := range list.Items {
		for _, version := range group.Versions {
			catalog.add(group.Meta.Name, version, previous)
		}
	}
	return nil
}

func (c *Catalog) add(group string, version discoveredVersion, previous *Catalog) {
	if version.Freshness == "Stale" {
		c.FailedGroups = append(c.FailedGroups, group)
		for i := 0; previous != nil && len(version.Resources) == 0 && i < len(previous.Served); i++ {
			if known := previous.Served[i]; known.Group == group && known.Version == version.Version {
				c.Served = append(c.Served, known)
			}
		}
	}
	for _, resource := range version.Resources {
		served := Served{
			Resource: Resource{group, version.Version, resource.Resource},
			Kind:     resource.ResponseKind.Kind, Namespaced: resource.Scope == "Namespaced", Verbs: resource.Verbs, ShortNames: resource.ShortNames,
		}
		for _, sub := range resource.Subresources {
			kind := sub.ResponseKind
			served.Subresources = append(served.Subresources, Subresource{sub.Subresource, kind.Kind, kind.Group, kind.Version})
		}
		c.Served = append(c.Served, served)
	}
}

// Follow refreshes the catalog when a CRD or an APIService changes, and calls
// changed after each difference, until ctx ends.
func (d *Discovery) Follow(ctx context.Context, changed func(), log *slog.Logger) {
	var watches sync.WaitGroup
	defer watches.Wait()
	mayHaveChanged := loop.NewSignal()
	stir := func() {
		d.changes.Add(1)
		mayHaveChanged.Raise()
	}
	handler := Handler{Upsert: func(*Meta, json.RawMessage) { stir() }, Delete: func(Key) { stir() }}
	for _, resource := range []Resource{CustomResources, APIServices} {
		watches.Go(func() { d.client.Watch(ctx, Selection{Resource: resource, MetadataOnly: true}, handler, log) })
	}
	// Discovery lags a change by an unknown time, so it is read again at growing intervals.
	const soonest, latest = 100 * time.Millisecond, 5 * time.Minute
	var announced *Catalog
	for interval := soonest; loop.Sleep(ctx, soonest); {
		catalog, err := d.Refresh(ctx)
		if err != nil && ctx.Err() == nil {
			log.Warn("discovery failed, and will be tried again", "error", err)
			interval = min(interval, time.Second)
		}
		if catalog != announced {
			announced = catalog
			changed()
		}
		waiting, cancel := context.WithTimeout(ctx, interval)
		interval = min(4*interval, latest)
		if mayHaveChanged.Wait(waiting) {
			interval = soonest
		}
		cancel()
	}
}
