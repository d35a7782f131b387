package deliver

import (
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"distributor/eventlog"
	"distributor/protocol"
	"distributor/workitem"
)

// A report turns what a protocol says of a message into outcomes. Its slice is
// reused from message to message.
type report struct {
	outcomes []workitem.Outcome
}

// A verdict sums up the recipients of one message.
type verdict struct {
	delivered, failed, rejected, faulty bool
	backOff                             *protocol.Outcome
	// again are the rows to send again in this attempt.
	again []workitem.Row
	// failure is the first outcome that the log should hear of.
	failure *workitem.Outcome
	// reason is the reply that says why the channel is at fault.
	reason string
}

// settle ends a message. unformattable says that it never reached the protocol.
func (r *report) settle(m *message, unformattable bool, outcomes ...protocol.Outcome) {
	a := m.attempt
	a.pool.mu.Lock()
	if m.landed {
		a.pool.mu.Unlock()
		return
	}
	failure := r.settleLocked(m, unformattable, outcomes)
	a.pool.mu.Unlock()
	m.recycle()
	if failure != nil {
		a.logFailure(failure)
	}
}

func (r *report) settleLocked(m *message, unformattable bool, outcomes []protocol.Outcome) (failure *workitem.Outcome) {
	a := m.attempt
	p, o, now := a.pool, a.origin, time.Now()
	v := r.judge(m, unformattable, outcomes, now)

	onWire := len(r.outcomes) > 0 && !unformattable
	if onWire {
		r.outcomes[0].Leads = true
		a.tally.observe(now.Sub(m.started), v.delivered, r.outcomes[0].Finished.Sub(r.outcomes[0].Due))
	} else {
		p.inProcess--
	}
	a.record(r.outcomes...)
	if len(v.again) > 0 && a.stopped == running {
		a.ready = append(a.ready, unit{rows: v.again, first: m.first, shared: m.shared})
		a.addBacklog(len(v.again))
		a.hold(len(v.again))
	}
	o.land(m, now)

	switch {
	case v.delivered:
		a.consecutive, a.backingOffSince, o.lastDelivery = 0, time.Time{}, p.Store.At(now)
		o.concurrency.Succeeded()
		if len(p.holds) > 0 && p.holds[a.place] != nil {
			p.holds[a.place].since = o.lastDelivery
		}
	case v.failed:
		a.consecutive++
		a.backingOffSince = time.Time{}
		o.concurrency.Failed()
	}
	if limit := a.item.Route.Settings.FailuresBeforeAbort; limit > 0 && a.consecutive >= limit && a.stopped < aborted {
		a.event("work_item_aborted").Int("failures", a.consecutive).Str("error", a.cause).Msg("work item aborted")
		a.stop(aborted)
	}
	if v.backOff != nil {
		a.backOff(*v.backOff, p.Store.At(now))
	}
	if v.faulty || len(p.faults) > 0 {
		p.judgeChannel(m, v.faulty, v.delivered || v.failed || v.rejected || v.backOff != nil, v.reason, now)
	}
	if len(v.again) > 0 {
		a.heldBack(now)
		o.kick()
	}
	return v.failure
}

// judge fills r.outcomes with an outcome for each notification that was tried.
func (r *report) judge(m *message, unformattable bool, outcomes []protocol.Outcome, now time.Time) (v verdict) {
	a := m.attempt
	logging := a.item.Route.Class.Application.Logging
	shared := workitem.Outcome{Started: a.pool.Store.At(m.started), Finished: a.pool.Store.At(now)}
	if m.shared != nil || a.item.Route.Class.Digest {
		shared.MessageOf = m.first.ID
	}
	var body string

	r.outcomes = r.outcomes[:0]
	for i := range m.rows {
		row, said := &m.rows[i], outcomes[min(i, len(outcomes)-1)]
		said.Reply = protocol.Storable(said.Reply)
		o := shared
		o.ID, o.Attempts, o.Reply = row.ID, a.past[row.ID].Attempts+1, said.Reply
		o.Address, o.Due = addressToKeep(row), workitem.Latest(row.DueAt, a.item.AgeFrom)

		interrupted := said.Result != protocol.Delivered && a.ctx.Err() != nil
		switch {
		case said.Result == protocol.NotSent:
			v.again = append(v.again, *row)
			continue
		case said.Result == protocol.Delivered:
			o.Result, o.Status, v.delivered = workitem.Sent, workitem.Delivered, true
			if logging.OmitStatusInfo {
				o.Reply = ""
			}
		case said.Result == protocol.Rejected && !unformattable:
			o.Result, o.Status, v.rejected = workitem.Rejected, workitem.Failed, true
			if said.Suppress {
				a.pool.recorder.Suppress(a.item, protocol.StorableUncut(row.Address), o.Reply)
			}
		case interrupted && a.stopped == timedOut:
			o.Result, o.Reply = workitem.Timeout, a.cause
		case interrupted:
			o.Result, o.Reply = workitem.Interrupted, "the node stopped waiting for the reply, which may have been a success"
		case unformattable:
			o.Result, o.Status = workitem.Unformattable, workitem.Failed
		case said.Result == protocol.BackOff:
			o.Result, v.backOff, v.again = workitem.BackOff, new(said), append(v.again, *row)
		case said.Result == protocol.ChannelFault:
			o.Result, v.faulty, v.reason, v.again = workitem.ChannelFault, true, o.Reply, append(v.again, *row)
			o.Attempts--
		default:
			o.Result, v.failed = workitem.Retry, true
			if a.stopped != timedOut {
				a.cause = o.Reply
			}
		}

		counted := o.Status == workitem.Failed || o.Result == workitem.Retry || o.Result == workitem.Timeout
		if (counted || o.Result == workitem.Sent && logging.NotificationText) && m.lane != nil {
			if body == "" {
				body = protocol.StorableUncut(string(m.Body[:min(len(m.Body), longestKeptBody)]))
			}
			o.Body = body
		}
		if counted && v.failure == nil {
			v.failure = new(o)
		}
		r.outcomes = append(r.outcomes, o)
	}
	return v
}

const longestKeptBody = 1 << 20

// addressToKeep is the address used, unless the row itself will always show it.
func addressToKeep(row *workitem.Row) string {
	if !row.LookedUp && row.Address == row.DeviceAddress {
		return ""
	}
	return protocol.StorableUncut(row.Address)
}

// record notes outcomes in the attempt and passes them on. The caller holds the mutex.
func (a *attempt) record(outcomes ...workitem.Outcome) {
	for i := range outcomes {
		o := &outcomes[i]
		a.tally.count(o)
		if o.Status != "" {
			a.left = append(a.left, o.ID)
		} else if o.Result != workitem.ChannelFault {
			if a.past == nil {
				a.past = map[int64]workitem.Past{}
			}
			a.past[o.ID] = workitem.Past{Attempts: o.Attempts, Error: o.Reply}
		}
	}
	if len(outcomes) > 0 {
		a.pool.recorder.Add(a.item, outcomes...)
	}
}

// setAside deals with notifications that a page showed cannot be sent.
func (a *attempt) setAside(aside []setAside) {
	if len(aside) == 0 {
		return
	}
	p := a.pool
	var failures []*workitem.Outcome
	p.mu.Lock()
	now := p.Store.Now()
	for _, s := range aside {
		switch {
		case s.park:
			p.recorder.Park(a.item, a.interrupts, s.id)
		case s.reroute:
			p.recorder.Reroute(a.item, s.id)
		default:
			o := workitem.Outcome{ID: s.id, Result: s.result, Status: s.status, Attempts: a.past[s.id].Attempts, Reply: s.reason, Address: s.address, Finished: now}
			if s.result != "" {
				o.Attempts, o.Started = o.Attempts+1, now
			}
			if a.record(o); s.status == workitem.Failed {
				failures = append(failures, &o)
			}
			continue
		}
		a.left, a.requeued = append(a.left, s.id), true
	}
	if a.stopped == running {
		a.addBacklog(-len(aside))
	}
	p.mu.Unlock()
	for _, failure := range failures {
		a.logFailure(failure)
	}
}

// dropExpired ends whatever has expired at the head of the ready messages.
func (a *attempt) dropExpired(now time.Time) {
	expired := func(row workitem.Row) bool { return expiry(a.item, row.DueAt, now) }
	for len(a.ready) > 0 && slices.ContainsFunc(a.ready[0].rows, expired) {
		u := &a.ready[0]
		var rest []workitem.Row
		for _, row := range u.rows {
			if u.shared != nil && !expired(row) {
				rest = append(rest, row)
				continue
			}
			a.record(workitem.Outcome{ID: row.ID, Status: workitem.Expired, Attempts: a.past[row.ID].Attempts, Reply: expiredReason(a.item.Route.Class), Finished: now})
			a.addBacklog(-1)
			a.hold(-1)
		}
		if u.rows = rest; len(rest) == 0 {
			a.ready = a.ready[1:]
			a.nudge()
		}
	}
}

// abandon gives up the messages of lanes that ignored an interrupt.
func (a *attempt) abandon() {
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	var r report
	for len(a.flying) > 0 {
		m := a.flying[0]
		m.lane.writeOff()
		// The lane may still be using the message, so its body is not read.
		m.lane = nil
		r.settleLocked(m, false, []protocol.Outcome{{}})
	}
	a.origin.kick()
}

func (a *attempt) logFailure(o *workitem.Outcome) {
	route := a.item.Route
	a.pool.Failures.Failure(eventlog.Failure{
		Source:  eventlog.Source{Application: route.Class.Application.Name, Class: route.Class.Name, Protocol: route.ProtocolName},
		Channel: route.Channel.Name, Destination: a.item.Destination, NotificationID: o.ID, Cause: o.Reply, At: o.Finished,
	}, eventlog.Limit{Failures: route.Settings.FailuresBeforeLoggingEvent, Interval: route.Settings.FailureEventLogInterval})
}

func (a *attempt) event(name string) *zerolog.Event {
	route := a.item.Route
	return a.pool.Log.Warn().Str("event", name).
		Str("application", route.Class.Application.Name).Str("class", route.Class.Name).Str("protocol", route.ProtocolName).
		Str("channel", route.Channel.Name).Str("destination", a.item.Destination).Int64("work_item", a.item.ID)
}

// untriedReason explains the failure of a notification that never had its turn.
func (a *attempt) untriedReason() string {
	if a.stopped == aborted {
		return protocol.Storable(fmt.Sprintf("not tried: the work item was aborted after %d consecutive failures (FailuresBeforeAbort): %s",
			a.item.Route.Settings.FailuresBeforeAbort, a.cause))
	}
	return protocol.Storable("not tried: " + a.cause)
}
