package live

import (
	"context"
	"net/http"
	"time"

	"nhooyr.io/websocket" //nolint:staticcheck // The library has moved, and marks all of itself as deprecated.
	"nhooyr.io/websocket/wsjson"
)

const (
	maxPages = 32
	// stuckAfter is how long a page may take over one message. It can reconnect.
	stuckAfter = time.Minute
)

//nolint:staticcheck // The library has moved, and marks all of itself as deprecated.
func newSocket(serving context.Context, news *feed, greeting hello) http.HandlerFunc {
	pages := make(chan struct{}, maxPages)
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case pages <- struct{}{}:
			defer func() { <-pages }()
		default:
			http.Error(w, "too many pages are open", http.StatusServiceUnavailable)
			return
		}
		at := news.newCursor()
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return // Accept has replied.
		}
		defer func() { _ = conn.CloseNow() }()
		ctx := conn.CloseRead(serving) // The page has nothing to say.
		for err = send(ctx, conn, greeting); err == nil; err = ctx.Err() {
			messages, changed := news.next(&at)
			if send(ctx, conn, messages...) != nil {
				return
			}
			if len(messages) == 0 {
				select {
				case <-changed:
				case <-ctx.Done():
				}
			}
		}
	}
}

//nolint:staticcheck // The library has moved, and marks all of itself as deprecated.
func send(ctx context.Context, conn *websocket.Conn, messages ...any) error {
	ctx, cancel := context.WithTimeout(ctx, stuckAfter)
	defer cancel()
	for _, message := range messages {
		if err := wsjson.Write(ctx, conn, message); err != nil {
			return err
		}
	}
	return nil
}
