package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAMissedChangePutsAWatchBehind(t *testing.T) {
	own := Positions{"policies": {Reached: 10, LastChange: 5}}
	assert.Equal(t, "policies", own.Misses(Positions{"policies": {Reached: 11, LastChange: 11}}))
	assert.Empty(t, own.Misses(Positions{"policies": {Reached: 99, LastChange: 10}}), "the other has only had a later bookmark")
	assert.Empty(t, own.Misses(Positions{"unwatched": {Reached: 99, LastChange: 99}}))
}
