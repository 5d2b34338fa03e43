package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestSuggest(t *testing.T) {
	assert.Equal(t, `did you mean "kind"?`, engine.Suggest("knid", []string{"kind", "name"}))
	longest := strings.Repeat("x", 253)
	assert.NotEmpty(t, engine.Suggest(longest, []string{longest + "y"}))
	assert.Empty(t, engine.Suggest(longest+"x", []string{longest + "y"}))
}

func TestDecodeText(t *testing.T) {
	text, err := engine.DecodeText([]byte("\xff\xfe\xe9\x00\r\x00\n\x00"))
	require.NoError(t, err)
	assert.Equal(t, "é\n", text)
	_, err = engine.DecodeText([]byte("a\r\ncaf\xe9"))
	assert.EqualError(t, err, "line 2: the byte 0xE9 is not valid UTF-8 (the file may be in Latin-1 or Windows-1252: save it as UTF-8)")
}
