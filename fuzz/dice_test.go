package fuzz

import (
	"math/rand/v2"
	"strings"
)

// loaded is a source of randomness that reads two bytes of a fuzzer's input for
// each choice, so that a small change to the input changes few choices.
type loaded struct {
	input []byte
	rest  rand.PCG
}

func diceFrom(input []byte) *rand.Rand { return rand.New(&loaded{input: input}) }

func (l *loaded) Uint64() uint64 {
	if len(l.input) < 2 {
		return l.rest.Uint64()
	}
	choice := uint64(l.input[0])<<8 | uint64(l.input[1])
	l.input = l.input[2:]
	// IntN reads the high bits or the low ones, and draws again after a zero.
	return choice<<48 | 1<<32 | choice
}

func someBytes(dice *rand.Rand, count int) []byte {
	input := make([]byte, count)
	for i := range input {
		input[i] = byte(dice.UintN(256))
	}
	return input
}

func oneOf[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

// someOf joins a random selection of choices, in a random order.
func someOf(dice *rand.Rand, choices ...string) string {
	dice.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	return strings.Join(choices[:dice.IntN(len(choices)+1)], ",")
}
