package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDropNames(t *testing.T) {
	const kept, dropped = "runtime.main\x00github.com/stile-policy/stile/engine.Load\x00", "slices.Sort\x00"
	head := []byte(tableMagic + strings.Repeat("\x00", tableEnd-len(tableMagic)))
	order.PutUint32(head[namesAt:], tableEnd)
	order.PutUint32(head[unitsAt:], uint32(tableEnd+len(dropped+kept)))

	module := []byte(string(head) + dropped + kept + "units")
	require.NoError(t, dropNames(module))
	assert.Equal(t, string(head)+strings.Repeat("\x00", len(dropped))+kept+"units", string(module))
	assert.ErrorIs(t, dropNames(head), errLayout)
}
