package webhook

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	maxHeader  = 16 << 10
	maxBody    = 64 << 10 // read, so that the connection can be used again
	maxExcerpt = 8 << 10  // kept, to explain a failure
	maxInterim = 16       // 1xx answers before the real one

	// maxBodyWait bounds the wait for a body, once the status has settled the outcome.
	maxBodyWait = time.Second

	chunked = -1 // as fasthttp gives the content length
)

var errNotHTTP = errors.New("the answer is not HTTP/1.1")

// An answer is the receiver's response, as far as it matters.
type answer struct {
	status   int
	header   fasthttp.ResponseHeader
	excerpt  bytes.Buffer // the start of the body, unless it is a success
	whole    bool         // the body was read to its end
	reusable bool         // the connection is ready for another request
}

func (a *answer) succeeded() bool { return a.status/100 == 2 }

// read reads one answer from r, which buffers c. Once there is a final status,
// nothing that follows is an error, but for a header that the connection cut off.
func (a *answer) read(c *conn, r *bufio.Reader, deadline time.Time) error {
	a.excerpt.Reset()
	a.whole, a.reusable = false, false
	parsed, err := a.readHeader(c, r)
	if !parsed {
		return err
	}
	length, closing := a.header.ContentLength(), a.header.ConnectionClose()
	if a.status == http.StatusNoContent || a.status == http.StatusNotModified {
		length = 0
	}
	if a.succeeded() && (closing || length > maxBody) {
		return nil
	}
	if length < 0 || length > r.Buffered() {
		if soon := time.Now().Add(maxBodyWait); soon.Before(deadline) {
			_ = c.setDeadline(soon) // If it is closed, reading fails too.
		}
	}
	a.whole = a.readBody(r, length)
	a.reusable = a.whole && !closing && r.Buffered() == 0
	return nil
}

// readHeader skips interim answers. It returns false with no error if there is
// a status, but the header is too long or malformed.
func (a *answer) readHeader(c *conn, r *bufio.Reader) (parsed bool, err error) {
	for range maxInterim {
		if a.status, err = peekStatus(r); err != nil {
			return false, err
		}
		err = a.header.Read(r)
		switch {
		case err != nil && c.readError != nil:
			return false, c.readError
		case a.status >= http.StatusOK:
			return err == nil, nil
		case err != nil || a.status == http.StatusSwitchingProtocols:
			return false, errNotHTTP
		}
	}
	return false, fmt.Errorf("there is no final answer after %d interim ones", maxInterim)
}

func peekStatus(r *bufio.Reader) (int, error) {
	line, err := r.Peek(len("HTTP/1.1 200 "))
	if err != nil {
		return 0, err
	}
	status, err := strconv.Atoi(string(line[9:12]))
	if err != nil || status < 100 || string(line[:7]) != "HTTP/1." || line[8] != ' ' || line[12] > ' ' {
		return 0, errNotHTTP
	}
	return status, nil
}

// readBody reports whether it reached the end of the body.
func (a *answer) readBody(r *bufio.Reader, length int) bool {
	if a.succeeded() && length >= 0 {
		_, err := r.Discard(length)
		return err == nil
	}
	var body io.Reader = r
	if length == chunked {
		body = httputil.NewChunkedReader(r)
	} else if length >= 0 {
		body = io.LimitReader(r, int64(length))
	}
	limit := int64(maxBody)
	var into io.Writer = &a.excerpt
	if a.succeeded() {
		into = io.Discard
	} else {
		limit = maxExcerpt
	}
	n, err := io.CopyN(into, body, limit)
	if !errors.Is(err, io.EOF) {
		return false
	}
	if length == chunked {
		end, err := r.ReadSlice('\n') // With trailers, the connection is given up.
		return err == nil && string(end) == "\r\n"
	}
	return length < 0 || n == int64(length)
}
