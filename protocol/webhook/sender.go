package webhook

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"distributor/protocol"
)

// maxKeptRequest is the largest request buffer that a sender keeps between calls.
const maxKeptRequest = 64 << 10

// A sender is the state of one call of Send: a connection and its buffers.
type sender struct {
	channel *channel
	conn    *conn
	reader  *bufio.Reader

	// While a context is watched, its end closes the connection.
	watched <-chan struct{}
	unwatch func() bool

	signer *signer

	// The last address and secrets that came from a row, and what they parsed to.
	address       string
	target        *target
	deviceSecrets []string
	deviceSigner  *signer

	headers protocol.Fields
	request []byte
	answer  answer
	outcome [1]protocol.Outcome
}

func newSender(c *channel) *sender {
	return &sender{channel: c, signer: newSigner(c.keys), reader: bufio.NewReaderSize(nil, maxHeader)}
}

func (s *sender) send(m *protocol.Message) protocol.Outcome {
	to := &m.Recipients[0]
	t, err := s.targetOf(to)
	if err != nil {
		return protocol.Outcome{Result: protocol.Rejected, Reply: err.Error()}
	}
	signer, err := s.signerOf(to)
	if err != nil {
		return protocol.Outcome{Reply: err.Error()} // Secrets are read anew for the next attempt.
	}
	now := time.Now()
	if err := s.buildRequest(m, t, signer, now); err != nil {
		return protocol.Outcome{Result: protocol.Rejected, Reply: err.Error()}
	}
	if err := s.exchange(m.Context, t, now); err != nil {
		return s.failure(m.Context, t, err)
	}
	return s.judge(m, t)
}

func (s *sender) targetOf(to *protocol.Recipient) (*target, error) {
	if s.channel.target != nil {
		return s.channel.target, nil
	}
	if to.Address == "" {
		return nil, errors.New("there is no URL: give the notification a DeviceAddress, or the channel a Url")
	}
	if to.Address != s.address {
		t, err := parseTarget(to.Address)
		if err != nil {
			return nil, fmt.Errorf("the address %w", err)
		}
		s.address, s.target = to.Address, t
	}
	return s.target, nil
}

func (s *sender) signerOf(to *protocol.Recipient) (*signer, error) {
	if len(to.Secrets) == 0 {
		return s.signer, nil
	}
	if !slices.Equal(to.Secrets, s.deviceSecrets) {
		keys, err := decodeSecrets(to.Secrets)
		if err != nil {
			return nil, fmt.Errorf("each of the device's secrets %w", err)
		}
		s.deviceSecrets, s.deviceSigner = slices.Clone(to.Secrets), newSigner(keys)
	}
	return s.deviceSigner, nil
}

// exchange sends s.request and fills s.answer. It sends it a second time only
// if a connection that was open already turns out to have been closing.
func (s *sender) exchange(ctx context.Context, t *target, now time.Time) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	deadline := now.Add(s.channel.timeout)
	if s.conn != nil && (s.conn.origin != t.origin || s.watched != ctx.Done()) {
		s.park()
	}
	if s.conn == nil {
		s.hold(ctx, s.channel.idle.take(t.origin))
	}
	if c := s.conn; c != nil {
		err := s.roundTrip(deadline)
		if err == nil || ctx.Err() != nil || !c.wasClosing(err, time.Since(now)) {
			return err
		}
	}
	c, err := s.channel.dial(ctx, t, deadline)
	if err != nil {
		return err
	}
	s.hold(ctx, c)
	return s.roundTrip(deadline)
}

func (s *sender) roundTrip(deadline time.Time) error {
	c := s.conn
	c.received, c.readError = 0, nil
	err := c.setDeadline(deadline)
	if err == nil {
		_, err = c.stream.Write(s.request)
	}
	written := err == nil
	// Letting other senders write before this one reads is a few percent faster under load.
	runtime.Gosched()
	// A receiver may answer, say 413, and hang up before it has read everything.
	if readError := s.answer.read(c, s.reader, deadline); written || readError == nil {
		err = readError
	}
	if err != nil || !written || !s.answer.reusable {
		c.close()
		s.letGo()
	}
	return err
}

// hold makes c, which may be nil, the sender's connection.
func (s *sender) hold(ctx context.Context, c *conn) {
	if c != nil {
		s.conn, s.watched, s.unwatch = c, ctx.Done(), context.AfterFunc(ctx, c.close)
		s.reader.Reset(c)
	}
}

// letGo gives up the connection, and reports whether its context left it open.
func (s *sender) letGo() bool {
	s.conn = nil
	s.reader.Reset(nil)
	return s.unwatch()
}

// park returns the connection to the pool.
func (s *sender) park() {
	if c := s.conn; c != nil && s.letGo() {
		s.channel.idle.put(c)
	}
}

func (s *sender) release() {
	s.park()
	if cap(s.request) > maxKeptRequest {
		s.request = nil
	}
	s.channel.senders.Put(s)
}
