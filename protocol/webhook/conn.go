package webhook

import (
	"errors"
	"net"
	"time"

	"distributor/protocol/internal/timeout"
)

// closingMargin allows for delays on both hosts, beyond the network's own.
const closingMargin = 500 * time.Millisecond

// A conn is a connection to one origin.
type conn struct {
	origin      string
	socket      *net.TCPConn
	stream      net.Conn      // the socket, or TLS over it
	connectTime time.Duration // about one round trip
	deadline    timeout.Deadline

	// What reading has met since the last request.
	received  int
	readError error

	idleSince time.Time
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.stream.Read(p)
	c.received += n
	if err != nil {
		c.readError = err
	}
	return n, err
}

func (c *conn) setDeadline(to time.Time) error { return c.deadline.Move(to, c.stream.SetDeadline) }

// close never blocks, and may be called from any goroutine.
func (c *conn) close() { _ = c.socket.Close() }

// wasClosing reports whether a request failed because it crossed the receiver's
// closing of an idle connection, which shows as a silent hang-up within a round
// trip. After a later one, the receiver may have acted on the request.
func (c *conn) wasClosing(err error, elapsed time.Duration) bool {
	return c.received == 0 && !isTimeout(err) && elapsed < 2*c.connectTime+closingMargin
}

func isTimeout(err error) bool {
	netError, ok := errors.AsType[net.Error](err)
	return ok && netError.Timeout()
}
