package dispatch

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"time"

	"distributor/internal/deliver"
	"distributor/workitem"
)

// claim asks for as much due work as the pool wants.
func (d *Dispatcher) claim(ctx context.Context) {
	began := time.Now()
	if began.After(d.straysAt) {
		d.straysAt = began.Add(2 * time.Second)
		if err := d.Store.FreeStrays(ctx); err != nil {
			d.fail(ctx, "freeing work items", err)
		}
	}
	var candidates []deliver.Candidate
	now := d.Store.At(began)
	for _, l := range d.lines {
		if l.retry = began.Before(l.restUntil); l.route != nil && l.isDue(now) && !l.retry {
			candidates = append(candidates, deliver.Candidate{Floor: l.floor, Route: l.route})
		}
	}
	if len(candidates) == 0 {
		return
	}
	demands, epoch := d.Pool.Demands(d.plan, candidates)
	if len(demands) == 0 {
		return
	}
	d.workedAt = began
	// Stopping in mid-claim would leave it unknown what was claimed.
	items, due, err := d.Store.Claim(context.WithoutCancel(ctx), demands)
	if err != nil {
		d.fail(ctx, "claiming work items", err)
		return
	}
	d.Pool.Start(items, epoch)

	for _, demand := range demands {
		l := d.lines[demand.Floor.Line]
		l.retry = now.Sub(l.due) < 100*time.Millisecond
		l.due, l.restUntil = time.Time{}, time.Time{}
		if !slices.ContainsFunc(items, func(item *workitem.Item) bool { return item.Line == demand.Floor.Line }) {
			l.restUntil = time.Now().Add(min(time.Millisecond+3*time.Since(began), 20*time.Millisecond))
		}
	}
	d.mark(due)
	if len(items) > 0 {
		d.Hungry()
	}
}

// claimSingle takes a lone notification straight to the pool, if nothing is
// ahead of it and the pool has room. It reports whether it did.
func (d *Dispatcher) claimSingle(ctx context.Context, single workitem.Single) bool {
	// Until the node has heard the news, only a full claim knows of new back-offs.
	if until := d.newsUntil.Load(); until != nil && time.Now().Before(*until) || !d.turning.TryLock() {
		return false
	}
	defer d.turning.Unlock()
	i := slices.Index(d.classIDs, single.Class)
	if i < 0 {
		return false
	}
	c := d.classes[i]
	if c.Digest || len(c.Routes) == 0 || c.batching || c.arrivals != 0 {
		return false
	}
	c.usual = cmp.Or(c.usual, c.Routes[0])
	l := d.lines[workitem.Line{Class: c.ID, Channel: c.usual.Channel.Name}]
	if l.isDue(d.Store.Now()) {
		return false
	}
	demands, epoch := d.Pool.Demands(d.plan, []deliver.Candidate{{Floor: l.floor, Route: c.usual}})
	// Which origin it goes to is not known yet, so none may be full.
	if len(demands) == 0 || slices.Min(slices.Collect(maps.Values(demands[0].Allowances))) <= 0 {
		return false
	}
	d.workedAt = time.Now()
	// An error comes up again on the usual way, where it is dealt with.
	item, _ := d.Store.ClaimSingle(context.WithoutCancel(ctx), single, c.usual)
	if item == nil {
		return false
	}
	for _, row := range item.Rows {
		c.usual = cmp.Or(c.Route(row.DeliveryChannelName), c.usual)
	}
	d.Pool.Start([]*workitem.Item{item}, epoch)
	d.waker.Found()
	// Sending it here and now is quicker than waking another thread to.
	runtime.Gosched()
	return true
}
