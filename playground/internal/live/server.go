// Package live serves the playground's site, and pushes a folder's files and a
// log's decisions to it. The messages are LiveMessage in web/src/protocol.ts.
package live

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"path"
	"strings"
)

// Config says what to serve.
type Config struct {
	Site fs.FS
	// Watch is a folder, or "".
	Watch string
	// Follow is a decision log, "-" for Stdin, or "".
	Follow string
	Stdin  io.Reader
	Log    *slog.Logger
}

const noSite = "this stile-playground was built without its site: run `make playground`"

// Start watches and follows until ctx ends, and returns the handler of the site and its socket.
func Start(ctx context.Context, config Config) (http.Handler, error) {
	news := newFeed()
	if config.Watch != "" {
		if err := watch(ctx, config.Watch, news); err != nil {
			return nil, fmt.Errorf("--watch: %w", err)
		}
	}
	if config.Follow != "" {
		if err := follow(ctx, config, news); err != nil {
			return nil, fmt.Errorf("--follow: %w", err)
		}
	}
	mux := http.NewServeMux()
	mux.Handle("GET /live", newSocket(ctx, news, hello{"hello", 1, config.Watch, config.Follow}))
	mux.Handle("GET /", serveSite(config.Site, config.Log))
	return onlyLocal(mux), nil
}

// onlyLocal keeps other sites out: Origin gives away their scripts, and Host a name that they have pointed at loopback.
func onlyLocal(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			host = strings.Trim(r.Host, "[]")
		}
		if !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
			http.Error(w, "the Host must be localhost or a loopback address", http.StatusForbidden)
			return
		}
		if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, "http://"+r.Host) {
			http.Error(w, "the Origin must be this server", http.StatusForbidden)
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Cache-Control", "no-cache")
		next.ServeHTTP(w, r)
	})
}

// contentTypes overrides the machine's table, which may be wrong about the types that a browser insists on.
var contentTypes = map[string]string{".wasm": "application/wasm", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}

func serveSite(site fs.FS, log *slog.Logger) http.HandlerFunc {
	index, err := fs.ReadFile(site, "index.html")
	if err != nil {
		log.Warn(noSite)
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, noSite, http.StatusServiceUnavailable) }
	}
	const meta = `<meta name="stile-live" content=`
	index = bytes.Replace(index, []byte(meta+`"off"`), []byte(meta+`"on"`), 1)
	return func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		if name == "" || name == "index.html" {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = w.Write(index) // The browser may have left.
			return
		}
		if info, err := fs.Stat(site, name); err != nil || info.IsDir() {
			http.NotFound(w, r)
			return
		}
		if known, ok := contentTypes[path.Ext(name)]; ok {
			w.Header().Set("Content-Type", known)
		}
		http.ServeFileFS(w, r, site, name)
	}
}
