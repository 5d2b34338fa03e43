package protocol

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// Answerer answers a question. It is called concurrently.
type Answerer func(context.Context, Question) Answer

// Serve is the verifier's end of the pipes. It returns when stile closes its own.
func Serve(ctx context.Context, in io.Reader, out io.Writer, start func(Settings) Answerer) error {
	if err := greet(out); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &server{out: out}
	for buffered := bufio.NewReader(in); ; {
		f, err := readFrame(buffered)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case s.answer == nil:
			var settings Settings
			if err := json.Unmarshal(f.body, &settings); err != nil {
				return fmt.Errorf("the settings: %w", err)
			}
			s.answer = start(settings)
		case len(f.body) == 0:
			s.cancel(f.id)
		default:
			s.begin(ctx, f)
		}
	}
}

type server struct {
	answer Answerer
	// underWay has a context.CancelFunc for each id.
	underWay sync.Map

	writing sync.Mutex
	out     io.Writer
}

func (s *server) begin(ctx context.Context, question frame) {
	ctx, cancel := context.WithCancel(ctx)
	s.underWay.Store(question.id, cancel)
	go func() {
		defer s.cancel(question.id)
		answer := s.answerSafely(ctx, question.body)
		s.writing.Lock()
		defer s.writing.Unlock()
		_ = writeFrame(s.out, frame{question.id, encode(answer)}) // If stile has gone, the next read says so.
	}()
}

func (s *server) cancel(id uint64) {
	stored, _ := s.underWay.LoadAndDelete(id)
	if cancel, isUnderWay := stored.(context.CancelFunc); isUnderWay {
		cancel()
	}
}

// answerSafely makes a failure of a panic: an error would let the content that caused it past a policy that fails open.
func (s *server) answerSafely(ctx context.Context, body []byte) (answer Answer) {
	defer func() {
		if cause := recover(); cause != nil {
			answer = Answer{Failure: fmt.Sprintf("what the registry holds cannot be read: %v", cause)}
		}
	}()
	var question Question
	if err := json.Unmarshal(body, &question); err != nil {
		return Answer{Error: "the question cannot be read: " + err.Error()}
	}
	return s.answer(ctx, question)
}

func encode(answer Answer) []byte {
	body, err := json.Marshal(answer)
	switch {
	case err != nil:
		return encode(Answer{Failure: "what the registry holds is not JSON"})
	case len(body) > MaxMessageBytes:
		return encode(Answer{Failure: fmt.Sprintf("what the registry holds has more than %d bytes", MaxMessageBytes)})
	}
	return body
}
