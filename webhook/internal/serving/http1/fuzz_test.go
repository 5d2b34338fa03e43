package http1

import (
	"bytes"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// request is what both readers must agree on.
type request struct {
	Head
	Body string
}

// FuzzReader holds the reader against a server of net/http, on a whole connection: each request that it
// accepts, that server reads the same, and so they agree on where the next begins.
func FuzzReader(f *testing.F) {
	seed := func(text string) {
		// The mutations of a head that is near its limit would take most of the time.
		if len(text) < firstBufferBytes {
			f.Add([]byte(text+get), uint8(0))
			f.Add([]byte(text+text), uint8(6))
		}
	}
	for _, c := range accepted {
		seed(c.text)
	}
	for _, refused := range []map[string]refusal{refusedByBoth, refusedOnlyHere} {
		for _, c := range refused {
			seed(c.text)
		}
	}
	f.Fuzz(func(t *testing.T, stream []byte, step uint8) {
		ours, err := readAll(stream, len(stream))
		inPieces, errInPieces := readAll(stream, int(step)+1)
		require.Equal(t, ours, inPieces)
		require.Equal(t, err, errInPieces)

		theirs := readAllByNetHTTP(stream)
		if err != nil {
			theirs = theirs[:min(len(theirs), len(ours))]
		}
		require.True(t, slices.Equal(ours, theirs), "ours: %+v\ntheirs: %+v", ours, theirs)
	})
}

// pieces gives at most step bytes at a time.
type pieces struct {
	io.Reader
	step int
}

func (p pieces) Read(b []byte) (int, error) { return p.Reader.Read(b[:min(len(b), p.step)]) }

// readAll gives the whole requests, and no error if the stream ends after one or one closes it.
func readAll(stream []byte, step int) (requests []request, _ error) {
	r := NewReader(pieces{bytes.NewReader(stream), step})
	for r.Wait() == nil {
		head, err := r.ReadHead()
		if err != nil {
			return requests, err
		}
		body, err := io.ReadAll(r)
		if err != nil {
			return requests, err
		}
		requests = append(requests, request{head, string(body)})
		if head.Closes {
			break
		}
	}
	return requests, nil
}

func readAllByNetHTTP(stream []byte) (requests []request) {
	conn := &recording{stream: bytes.NewReader(stream), closed: make(chan struct{})}
	server := http.Server{DisableGeneralOptionsHandler: true, ErrorLog: log.New(io.Discard, "", 0)}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		requests = append(requests, request{headOf(r), string(body)})
		w.Header().Set("Content-Length", "0") // Without it, HTTP/1.0 is never kept alive.
		if r.Close {
			w.Header().Set("Connection", "close") // Or "keep-alive, close" in HTTP/1.0 would be kept alive.
		}
	})
	_ = server.Serve(conn) // It ends with the one connection.
	return requests
}

func headOf(r *http.Request) Head {
	return Head{
		Method: r.Method, Target: Target{r.URL.Path, r.URL.RawQuery}, IsHTTP10: r.Proto == "HTTP/1.0",
		Length: r.ContentLength, Closes: r.Close,
		ExpectsContinue: r.Header.Get("Expect") != "" && r.ProtoAtLeast(1, 1),
		HasForwardedURI: r.Header["X-Forwarded-Uri"] != nil,
		AsksForUpgrade:  strings.Contains(strings.ToLower(strings.Join(r.Header["Connection"], ",")), "upgrade"),
	}
}

// recording is a connection that plays a stream, and a listener that accepts it once.
type recording struct {
	net.Conn
	stream     io.Reader
	isAccepted bool
	closed     chan struct{}
}

func (c *recording) Accept() (net.Conn, error) {
	if c.isAccepted {
		<-c.closed
		return nil, errors.New("the recording has ended")
	}
	c.isAccepted = true
	return c, nil
}

func (c *recording) Close() error {
	select {
	case <-c.closed:
	default:
		close(c.closed)
	}
	return nil
}

func (c *recording) Read(p []byte) (int, error)     { return c.stream.Read(p) }
func (*recording) Write(p []byte) (int, error)      { return len(p), nil }
func (*recording) Addr() net.Addr                   { return new(net.TCPAddr) }
func (*recording) LocalAddr() net.Addr              { return new(net.TCPAddr) }
func (*recording) RemoteAddr() net.Addr             { return new(net.TCPAddr) }
func (*recording) SetReadDeadline(time.Time) error  { return nil }
func (*recording) SetWriteDeadline(time.Time) error { return nil }
