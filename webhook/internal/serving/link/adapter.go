package link

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
)

// ReplyWith lets a handler of net/http answer, on a route whose cost does not matter. The handler
// sees none of the request's headers, and its reply is held in memory until it returns.
func (r *Request) ReplyWith(handler http.Handler) {
	reply := heldReply{header: http.Header{}}
	handler.ServeHTTP(&reply, &http.Request{
		Method: r.Method, URL: &url.URL{Path: r.Path, RawQuery: r.RawQuery}, Header: http.Header{},
		Body: io.NopCloser(r), ContentLength: r.Length, RemoteAddr: r.RemoteAddr().String(),
	})
	for name, values := range reply.header {
		for _, value := range values {
			switch name {
			case "Content-Type", "Content-Length": // Reply writes these.
			case "Connection":
				r.Closes = r.Closes || value == "close"
			default:
				r.AddHeader(name, value)
			}
		}
	}
	r.Reply(cmp.Or(reply.status, http.StatusOK), cmp.Or(reply.header.Get("Content-Type"), "text/plain; charset=utf-8"), reply.body.Bytes())
}

type heldReply struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func (h *heldReply) Header() http.Header { return h.header }

func (h *heldReply) WriteHeader(status int) { h.status = cmp.Or(h.status, status) }

func (h *heldReply) Write(p []byte) (int, error) {
	h.WriteHeader(http.StatusOK)
	return h.body.Write(p)
}
