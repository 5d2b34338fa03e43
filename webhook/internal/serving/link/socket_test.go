package link

import (
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheDeadlineThatWasSetLastHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, timeouts := range [][2]time.Duration{{time.Minute, time.Hour}, {time.Hour, time.Minute}} {
			for _, use := range []func(*socket, []byte) (int, error){(*socket).Read, (*socket).Write} {
				near, far := net.Pipe()
				s, start := &socket{Conn: near, active: time.Now()}, time.Now()
				go func() { _, _ = far.Write([]byte("a")) }()
				go func() { _, _ = far.Read(make([]byte, 1)) }()
				s.allow(timeouts[0])
				_, err := use(s, make([]byte, 1))
				require.NoError(t, err)

				s.allow(timeouts[1])
				_, err = use(s, make([]byte, 1))
				assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
				assert.Equal(t, timeouts[1], time.Since(start))
				require.NoError(t, far.Close())
			}
		}
	})
}
