package floor

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
)

// WireMain is a program that answers as the floor does, without net/http. It knows
// only as much HTTP as the load generator speaks, and has no deadlines.
func WireMain() {
	run("wire", func(listener net.Listener, config *tls.Config) error {
		return serveWire(tls.NewListener(listener, config))
	})
}

func serveWire(listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			_ = answerAll(conn) // The client sees the connection close.
			_ = conn.Close()
		}()
	}
}

// answerAll allocates nothing once its buffers have grown.
func answerAll(conn io.ReadWriter) error {
	in := bufio.NewReaderSize(conn, 16<<10)
	var body, reply []byte
	for {
		length, err := readHead(in)
		if err != nil {
			return err
		}
		body = slices.Grow(body[:0], length)[:length]
		if _, err := io.ReadFull(in, body); err != nil {
			return err
		}
		// A request without a review, such as one for /readyz, gets an empty uid.
		uid, _ := findUID(body)
		reply = append(reply[:0], "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: "...)
		reply = strconv.AppendInt(reply, int64(len(beforeUID)+len(uid)+len(afterUID)), 10)
		reply = append(reply, "\r\n\r\n"+beforeUID...)
		reply = append(reply, uid...)
		reply = append(reply, afterUID...)
		if _, err := conn.Write(reply); err != nil {
			return err
		}
	}
}

// readHead reads up to a request's body, and returns the length of that.
func readHead(in *bufio.Reader) (length int, err error) {
	for {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return 0, err
		}
		line = bytes.TrimRight(line, "\r\n")
		if len(line) == 0 {
			return length, nil
		}
		if digits, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length, err = strconv.Atoi(string(digits))
			if err != nil || length < 0 || length > maxBody {
				return 0, errors.New("the Content-Length is out of range")
			}
		}
	}
}
