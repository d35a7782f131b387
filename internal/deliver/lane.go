package deliver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"distributor/format"
	"distributor/internal/plan"
	"distributor/protocol"
)

// A message is a unit in flight.
type message struct {
	protocol.Message
	unit
	attempt *attempt
	lane    *lane
	started time.Time
	// index is its place in attempt.flying, until it has landed.
	index  int
	landed bool

	// These are reused from message to message.
	buffer        []byte
	notifications []format.Notification
}

// largestKept is the size of the largest buffer that is reused.
const largestKept = 256 << 10

var messages = sync.Pool{New: func() any { return new(message) }}

func newMessage(a *attempt, u unit, now time.Time) *message {
	m := messages.Get().(*message)
	m.attempt, m.unit, m.started, m.landed = a, u, now, false
	return m
}

func (m *message) recycle() {
	if cap(m.buffer) > largestKept || cap(m.notifications) > 256 {
		return
	}
	clear(m.Recipients)
	clear(m.notifications)
	*m = message{Message: protocol.Message{Recipients: m.Recipients[:0]}, buffer: m.buffer[:0], notifications: m.notifications[:0]}
	messages.Put(m)
}

// A lane is one call of a protocol's Send, and the queue that feeds it.
type lane struct {
	origin  *origin
	channel *plan.Channel
	// first is the message that it was started for, until Next has given it out.
	first *message
	// taken are the messages that the protocol has yet to report, oldest first.
	taken []*message
	report

	// The pool's mutex guards these. A lane is written off when it ignores an interrupt.
	retiring, writtenOff bool
}

func (l *lane) run() {
	defer func() {
		outcome := protocol.Outcome{Reply: "the protocol returned without reporting this message"}
		if problem := recover(); problem != nil {
			if last := len(l.taken) - 1; last >= 0 {
				l.Report(&l.taken[last].Message, protocol.Outcome{Result: protocol.Rejected, Reply: fmt.Sprint("the protocol panicked: ", problem)})
			}
			outcome.Reply = fmt.Sprint("the protocol panicked while this message was under way: ", problem)
		}
		if l.first != nil {
			l.taken = append(l.taken, l.first)
		}
		for len(l.taken) > 0 {
			l.Report(&l.taken[0].Message, outcome)
		}

		o := l.origin
		o.pool.mu.Lock()
		defer o.pool.mu.Unlock()
		l.writeOff()
		o.kick()
	}()
	l.channel.Protocol.Send(l)
}

// writeOff stops counting the lane against the concurrency.
func (l *lane) writeOff() {
	if !l.writtenOff {
		l.writtenOff = true
		l.origin.lanes--
		if l.retiring {
			l.origin.retiring--
		}
	}
}

// Next implements [protocol.Queue].
func (l *lane) Next() *protocol.Message {
	for {
		m := l.first
		if l.first = nil; m == nil {
			m = l.pick()
		}
		if m == nil {
			return nil
		}
		if err := m.format(); err != nil {
			l.settle(m, true, protocol.Outcome{Result: protocol.Rejected, Reply: unformattableReason(err)})
			continue
		}
		m.address()
		l.taken = append(l.taken, m)
		return &m.Message
	}
}

func unformattableReason(err error) string { return "the message cannot be formatted: " + err.Error() }

func (l *lane) pick() *message {
	o := l.origin
	o.pool.mu.Lock()
	defer o.pool.mu.Unlock()
	if !l.retiring && !l.writtenOff && o.lanes-o.retiring > o.concurrency.Limit() {
		l.retiring = true
		o.retiring++
	}
	if l.retiring || l.writtenOff {
		return nil
	}
	m := o.pick(l.channel, time.Now())
	if m != nil {
		m.lane = l
		o.kick()
	}
	return m
}

// Report implements [protocol.Queue].
func (l *lane) Report(reported *protocol.Message, outcomes ...protocol.Outcome) {
	i := slices.IndexFunc(l.taken, func(m *message) bool { return &m.Message == reported })
	if i < 0 {
		return
	}
	m := l.taken[i]
	if i == 0 && len(l.taken) > 4 {
		l.taken = l.taken[1:]
	} else {
		l.taken = slices.Delete(l.taken, i, i+1)
	}
	if len(outcomes) != 1 && len(outcomes) != len(m.Recipients) {
		outcomes = []protocol.Outcome{{Reply: fmt.Sprintf("the protocol gave %d outcomes for %d recipients", len(outcomes), len(m.Recipients))}}
	}
	l.settle(m, false, outcomes...)
}

// format makes the body and the fields.
func (m *message) format() error {
	var content format.Content
	var err error
	if shared := m.shared; shared != nil {
		shared.once.Do(func() {
			row := &m.rows[0]
			shared.content, shared.err = m.render(nil, append(m.notifications, format.Notification{
				DeliveryChannelName: row.DeliveryChannelName, DeviceTypeName: row.DeviceTypeName, SubscriberLocale: row.SubscriberLocale, Values: row.Values,
			}))
		})
		content, err = shared.content, shared.err
	} else {
		for i := range m.rows {
			m.notifications = append(m.notifications, m.rows[i].Notification)
		}
		content, err = m.render(m.buffer, m.notifications)
		if cap(content.Body) > cap(m.buffer) && len(content.Body) <= largestKept/2 {
			// The body may be the formatter's own, so the next message gets a new buffer.
			m.buffer = make([]byte, 0, 2*len(content.Body))
		}
	}

	m.Body, m.MediaType, m.CompactJSON, m.Fields = content.Body, content.MediaType, content.CompactJSON, m.rows[0].Fields
	if len(content.Fields) > 0 {
		m.Fields = slices.Clip(content.Fields)
		for _, field := range m.rows[0].Fields {
			if !slices.ContainsFunc(content.Fields, func(f protocol.Field) bool { return strings.EqualFold(f.Name, field.Name) }) {
				m.Fields = append(m.Fields, field)
			}
		}
	}
	return err
}

func (m *message) render(dst []byte, notifications []format.Notification) (content format.Content, err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("the formatter panicked: %v", problem)
		}
	}()
	content, err = m.attempt.item.Route.Class.Format.Format(m.attempt.ctx, dst, notifications)
	return content, cmp.Or(err, m.attempt.ctx.Err())
}

// address fills in the rest of what the protocol sees.
func (m *message) address() {
	item := m.attempt.item
	m.Context, m.ID = m.attempt.ctx, messageID(item, m.first)
	m.Application, m.Class, m.Multicast = item.Route.Class.Application.Name, item.Route.Class.Name, m.shared != nil
	for i := range m.recipients() {
		row := &m.rows[i]
		m.Recipients = append(m.Recipients, protocol.Recipient{
			Address: row.Address, NotificationID: row.ID, SubscriberID: row.SubscriberID,
			DeviceTypeName: row.DeviceTypeName, Locale: row.SubscriberLocale, Secrets: row.Secrets,
		})
	}
}
