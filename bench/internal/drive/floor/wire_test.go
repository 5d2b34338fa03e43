package floor

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type pipe struct {
	io.Reader
	io.Writer
}

func post(t *testing.T, uid string) *http.Request {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "/validate", strings.NewReader(`{"request":{"uid":"`+uid+`"}}`))
	require.NoError(t, err)
	return request
}

func TestTheWireRepliesAsTheFloorDoes(t *testing.T) {
	uids := []string{"a-long-one", "short"}
	var in, out bytes.Buffer
	for _, uid := range uids {
		require.NoError(t, post(t, uid).Write(&in))
	}
	require.ErrorIs(t, answerAll(pipe{&in, &out}), io.EOF)

	replies := bufio.NewReader(&out)
	for _, uid := range uids {
		want := httptest.NewRecorder()
		Handler().ServeHTTP(want, post(t, uid))
		response, err := http.ReadResponse(replies, nil)
		require.NoError(t, err)
		got, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, want.Body.String(), string(got))
	}
}
