package distributor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"distributor/internal/plan"
	"distributor/schedule"
	"distributor/workitem"
)

const (
	// reapGrace is the time that other nodes get to renew after an outage, which
	// will have made every lease run out.
	reapGrace = 2500 * time.Millisecond
	// reapEvery is how often to look for work items whose node has no row at all.
	reapEvery = 30 * time.Second
	// renewSpacing keeps a flood of signals from becoming a flood of renewals.
	renewSpacing = 10 * time.Millisecond
)

// A heartbeat renews the node's leases, passes on what it learns, and takes
// work back from dead nodes.
type heartbeat struct {
	*Engine
	// announced is the plan that the node's row describes.
	announced             *plan.Plan
	last                  workitem.Pulse
	failing               bool
	recoveredAt, reapedAt time.Time
	reaping               atomic.Bool
	reapers               sync.WaitGroup
}

func (e *Engine) renewNow() {
	select {
	case e.signalled <- struct{}{}:
	default:
	}
}

func (h *heartbeat) run(ctx context.Context) {
	defer h.reapers.Wait()
	for {
		rested, interval := time.Now().Add(renewSpacing), workitem.RenewEvery
		if !h.failing && !h.pool.Busy() {
			interval = schedule.UntilIdleTick(time.Now())
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		case <-h.signalled:
			time.Sleep(time.Until(rested))
		}
		if err := h.renew(ctx); err != nil && ctx.Err() == nil {
			h.failing = true
			h.trouble.report("renewing leases", err)
		}
	}
}

func (h *heartbeat) renew(ctx context.Context) error {
	current, presence := h.plan.Load(), workitem.Presence{Activity: h.pool.Activity()}
	if current != h.announced {
		presence.Serves = services(current)
	}
	pulse, err := h.store.Renew(ctx, presence)
	if err != nil {
		return err
	}
	if h.announced = current; pulse.Forgotten && presence.Serves == nil {
		h.announced = nil
		h.renewNow()
	}

	first := h.last.SendUntil.IsZero()
	// After a lapse, the node cannot tell its own absence from the database's.
	recovered := h.failing || (!first && time.Now().After(h.last.SendUntil))
	h.failing = false
	if recovered {
		h.recoveredAt = time.Now()
		h.log.Info().Str("event", "database_reached").Msg("the database answers again")
	}
	if pulse.Forgotten && !first {
		h.log.Warn().Str("event", "leases_lost").Msg("this node was taken for dead; other nodes have its work items")
	}
	h.pool.Renewed(pulse)
	h.dispatcher.Renewed(pulse.Nodes, pulse.Rescans != h.last.Rescans, recovered)
	h.last = pulse

	due := pulse.Overdue || time.Since(h.reapedAt) > reapEvery
	if due && time.Since(h.recoveredAt) > reapGrace && h.reaping.CompareAndSwap(false, true) {
		h.reapedAt = time.Now()
		h.reapers.Go(func() { h.reap(ctx) })
	}
	return nil
}

func services(compiled *plan.Plan) map[int32]workitem.Service {
	serves := map[int32]workitem.Service{}
	for _, class := range compiled.Classes {
		service := workitem.Service{Definition: class.Hash, Channels: []string{}}
		for _, route := range class.Routes {
			service.Channels = append(service.Channels, route.Channel.Name)
		}
		serves[class.ID] = service
	}
	return serves
}

func (h *heartbeat) reap(ctx context.Context) {
	defer h.reaping.Store(false)
	dead, err := h.store.Reap(ctx)
	if err != nil && ctx.Err() == nil {
		h.trouble.report("taking back the work of dead nodes", err)
	}
	for _, name := range dead {
		h.log.Warn().Str("event", "node_died").Str("node", name).Msg("took back the work of a dead node")
		h.renewNow()
	}
}
