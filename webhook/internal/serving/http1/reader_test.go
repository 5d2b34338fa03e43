package http1

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	get     = "GET /livez HTTP/1.1\r\nHost: stile\r\n\r\n"
	post    = "POST / HTTP/1.1\r\nHost: stile\r\n"
	chunked = post + "Transfer-Encoding: chunked\r\n\r\n"
)

var root = Target{Path: "/"}

var accepted = map[string]struct {
	text string
	want request
}{
	"a length": {
		"POST /a%2Fb?timeout=10s HTTP/1.1\r\nhOST:stile:443\r\nContent-Length: \t02 \r\n\r\n{}",
		request{Head{Method: "POST", Target: Target{"/a/b", "timeout=10s"}, Length: 2}, "{}"},
	},
	"chunks": {
		post + "Transfer-Encoding: Chunked\r\nExpect: 100-Continue\r\n\r\n2\r\n\r\n\r\n0A\r\n0123456789\r\n0\r\n\r\n",
		request{Head{Method: "POST", Target: root, Length: -1, ExpectsContinue: true}, "\r\n0123456789"},
	},
	"a whole URL":          {"HEAD https://stile/ HTTP/1.1\r\nHost:\r\n\r\n", request{Head: Head{Method: "HEAD", Target: root}}},
	"HTTP/1.0":             {"GET / HTTP/1.0\r\nExpect: 100-continue\r\n\r\n", request{Head: Head{Method: "GET", Target: root, IsHTTP10: true, Closes: true}}},
	"HTTP/1.0, kept alive": {"GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n", request{Head: Head{Method: "GET", Target: root, IsHTTP10: true}}},
	"the last request":     {post + "Connection: a\r\nConnection: keep-alive , Close\r\n\r\n", request{Head: Head{Method: "POST", Target: root, Closes: true}}},
	"a proxied request": {
		post + "x-forwarded-URI:\r\nConnection: xUpGradex\r\nConnection: a\r\n\r\n",
		request{Head: Head{Method: "POST", Target: root, HasForwardedURI: true, AsksForUpgrade: true}},
	},
	"the most lines": {post + strings.Repeat("a:\r\n", MaxHeaderLines-1) + "\r\n", request{Head: Head{Method: "POST", Target: root}}},
	"the most bytes": {headOfLength(MaxHeadBytes), request{Head: Head{Method: "POST", Target: root}}},
}

func headOfLength(length int) string {
	return post + "a:" + strings.Repeat("x", length-len(post+"a:\r\n\r\n")) + "\r\n\r\n"
}

type refusal struct {
	text string
	want error
}

var refusedByBoth = map[string]refusal{
	"two lengths":            {post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n{}", errFraming},
	"a list of lengths":      {post + "Content-Length: 2, 2\r\n\r\n{}", errLength},
	"a signed length":        {post + "Content-Length: +2\r\n\r\n{}", errLength},
	"an empty length":        {post + "Content-Length:\r\n\r\n", errLength},
	"a length that wraps":    {post + "Content-Length: 18446744073709551618\r\n\r\n{}", errLength},
	"two encodings":          {post + "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", errFraming},
	"another encoding":       {post + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", errEncoding},
	"a Kelvin sign":          {post + "Transfer-Encoding: chun\u212Aed\r\n\r\n0\r\n\r\n", errEncoding},
	"a blank before a colon": {post + "Content-Length : 2\r\n\r\n{}", errHeader},
	"a CR in a value":        {post + "a: b\rContent-Length: 2\r\n\r\n{}", errHeader},
	"no host":                {"GET / HTTP/1.1\r\n\r\n", errHost},
	"two hosts":              {post + "Host: stile\r\n\r\n", errHost},
	"a path in the host":     {"GET / HTTP/1.1\r\nHost: a/b\r\n\r\n", errHost},
	"a bad escape":           {"GET /%zz HTTP/1.1\r\nHost: stile\r\n\r\n", errTarget},
	"no version":             {"GET /\r\n\r\n", errRequestLine},
	"another expectation":    {post + "Expect: more\r\n\r\n", errExpectation},
	"a long chunk":           {chunked + "1\r\n{}\r\n0\r\n\r\n", errChunkEnd},
	"a prefixed chunk size":  {chunked + "0x2\r\n{}\r\n0\r\n\r\n", errChunkSize},
	"a bare LF in a chunk":   {chunked + "2\n{}\r\n0\r\n\r\n", errLineEnd},
}

// refusedOnlyHere is where the reader is deliberately stricter. No API server, kubelet or curl sends any of it.
var refusedOnlyHere = map[string]refusal{
	"a length and chunks":     {post + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", errFraming},
	"the same length twice":   {post + "Content-Length: 2\r\nContent-Length: 2\r\n\r\n{}", errFraming},
	"chunks in HTTP/1.0":      {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", errFraming},
	"a length of 16 digits":   {post + "Content-Length: 0000000000000002\r\n\r\n{}", errLength},
	"a size of 16 digits":     {chunked + "0000000000000002\r\n{}\r\n0\r\n\r\n", errChunkSize},
	"a blank after a size":    {chunked + "2 \r\n{}\r\n0\r\n\r\n", errChunkSize},
	"a chunk extension":       {chunked + "2;a=b\r\n{}\r\n0\r\n\r\n", errChunkSize},
	"a trailer":               {chunked + "0\r\na: b\r\n\r\n", errTrailer},
	"an announced trailer":    {post + "Trailer: a\r\n\r\n", errTrailer},
	"a bare LF":               {"GET / HTTP/1.1\nHost: stile\n\n", errLineEnd},
	"a folded header":         {post + "a: b\r\n c\r\n\r\n", errHeader},
	"a blank line after POST": {post + "\r\n\r\n" + get, errRequestLine},
	"CONNECT":                 {"CONNECT stile:443 HTTP/1.1\r\nHost: stile\r\n\r\n", errRequestLine},
	"HTTP/1.2":                {"GET / HTTP/1.2\r\nHost: stile\r\n\r\n", errVersion},
	"the preface of HTTP/2":   {"PRI * HTTP/2.0\r\n\r\n", errVersion},
	"an empty expectation":    {post + "Expect:\r\n\r\n", errExpectation},
	"a list of expectations":  {post + "Expect: 100-continue, more\r\n\r\n", errExpectation},
	"a line too many":         {post + strings.Repeat("a:\r\n", MaxHeaderLines) + "\r\n", errHeaderLines},
	"a byte of head too many": {headOfLength(MaxHeadBytes + 1), errHeadBytes},
}

func TestRequestsAreRead(t *testing.T) {
	for name, c := range accepted {
		got, err := readAll([]byte(c.text), 1)
		require.NoError(t, err, name)
		assert.Equal(t, []request{c.want}, got, name)
	}
}

func TestARequestThatIsCutShortIsNeverWhole(t *testing.T) {
	for _, name := range []string{"a length", "chunks"} {
		text := []byte(accepted[name].text)
		for length := 1; length < len(text); length++ {
			got, err := readAll(text[:length], length)
			assert.Empty(t, got, "%q", text[:length])
			assert.Equal(t, io.ErrUnexpectedEOF, err, "%q", text[:length])
		}
	}
}

func TestWhatBothRefuse(t *testing.T) {
	for name, c := range refusedByBoth {
		_, err := readAll([]byte(c.text), 1)
		assert.Equal(t, c.want, err, name)
		assert.Empty(t, readAllByNetHTTP([]byte(c.text)), name)
	}
}

func TestWhatOnlyNetHTTPAccepts(t *testing.T) {
	for name, c := range refusedOnlyHere {
		ours, err := readAll([]byte(c.text), 1)
		assert.Equal(t, c.want, err, name)
		assert.Len(t, readAllByNetHTTP([]byte(c.text)), len(ours)+1, name)
	}
}

func TestAnIdleConnectionKeepsLittle(t *testing.T) {
	var stream strings.Builder
	for i := range 200 {
		fmt.Fprintf(&stream, "GET /%d/%s HTTP/1.0\r\n\r\n", i, strings.Repeat("x", 50*i))
	}
	r := NewReader(strings.NewReader(stream.String()))
	for r.Wait() == nil {
		_, err := r.ReadHead()
		require.NoError(t, err)
		kept := 0
		for text := range r.targets.parsed {
			kept += len(text)
		}
		require.LessOrEqual(t, kept, maxTargetBytes)
	}
	assert.LessOrEqual(t, len(r.buffer), keptBufferBytes)
}
