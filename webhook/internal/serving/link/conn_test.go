package link

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPipelinedRequestsAreAnsweredInOrder(t *testing.T) {
	c := start(t, echo).dial()
	c.send(post + "Content-Length: 1\r\n\r\na" + post + "Transfer-Encoding: chunked\r\n\r\n1\r\nb\r\n0\r\n\r\n" + post + "Connection: close\r\n\r\n" + get)
	assert.Equal(t, answer{200, "a", false}, c.next())
	assert.Equal(t, answer{200, "b", false}, c.next())
	assert.Equal(t, answer{200, "", true}, c.next())
	assert.Empty(t, c.rest())
}

func TestBodiesAroundTheSizeOfARecordArriveWhole(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		f := start(t, echo)
		f.trust.MaxVersion = version
		c := f.dial()
		for length := maxRecordBytes - 100; length < 1<<20; length = max(length+1, 3*length-2*maxRecordBytes) {
			body := strings.Repeat("0123456", length)[:length]
			c.send(fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", post, length, body))
			require.True(t, c.next().body == body, "%d bytes", length)
		}
	}
}

func TestHTTP10IsKeptAliveOnlyIfItAsks(t *testing.T) {
	c := start(t, echo).dial()
	c.send("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\nGET / HTTP/1.0\r\n\r\n")
	assert.Regexp(t, "(?s)Connection: keep-alive.*Connection: close", c.rest())
}

func TestHEADGetsALengthAndNoBody(t *testing.T) {
	c := start(t, func(r *Request) { r.ReplyText(http.StatusOK, "ok") }).dial()
	c.send("HEAD / HTTP/1.0\r\n\r\n")
	assert.Regexp(t, "(?s)Content-Length: 3\r\n.*\r\n\r\n$", c.rest())
}

func TestABodyIsAskedForOnce(t *testing.T) {
	c := start(t, echo).dial()
	c.send(post + "Expect: 100-continue\r\nContent-Length: 2\r\n\r\n")
	require.Equal(t, http.StatusContinue, c.next().status)
	c.send("a")
	c.send("b")
	assert.Equal(t, answer{200, "ab", false}, c.next())
}

func TestWhatFollowsAnUnreadBodyOrAFaultIsNeverARequest(t *testing.T) {
	refuse := func(r *Request) { r.ReplyText(http.StatusForbidden, "no") }
	for name, test := range map[string]struct {
		handle func(*Request)
		text   string
		status int
	}{
		"an unread body":   {refuse, fmt.Sprintf("%sContent-Length: %d\r\n\r\n", post, len(get)), 403},
		"a broken chunk":   {echo, post + "Transfer-Encoding: chunked\r\n\r\nx\r\n", 400},
		"two framings":     {echo, post + "Transfer-Encoding: chunked\r\nContent-Length: 0\r\n\r\n", 400},
		"another encoding": {echo, post + "Transfer-Encoding: gzip\r\n\r\n", 501},
	} {
		c := start(t, test.handle).dial()
		c.send(test.text + get)
		got := c.next()
		assert.Equal(t, test.status, got.status, name)
		assert.True(t, got.closes, name)
		assert.Empty(t, c.rest(), name)
		assert.NoError(t, c.Close(), name)
	}
}

func TestARecordThatIsForgedOrTooLongEndsTheConnection(t *testing.T) {
	for _, record := range []string{"\x17\x03\x03\x00\x20" + strings.Repeat("x", 0x20), "\x17\x03\x03\xFF\xFF"} {
		c := start(t, echo).dial()
		_, err := io.WriteString(c.NetConn(), record)
		require.NoError(t, err)
		_, err = c.replies.ReadByte()
		assert.ErrorContains(t, err, "remote error")
	}
}

func TestAHandlerOfNetHTTPCanReply(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Connection", "close")
		w.Header().Set("Retry-After", "0")
		http.Error(w, r.RemoteAddr+" "+string(body), http.StatusTooManyRequests)
	})
	c := start(t, func(r *Request) { r.ReplyWith(handler) }).dial()
	c.send(post + "Content-Length: 2\r\n\r\nhi")
	reply := c.rest()
	for _, part := range []string{"HTTP/1.1 429 ", "\r\nRetry-After: 0\r\n", "\r\nConnection: close\r\n", "\r\n\r\n" + c.LocalAddr().String() + " hi\n"} {
		assert.Contains(t, reply, part)
	}
}

func TestPlainHTTPIsToldSo(t *testing.T) {
	f := start(t, echo)
	response, err := http.Post("http://"+f.address, "", strings.NewReader(""))
	require.NoError(t, err)
	assert.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusBadRequest, response.StatusCode)
	assert.ErrorContains(t, <-f.failures, "does not look like a TLS handshake")
}

func TestTheLastReplyArrivesWholeThoughMoreRequestsWereSent(t *testing.T) {
	body := strings.Repeat("x", 1<<20)
	isHandled, isSent := make(chan struct{}), make(chan struct{})
	f := start(t, func(r *Request) {
		close(isHandled)
		<-isSent
		r.Reply(http.StatusOK, "text/plain", []byte(body))
	})
	c := f.dial()
	c.send(get)
	<-isHandled
	c.send(get)
	f.Drain()
	close(isSent)
	time.Sleep(100 * time.Millisecond) // The server writes what the kernel will take, and is done.
	got := c.next()
	assert.True(t, got.body == body)
	assert.True(t, got.closes)
}

func TestARequestOnAnOldConnectionIsNotTakenForAStall(t *testing.T) {
	f := start(t, echo)
	oldest := f.dial()
	oldest.send(get)
	oldest.next()
	time.Sleep(50 * time.Millisecond)
	for range f.MaxConnections - 1 {
		f.dial()
	}
	time.Sleep(maxStall + 100*time.Millisecond)

	oldest.send(post)
	time.Sleep(100 * time.Millisecond)
	f.dial()
	oldest.send("\r\n")
	assert.Equal(t, answer{200, "", false}, oldest.next())
}
