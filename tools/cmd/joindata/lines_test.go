package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDropLines(t *testing.T) {
	zeros := func(n int) string { return strings.Repeat("\x00", n) }
	word := func(n byte) string { return string([]byte{n}) + zeros(3) }
	const stack, lines, more = "\x00\x05\x02\x81\x01\x00", "\x07\x07\x00", "\x02\x01\x00"
	head := "code" + tableMagic + word(1) + zeros(28) + word(72) + zeros(12) + word(76) + zeros(4) + word(89) + zeros(4)
	index := "addr" + word(8) + "addr" + "name" + "args" + "defr" + word(1)
	module := head + "a.go" + "\x00" + stack + lines + more + index + "file" + word(7) + word(1) + "unit" + "frst" + "rest" + word(10)

	dropped := []byte(module)
	require.NoError(t, dropLines(dropped))
	assert.Equal(t, head+zeros(5)+stack+zeros(3)+more+index+zeros(8)+word(1)+zeros(8)+"rest"+word(10), string(dropped))

	for _, other := range []string{
		"code", tableMagic, head, module[:len(module)-1], module[:len(module)-8],
		strings.Replace(module, "addrname", "elsename", 1), strings.Replace(module, more, "\x02\x01\x01", 1),
	} {
		assert.ErrorIs(t, dropLines([]byte(other)), errLayout)
	}
}
