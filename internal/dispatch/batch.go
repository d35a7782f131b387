package dispatch

import (
	"context"
	"time"

	"distributor/eventlog"
	"distributor/internal/plan"
	"distributor/workitem"
)

// A class is what the loop believes of one class's unbatched notifications.
type class struct {
	*plan.Class
	// arrivals is the oldest transaction that may have some, or 0.
	arrivals uint64
	unrouted [2]*line
	batching bool
	// restUntil puts off its next batch of arrivals.
	restUntil time.Time
	// usual is the route that its last lone notification took.
	usual *plan.Route
}

type batched struct {
	class   *class
	request workitem.BatchRequest
	workitem.Batched
	err   error
	began time.Time
	took  time.Duration
}

const (
	// mostBatches is how many classes are batched at once.
	mostBatches = 4
	// busyPause follows a batch that another node was ahead of.
	busyPause = 5 * time.Millisecond
)

// rest is how long a class that commits keep coming to should gather them after
// this batch. A batch has a fixed cost, which matters where the batch is small
// and the database so busy that it took long.
func (b *batched) rest() time.Duration {
	const (
		largeBatch = 1000
		each       = 400 * time.Microsecond
		spacing    = 16
		longest    = 100 * time.Millisecond
	)
	if b.Arrived >= largeBatch || b.Arrivals != 0 {
		return 0
	}
	return min(time.Duration(b.Arrived)*each, b.took*spacing, longest)
}

func (c *class) arrived(xid uint64) {
	if xid != 0 && (c.arrivals == 0 || xid < c.arrivals) {
		c.arrivals = xid
	}
}

// startBatches batches each class that has something due, beside the loop, so
// that a long batch or a locked table holds up no other class.
func (d *Dispatcher) startBatches(ctx context.Context) {
	running := 0
	for _, c := range d.classes {
		if c.batching {
			running++
		}
	}
	began := time.Now()
	now := d.Store.At(began)
	for i := 0; i < len(d.classes) && running < mostBatches; i++ {
		c := d.classes[(d.lastBatched+1)%len(d.classes)]
		d.lastBatched = (d.lastBatched + 1) % len(d.classes)
		gathered := c.arrivals != 0 && !began.Before(c.restUntil)
		if c.batching || (!gathered && !c.unrouted[0].isDue(now) && !c.unrouted[1].isDue(now)) {
			continue
		}
		b := batched{class: c, began: began, request: workitem.BatchRequest{
			Class: c.Class, Arrivals: c.arrivals, Floors: [2]workitem.Mark{c.unrouted[0].floor, c.unrouted[1].floor}, Nodes: d.nodes,
		}}
		c.batching, c.arrivals, c.unrouted[0].due, c.unrouted[1].due = true, 0, time.Time{}, time.Time{}
		running++
		d.batching.Go(func() { d.batch(ctx, b) })
	}
}

func (d *Dispatcher) batch(ctx context.Context, b batched) {
	b.Batched, b.err = d.Store.Batch(ctx, b.request)
	b.took = time.Since(b.began)
	var pause time.Duration
	switch {
	case ctx.Err() != nil:
	case b.err != nil:
		d.Trouble("batching "+b.class.String(), b.err)
		pause = failurePause
	case b.Busy:
		pause = busyPause
	default:
		d.logUnroutable(b)
	}
	time.Sleep(pause)
	d.post(func(in *inbox) { in.batched = append(in.batched, b) })
}

func (d *Dispatcher) finishBatch(b batched) {
	b.class.batching = false
	if b.err == nil && !b.Busy {
		b.class.arrived(b.Arrivals)
		d.waker.Batched(b.Arrived)
		if d.waker.Busy() {
			b.class.restUntil = b.began.Add(b.rest())
		}
		d.mark(b.Due)
		return
	}
	b.class.arrived(b.request.Arrivals)
	for _, floor := range b.request.Floors {
		d.mark([]workitem.Mark{{Line: floor.Line, At: floor.At.Add(floorSlack)}})
	}
}

// logUnroutable counts the failures under the settings of the class's first protocol.
func (d *Dispatcher) logUnroutable(b batched) {
	limit := eventlog.Limit{Failures: 1}
	if len(b.class.Protocols) > 0 {
		settings := b.class.Protocols[0].Settings
		limit = eventlog.Limit{Failures: settings.FailuresBeforeLoggingEvent, Interval: settings.FailureEventLogInterval}
	}
	for _, failure := range b.Unroutable {
		for id := range failure.IDs.All() {
			d.Failures.Failure(eventlog.Failure{
				Source:         eventlog.Source{Application: b.class.Application.Name, Class: b.class.Name},
				NotificationID: id, Cause: failure.Reason, At: d.Store.Now(),
			}, limit)
		}
	}
}
