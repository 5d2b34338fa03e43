package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

const (
	// Polling sees every way of saving, on every file system.
	pollInterval = 100 * time.Millisecond
	// maxUnsettled is how many polls a folder that keeps changing may put off a message.
	maxUnsettled = 10
	// clockGrain is the coarsest file time. A file this young can change and keep its time.
	clockGrain = 2 * time.Second

	// openWithoutWaiting returns at once even if a pipe has taken the file's place.
	openWithoutWaiting = os.O_RDONLY | syscall.O_NONBLOCK
)

type watcher struct {
	dir        string
	news       *feed
	sorter     sorter
	seen, sent listing
	unsettled  int
	lastRead   time.Time
}

// watch sends a folder to the feed now, and after each change until ctx ends.
func watch(ctx context.Context, dir string, news *feed) error {
	if info, err := os.Stat(dir); err != nil {
		return err
	} else if !info.IsDir() {
		return fmt.Errorf("%s is not a folder: give the folder that holds it", dir)
	}
	w := &watcher{dir: dir, news: news, unsettled: maxUnsettled}
	w.poll()
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pollInterval):
				w.poll()
			}
		}
	}()
	return nil
}

func (w *watcher) poll() {
	var now listing
	root, err := os.OpenRoot(w.dir) // Each time, since the folder itself may be replaced.
	if err != nil {
		now.problems = []string{problem(w.dir, err)}
	} else {
		defer func() { _ = root.Close() }() // Nothing was written.
		now = list(root)
	}
	// Halfway through a save, a file is empty or missing. So wait for two polls that agree.
	settled := now.equal(w.seen)
	if w.seen = now; !settled && w.unsettled < maxUnsettled {
		w.unsettled++
		return
	}
	w.unsettled = 0
	if !w.lastRead.IsZero() && now.equal(w.sent) && (!now.isYoung() || time.Since(w.lastRead) < clockGrain/2) {
		return
	}
	w.sent, w.lastRead = now, time.Now()
	problems := append([]string{}, now.problems...)
	var files []savedFile
	for _, file := range now.files {
		if content, err := read(root, file.name); err != nil {
			problems = append(problems, problem(file.name, err))
		} else {
			files = append(files, savedFile{file.name, content})
		}
	}
	w.news.setFiles(w.sorter.sort(files, problems))
}

var errTooLarge = fmt.Errorf("left out: larger than %d MiB", maxFileBytes>>20)

func read(root *os.Root, name string) ([]byte, error) {
	file, err := root.OpenFile(name, openWithoutWaiting, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, errTooLarge
	}
	return content, err
}

func problem(name string, err error) string {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err
	}
	return name + ": " + err.Error()
}
