package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine"
)

const maxIterations = 1_000_000

type benchmarkReply struct {
	Diagnostics report `json:"diagnostics"`
	Iterations  int    `json:"iterations"`
	Nanoseconds int64  `json:"nanoseconds"`
	ReviewBytes int    `json:"reviewBytes"`
}

func (b *Bridge) benchmark(ctx context.Context, c *call) (*benchmarkReply, error) {
	if c.Iterations < 1 || c.Iterations > maxIterations {
		return nil, fmt.Errorf("iterations must be from 1 to %d", maxIterations)
	}
	s, err := b.read(c)
	if err != nil {
		return nil, err
	}
	if len(s.resources) == 0 {
		s.found.fail(place{Pane: paneResources}, "there is no resource to measure")
		return &benchmarkReply{Diagnostics: s.found}, nil
	}
	var (
		request engine.Request
		result  engine.Result
		reply   []byte
	)
	review := s.resources[0].review(c)
	start := time.Now()
	for range c.Iterations {
		if err := request.ParseReview(review); err != nil {
			s.found.add(s.resources[0].doc.Errorf("", "%v", err))
			return &benchmarkReply{Diagnostics: s.found}, nil
		}
		b.library.set.Apply(ctx, &request, s.options, &result)
		reply = result.AppendReview(reply[:0])
	}
	return &benchmarkReply{s.found, c.Iterations, time.Since(start).Nanoseconds(), len(review)}, nil
}

// review returns the AdmissionReview that an API server would send.
func (r *resource) review(c *call) []byte {
	if r.isReview() {
		return r.json
	}
	a := r.attributes(c)
	if a.Operation == "" {
		a.Operation = engine.Create
	}
	group := groupOf(r.doc.APIVersion())
	return mustMarshal(map[string]any{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": map[string]any{
		"uid":  "playground",
		"kind": map[string]any{"group": group, "version": strings.TrimPrefix(r.doc.APIVersion(), group+"/"), "kind": r.doc.Kind()},
		"name": r.doc.Name(), "namespace": r.namespace, "operation": a.Operation,
		"userInfo": map[string]any{"username": a.User.Username, "groups": append([]string{}, a.User.Groups...)},
		"object":   json.RawMessage(a.Object), "oldObject": json.RawMessage(a.OldObject),
	}})
}
