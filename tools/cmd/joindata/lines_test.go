package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDropLines(t *testing.T) {
	zeros := func(n int) string { return strings.Repeat("\x00", n) }
	table := "code" + tableMagic + "\x01" + zeros(55) + "\x48" + zeros(7) + "addr\x08" + zeros(3)
	const record = "addr" + "name" + "args" + "defr" + "pcsp" + "file" + "line" + "data" + "unit" + "frst" + "rest"
	module := []byte(table + record)
	require.NoError(t, dropLines(module))
	assert.Equal(t, table+"addrnameargsdefrpcsp"+zeros(8)+"data"+zeros(8)+"rest", string(module))

	for _, other := range []string{"code", tableMagic, table[:len(table)-1], table + record[:40], table + "else" + record[4:]} {
		assert.ErrorIs(t, dropLines([]byte(other)), errLayout)
	}
}
