package smtp

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"time"

	"distributor/protocol"
	"distributor/protocol/internal/redact"
	"distributor/protocol/internal/timeout"
)

// writeChunk is how much must get through within one time-out.
const writeChunk = 256 << 10

// extensions is what the relay offered in answer to EHLO.
type extensions struct {
	pipelining, eightBit, utf8, startTLS, size bool
	maxSize                                    int // zero for no limit
	mechanisms                                 []string
}

// A conn is one connection to the relay.
type conn struct {
	*settings
	extensions
	socket  net.Conn // closing it interrupts any read or write
	stream  net.Conn // the socket, or TLS over it
	replies replyReader
	secrets []string // what a reply must not repeat

	readBy, writeBy timeout.Deadline

	used       bool // it has carried a transaction or lain idle
	needsReset bool // a transaction was left open
	idleTimer  *time.Timer
}

// write sends data and returns how much of it was written.
func (c *conn) write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		if err = c.writeBy.Move(time.Now().Add(c.timeout), c.socket.SetWriteDeadline); err == nil {
			var n int
			n, err = c.stream.Write(data[written:min(written+writeChunk, len(data))])
			written += n
		}
	}
	return written, err
}

// read returns the reply to a step.
func (c *conn) read(at step) (reply, *failure) {
	// What is buffered arrived under a deadline that is still set.
	if c.replies.Buffered() == 0 {
		limit := c.timeout
		if at == stepDot {
			limit = c.dotTimeout
		}
		// Letting other sessions write before this one reads is a few percent faster under load.
		runtime.Gosched()
		if err := c.readBy.Move(time.Now().Add(limit), c.socket.SetReadDeadline); err != nil {
			return reply{}, c.lost(at, err)
		}
	}
	r, err := c.replies.read()
	if err != nil {
		return reply{}, c.lost(at, err)
	}
	return r, nil
}

// command sends one line and reads its reply.
func (c *conn) command(at step, line string) (reply, *failure) {
	if _, err := c.write([]byte(line + "\r\n")); err != nil {
		return reply{}, c.lost(at, err)
	}
	return c.read(at)
}

// lost describes an error of the connection itself.
func (c *conn) lost(at step, err error) *failure {
	result, cause := protocol.Retry, err.Error()
	// Under TLS 1.3, the refusal of a client certificate follows the handshake.
	if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "remote error" && at != stepDot && !c.used {
		result = protocol.ChannelFault
	} else if errors.Is(err, io.EOF) {
		cause = "the relay closed the connection"
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		cause = "timed out"
	}
	return fail(result, fmt.Sprintf("no answer from %s to %s: %s", c.address, at, redact.Hide(cause, true, c.secrets)))
}

// refused describes a reply other than the one that the step needs.
func (c *conn) refused(at step, r reply) *failure {
	result, suppress := classify(at, r)
	f := fail(result, fmt.Sprintf("%s (in reply to %s)", c.quote(r), at))
	f.Suppress = suppress
	return f
}

// quote returns a reply as one line that is safe to keep.
func (c *conn) quote(r reply) string {
	return strings.ReplaceAll(redact.Hide(string(r.text), len(r.text) == maxReplyKept, c.secrets), "\n", " ")
}

// abort closes the connection at once. Any goroutine may call it. The relay
// discards a mail whose final dot it has not had.
func (c *conn) abort() { _ = c.socket.Close() }

// quit takes leave between commands. Nothing depends on the answer, so it does
// not wait for one.
func (c *conn) quit() {
	defer c.abort()
	if c.socket.SetWriteDeadline(time.Now().Add(time.Second)) != nil {
		return
	}
	if _, err := io.WriteString(c.stream, "QUIT\r\n"); err != nil {
		return
	}
	if secure, ok := c.stream.(*tls.Conn); ok {
		_ = secure.CloseWrite()
	}
}
