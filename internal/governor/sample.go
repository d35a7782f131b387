package governor

import (
	"context"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"distributor/schedule"
	"distributor/throttle"
)

// A node is sampled more often while it has traffic or is throttled.
const busyInterval = 100 * time.Millisecond

func (g *Governor) sample(ctx context.Context) {
	var host throttle.Host
	var pool poolWatch
	memory := newMemoryWatch()
	for {
		now, config := time.Now(), g.configuration.Load()
		delivery, overrides, sizes := g.deliveryFigures(), g.overrides.Load(), g.sizes.Load()
		figures := throttle.Figures{
			Delivery:           throttle.Totals{Incoming: delivery.Incoming, Outgoing: delivery.Outgoing},
			Publishing:         throttle.Totals{Incoming: g.offered.Load(), Outgoing: g.committed.Load()},
			BackOffs:           g.Status().BackOffs,
			InProcess:          delivery.InProcess,
			Bound:              delivery.Bound,
			PoolWait:           pool.wait(now, g.options.DB.Stat()),
			Threads:            runtime.NumGoroutine(),
			Applications:       sizes.applications,
			Channels:           sizes.backlogs(config.marks),
			DeliveryOverride:   overrides.delivery,
			PublishingOverride: overrides.publishing,
		}
		figures.ProcessMemory, figures.SystemMemory = memory.percent(now, config.settings)
		g.publishers.budget.Store(int64(memory.ceiling() / bodyShare))

		report := host.Step(now, config.settings, figures)
		before := g.report.Swap(report)
		if gateOf(before) != gateOf(report) {
			g.options.Changed()
		}
		g.publishers.wake()
		if g.logChanges(before, report) {
			nudge(g.storeNow)
		}

		interval := schedule.UntilIdleTick(time.Now())
		if busy(report) {
			interval = busyInterval
		}
		if !sleep(ctx, interval, g.sampleNow) {
			return
		}
	}
}

// busy reports whether the node's figures are moving.
func busy(r *throttle.Report) bool {
	for _, side := range []*throttle.Side{&r.Delivery, &r.Publishing} {
		if side.Incoming > 0 || side.Outgoing > 0 || side.Delay > 0 && side.State < throttle.DeliveryOverride {
			return true
		}
	}
	return r.BackOffsPerSecond > 0
}

// deliveryFigures looks again for a moment if the threads are at their bound,
// since at full speed they touch it before every commit.
func (g *Governor) deliveryFigures() DeliveryFigures {
	figures := g.options.Delivery()
	for looks := 0; looks < 20 && figures.Bound > 0 && figures.InProcess >= figures.Bound; looks++ {
		time.Sleep(time.Millisecond)
		figures = g.options.Delivery()
	}
	return figures
}

// poolWatch turns a pool's running totals into the recent wait for a connection.
type poolWatch struct {
	acquired int64
	waited   time.Duration
	// moved is when a connection was last handed out or seen free.
	moved  time.Time
	recent time.Duration
}

func (p *poolWatch) wait(now time.Time, stat *pgxpool.Stat) time.Duration {
	acquired, waited := stat.AcquireCount(), stat.EmptyAcquireWaitTime()
	switch {
	case acquired > p.acquired:
		p.recent, p.moved = (waited-p.waited)/time.Duration(acquired-p.acquired), now
	case stat.AcquiredConns() < stat.MaxConns() || p.moved.IsZero():
		p.recent, p.moved = 0, now
	}
	p.acquired, p.waited = acquired, waited
	// The pool counts a wait only when it ends, so a stuck pool would read as idle.
	return max(p.recent, now.Sub(p.moved))
}

// logChanges logs each state that differs between two reports, and reports
// whether there was one.
func (g *Governor) logChanges(before, after *throttle.Report) (changed bool) {
	was := map[scope]standing{}
	for _, s := range standings(before) {
		was[s.scope] = s
	}
	log := func(from, to standing) {
		// An override that is replaced by another keeps its state.
		if from.State == to.State && (to.State < throttle.DeliveryOverride || from.Reason == to.Reason) {
			return
		}
		changed = true
		event, message := g.options.Log.Warn(), to.side+" is throttled: "+to.Reason
		switch {
		case to.State == throttle.NotThrottled:
			event, message = g.options.Log.Info(), to.side+" is no longer throttled"
		case to.State >= throttle.DeliveryOverride:
			message = to.side + ": " + to.Reason
		}
		event = event.Str("event", "throttle_changed").Str("side", to.side)
		if to.application != "" {
			event = event.Str("application", to.application)
		}
		if to.channel != "" {
			event = event.Str("channel", to.channel)
		}
		event.Int("state", int(to.State)).Int("previous_state", int(from.State)).Stringer("state_name", to.State).
			Str("reason", to.Reason).Float64("delay_ms", milliseconds(to.Delay)).Msg(message)
	}
	for _, s := range standings(after) {
		log(was[s.scope], s)
		delete(was, s.scope)
	}
	for _, ended := range was {
		log(ended, standing{scope: ended.scope})
	}
	return changed
}
