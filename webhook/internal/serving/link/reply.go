package link

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// replyBuffer joins a head and a body, so that they go out in one record and one write.
type replyBuffer struct{ bytes []byte }

var replyBuffers = sync.Pool{New: func() any { return new(replyBuffer) }}

// SetReplyDeadline limits the wait for a client that does not read. It may be a second longer.
func (r *Request) SetReplyDeadline(t time.Time) { r.replyDeadline = t.Add(slack) }

// AddHeader adds a header to the reply. Neither part may come from the client.
func (r *Request) AddHeader(name, value string) {
	r.headers = fmt.Appendf(r.headers, "%s: %s\r\n", name, value)
}

// ReplyText replies with a line of plain text.
func (r *Request) ReplyText(status int, text string) {
	r.AddHeader("X-Content-Type-Options", "nosniff")
	r.Reply(status, "text/plain; charset=utf-8", []byte(text+"\n"))
}

// Reply does not keep the body. A reply that fits in one record is sent after the handler has returned
// and freed its memory, and a longer one at once.
func (r *Request) Reply(status int, contentType string, body []byte) {
	r.conn.context.stopWatching()
	r.conn.socket.write.wanted = r.replyDeadline
	r.hasReplied = true
	r.Closes = r.Closes || r.conn.server.IsDraining() || !r.conn.reader.IsBodyRead()

	r.unsent = replyBuffers.Get().(*replyBuffer)
	head := r.appendHead(r.unsent.bytes[:0], status, contentType, len(body))
	if r.Method == http.MethodHead {
		body = nil
	}
	fits := min(len(body), max(maxRecordBytes-len(head), 0))
	r.unsent.bytes = append(head, body[:fits]...)
	if fits < len(body) {
		r.flush()
		r.write(body[fits:])
	}
}

func (r *Request) appendHead(head []byte, status int, contentType string, length int) []byte {
	head = append(head, "HTTP/1.1 "...)
	head = strconv.AppendInt(head, int64(status), 10)
	head = append(head, ' ')
	head = append(head, http.StatusText(status)...)
	head = append(head, "\r\nContent-Type: "...)
	head = append(head, contentType...)
	head = append(head, "\r\nContent-Length: "...)
	head = strconv.AppendInt(head, int64(length), 10)
	head = append(head, "\r\n"...)
	switch {
	case r.Closes:
		head = append(head, "Connection: close\r\n"...)
	case r.IsHTTP10:
		head = append(head, "Connection: keep-alive\r\n"...)
	}
	head = append(head, r.headers...)
	return append(head, "\r\n"...)
}

func (r *Request) flush() {
	if r.unsent != nil {
		r.write(r.unsent.bytes)
		replyBuffers.Put(r.unsent)
		r.unsent = nil
	}
}

func (r *Request) write(p []byte) {
	if r.replyError == nil {
		_, r.replyError = r.conn.tls.Write(p)
	}
}
