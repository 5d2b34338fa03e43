package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// ManagedConfig is what [Managed] needs.
type ManagedConfig struct {
	Client *kube.Client
	Secret kube.Key
	// Hosts are the names and addresses by which the API server calls.
	Hosts []string
	// Overlap is how long each step of a rotation is left for API servers and replicas to see.
	Overlap time.Duration
	// Changed is called after each change, and must not block.
	Changed func()
	Log     *slog.Logger
}

// Managed is a certificate that the replicas share in one Secret, and that the leader rotates.
type Managed struct {
	config  ManagedConfig
	current atomic.Pointer[tls.Certificate]
	changed loop.Signal

	mu         sync.Mutex
	state      managedState
	registered []byte
	since      time.Time // of the last change to the Secret or the registered bundle
}

type managedState struct {
	listed bool
	// meta is zero while there is no Secret. data outlives it, so that deleting it breaks nothing.
	meta kube.Meta
	data stored
	// intact is false while the Secret is missing, or holds what cannot be served.
	intact bool
}

type secret struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Meta       kube.Meta `json:"metadata"`
	Type       string    `json:"type"`
	Data       stored    `json:"data"`
}

// NewManaged makes no call.
func NewManaged(config ManagedConfig) *Managed {
	return &Managed{config: config, changed: loop.NewSignal()}
}

// Current returns the certificate, or nil until the Secret has had a usable one.
func (m *Managed) Current() *tls.Certificate { return m.current.Load() }

// CABundle returns what the API server must trust.
func (m *Managed) CABundle() []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state.data.Bundle
}

// Registered says which bundle the webhooks now have.
func (m *Managed) Registered(bundle []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !bytes.Equal(bundle, m.registered) {
		m.registered, m.since = bundle, time.Now()
		m.changed.Raise()
	}
}

// Watch follows the one Secret until ctx ends.
func (m *Managed) Watch(ctx context.Context) {
	change := func(edit func(*managedState)) {
		m.mu.Lock()
		edit(&m.state)
		m.since = time.Now()
		m.mu.Unlock()
		m.changed.Raise()
		m.config.Changed()
	}
	m.config.Client.Watch(ctx, kube.Selection{Resource: kube.Secrets, Namespace: m.config.Secret.Namespace, Name: m.config.Secret.Name}, kube.Handler{
		Upsert: func(_ *kube.Meta, object json.RawMessage) { change(func(s *managedState) { m.read(s, object) }) },
		Delete: func(kube.Key) { change(func(s *managedState) { s.meta, s.intact = kube.Meta{}, false }) },
		Synced: func() { change(func(s *managedState) { s.listed = true }) },
	}, m.config.Log)
}

// read keeps the last good data in place of any that cannot be served.
func (m *Managed) read(state *managedState, object []byte) {
	var found secret
	_ = json.Unmarshal(object, &found) // The API server has checked its shape.
	state.meta = found.Meta
	pair, err := found.Data.usable(m.config.Hosts, time.Now())
	if state.intact = err == nil; !state.intact {
		m.config.Log.Warn("the certificate in the Secret cannot be used", "secret", m.config.Secret.String(), "error", err)
		return
	}
	state.data = found.Data
	m.current.Store(pair)
}

// Lead makes and rotates the certificate until ctx ends. Only the leader calls it.
func (m *Managed) Lead(ctx context.Context) {
	var backoff loop.Backoff
	for ctx.Err() == nil {
		pause, err := m.advance(ctx)
		if err != nil {
			if ctx.Err() == nil && !kube.IsConflict(err) {
				m.config.Log.Error("the certificate's Secret cannot be written", "secret", m.config.Secret.String(), "error", err)
			}
			backoff.Wait(ctx)
			continue
		}
		backoff.Reset()
		waiting, cancel := context.WithTimeout(ctx, pause)
		m.changed.Wait(waiting)
		cancel()
	}
}

// advance takes the next step if it is due, and says when to look again.
func (m *Managed) advance(ctx context.Context) (pause time.Duration, err error) {
	const atRest = time.Hour
	m.mu.Lock()
	state, isRegistered, due := m.state, bytes.Equal(m.registered, m.state.data.Bundle), time.Until(m.since.Add(m.config.Overlap))
	m.mu.Unlock()
	if !state.listed {
		return atRest, nil
	}
	exists := state.meta.ResourceVersion != ""
	if version := state.meta.Annotations[formatAnnotation]; exists && version != format {
		if state.intact {
			return atRest, nil // It is someone else's to rotate.
		}
		return 0, fmt.Errorf("it was not made by this release of Stile (its format is %q): delete it, or name another with --tls-secret", version)
	}
	// A Secret that was deleted or spoilt asks for a rotation.
	next, err := state.data.nextStep(m.config.Hosts, time.Now(), !state.intact)
	switch {
	case errors.Is(err, errAtRest), next.overlaps && !isRegistered:
		return atRest, nil
	case err != nil:
		return 0, err
	case next.overlaps && due > 0:
		return due, nil
	}
	m.config.Log.Info(next.name, "secret", m.config.Secret.String())
	written := secret{"v1", "Secret", state.meta, "kubernetes.io/tls", next.next}
	method, name := http.MethodPut, m.config.Secret.Name
	if !exists {
		method, name, written.Meta = http.MethodPost, "", kube.Meta{Name: name, Annotations: map[string]string{formatAnnotation: format}}
	}
	return atRest, m.config.Client.Send(ctx, method, kube.Secrets.Path(m.config.Secret.Namespace, name), written, nil)
}
