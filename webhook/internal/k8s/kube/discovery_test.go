package kube

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARefreshThatHangsDoesNotHoldAnotherPastItsDeadline(t *testing.T) {
	hanging := make(chan struct{})
	discovery := NewDiscovery(scripted(t, func(http.ResponseWriter) { close(hanging); <-t.Context().Done() }))
	firstEnded := make(chan struct{})
	go func() { _, _ = discovery.Refresh(t.Context()); close(firstEnded) }()
	<-hanging
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := discovery.Find(ctx, "v1", "Pod")
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	select {
	case <-firstEnded:
		t.Error("it waited for the first")
	default:
	}
}
