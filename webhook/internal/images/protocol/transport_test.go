package protocol

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// connect returns a client of a server that printed something first, and a way to end that server.
func connect(t *testing.T, answer Answerer) (_ *Client, hangUp func() error) {
	questions, asking := io.Pipe()
	answers, answering := io.Pipe()
	served := make(chan error)
	go func() {
		_, _ = io.WriteString(answering, "a library's greeting\nand half a line")
		served <- Serve(context.Background(), questions, answering, func(settings Settings) Answerer {
			assert.Equal(t, "https://tuf.example.com", settings.TUFMirror)
			return answer
		})
	}()
	client, err := Connect(answers, asking, Settings{TUFMirror: "https://tuf.example.com"})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, asking.Close())
		assert.NoError(t, <-served, "the end of its input ends the verifier")
		assert.NoError(t, answering.Close())
	})
	return client, answering.Close
}

func TestQuestionsAreAnsweredAtOnce(t *testing.T) {
	const count = 50
	var arrived, askers sync.WaitGroup
	arrived.Add(count)
	client, _ := connect(t, func(_ context.Context, question Question) Answer {
		arrived.Done()
		arrived.Wait()
		return Answer{Digest: question.Image}
	})
	for i := range count {
		askers.Go(func() {
			answer, err := client.Ask(t.Context(), Question{Image: strconv.Itoa(i)})
			assert.NoError(t, err)
			assert.JSONEq(t, `{"digest": "`+strconv.Itoa(i)+`"}`, string(answer))
		})
	}
	askers.Wait()
}

func TestAQuestionCanBeTakenBack(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	takenBack := make(chan struct{})
	client, _ := connect(t, func(ctx context.Context, _ Question) Answer {
		cancel()
		<-ctx.Done()
		<-takenBack
		return Answer{}
	})
	_, err := client.Ask(ctx, Question{})
	require.ErrorIs(t, err, context.Canceled)
	takenBack <- struct{}{}
}

func TestWhatCannotBeSentIsAFailure(t *testing.T) {
	client, _ := connect(t, func(_ context.Context, question Question) Answer {
		switch question.Image {
		case "huge":
			return Answer{Digest: strings.Repeat("a", MaxMessageBytes)}
		case "malformed":
			return Answer{Config: json.RawMessage("{")}
		}
		panic("out of range")
	})
	for image, want := range map[string]string{"huge": "more than", "malformed": "not JSON", "other": "out of range"} {
		text, err := client.Ask(t.Context(), Question{Image: image})
		require.NoError(t, err)
		var answer Answer
		require.NoError(t, json.Unmarshal(text, &answer))
		assert.Contains(t, answer.Failure, want)
	}
}

func TestTheEndOfTheVerifierEndsItsQuestions(t *testing.T) {
	asked := make(chan struct{})
	client, hangUp := connect(t, func(ctx context.Context, _ Question) Answer {
		close(asked)
		<-ctx.Done()
		return Answer{}
	})
	go func() {
		<-asked
		assert.NoError(t, hangUp())
	}()
	_, err := client.Ask(t.Context(), Question{})
	assert.ErrorIs(t, err, ErrEnded)
}

func TestALengthIsCheckedBeforeItIsRead(t *testing.T) {
	_, err := readFrame(bytes.NewReader(bytes.Repeat([]byte{0xff}, headerBytes)))
	assert.ErrorContains(t, err, "too long")
}

func TestAnotherVersionIsRefused(t *testing.T) {
	release = "1.2.3"
	defer func() { release = "" }()
	hear := func(text string) error { return awaitGreeting(bufio.NewReader(strings.NewReader(text + "\n"))) }
	assert.NoError(t, hear(greeting+format+" 1.2.3"))
	assert.NoError(t, hear(greeting+format), "a build without a release goes by the format")
	assert.ErrorContains(t, hear(greeting+format+" 1.2.4"), "another version")
	assert.ErrorContains(t, hear(greeting+"0 1.2.3"), "another version")
	assert.ErrorContains(t, hear("usage: other"), "did not say its version")
}
