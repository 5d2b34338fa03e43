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
	s, err := b.read(ctx, c)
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
	review := s.review(s.resources[0])
	start := time.Now()
	for range c.Iterations {
		if err := request.ParseReview(review); err != nil {
			s.found.add(s.resources[0].Doc.Errorf("", "%v", err))
			return &benchmarkReply{Diagnostics: s.found}, nil
		}
		b.library.set.Apply(ctx, &request, engine.Options{Host: s.host}, &result)
		reply = result.AppendReview(reply[:0])
	}
	return &benchmarkReply{s.found, c.Iterations, time.Since(start).Nanoseconds(), len(review)}, nil
}

// review returns the AdmissionReview that an API server would send.
func (s *scene) review(r *resource) []byte {
	if r.isReview() {
		return r.JSON
	}
	a := s.attributes(r)
	group := r.ID.Group()
	return mustMarshal(map[string]any{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": map[string]any{
		"uid":  "playground",
		"kind": map[string]any{"group": group, "version": strings.TrimPrefix(r.ID.APIVersion, group+"/"), "kind": r.ID.Kind},
		"name": r.ID.Name, "namespace": r.ID.Namespace, "operation": a.Operation,
		"userInfo": map[string]any{"username": a.User.Username, "groups": append([]string{}, a.User.Groups...)},
		"object":   json.RawMessage(a.Object), "oldObject": json.RawMessage(a.OldObject),
	}})
}
