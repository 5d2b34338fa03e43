package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJoin(t *testing.T) {
	const (
		other = "\x01\x01x"
		far   = "\x00\x41\x80\x80\x01\x0b\x01c"
		input = header + other + "\x0b\x15\x03" + "\x00\x41\x04\x0b\x01b" + far + "\x00\x41\x01\x0b\x01a"
	)
	joined, err := join([]byte(input))
	require.NoError(t, err)
	assert.Equal(t, header+other+"\x0b\x12\x02"+"\x00\x41\x01\x0b\x04a\x00\x00b"+far, string(joined))

	_, err = join([]byte(input[:len(input)-1]))
	assert.ErrorIs(t, err, errLayout)
}
