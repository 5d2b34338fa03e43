package jsonpointer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
)

func TestTokens(t *testing.T) {
	for key, token := range map[string]string{"": "", "é": "é", "a/b": "a~1b", "m~n": "m~0n", "~1": "~01", "/~": "~1~0"} {
		assert.Equal(t, "/x/"+token, string(jsonpointer.AppendToken([]byte("/x"), key)))
		assert.Equal(t, key, jsonpointer.Unescape(token))
	}
	assert.Equal(t, "~2~/~", jsonpointer.Unescape("~2~/~"), "what is no escape stays")
}
