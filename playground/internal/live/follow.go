package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// follow sends a log's decisions to the feed, from now until ctx ends.
func follow(ctx context.Context, config Config, news *feed) error {
	lines := &lineSplitter{found: news.addDecision, log: config.Log}
	stream := func(from io.Reader, err error) {
		if err == nil {
			_, err = io.Copy(lines, from)
		}
		lines.endLine()
		if err != nil {
			config.Log.Warn("the decision log cannot be read", "error", err)
			return
		}
		config.Log.Info("the decision log has ended; the page stays up")
	}
	if config.Follow == "-" {
		go stream(config.Stdin, nil)
		return nil
	}
	switch info, err := os.Stat(config.Follow); {
	case errors.Is(err, fs.ErrNotExist):
		config.Log.Info("waiting for the decision log to appear", "file", config.Follow)
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder, not a decision log", config.Follow)
	case !info.Mode().IsRegular(): // A pipe, as from <(kubectl logs -f ...).
		go func() { stream(os.Open(config.Follow)) }() // Opening waits for a writer.
		return nil
	}
	go (&tail{path: config.Follow, lines: lines}).run(ctx)
	return nil
}
