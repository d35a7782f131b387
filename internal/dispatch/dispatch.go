// Package dispatch is a node's main loop: it looks for work, has arrivals
// batched, and claims work items for the delivery threads.
//
// It remembers where in the queue work is to be found. That is only a hint,
// which keeps dead rows from being read again and again: everything is looked
// through at the start, on a signal, after an outage, and now and then.
package dispatch

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"distributor/eventlog"
	"distributor/internal/deliver"
	"distributor/internal/plan"
	"distributor/workitem"
)

// Options are what a [Dispatcher] works with.
type Options struct {
	// Store is the node's queue, and Node its name.
	Store *workitem.Store
	Node  string
	// Pool runs what is claimed.
	Pool *deliver.Pool
	// Failures hears of notifications that cannot be routed.
	Failures *eventlog.Log
	// Trouble is told of each failed database operation.
	Trouble func(doing string, err error)
	// Signalled is called when another session has news for all nodes.
	Signalled func()
}

// A Dispatcher keeps a pool supplied. Its methods may be called concurrently,
// and only Run blocks.
type Dispatcher struct {
	Options
	waker *workitem.Waker
	wake  chan struct{}

	// mu guards the inbox, through which other goroutines reach the loop.
	mu    sync.Mutex
	inbox inbox

	// newsUntil is when the node will have heard what was last signalled.
	newsUntil atomic.Pointer[time.Time]

	// turning guards the rest. The loop holds it, except while it sleeps.
	turning  sync.Mutex
	plan     *plan.Plan
	classes  []*class
	classIDs []int32
	lines    map[workitem.Line]*line
	nodes    int
	batching sync.WaitGroup
	// lastBatched lets the classes take turns.
	lastBatched int
	// turnBegan is when the last turn began, and turnedAt that on the database's clock.
	turnBegan, turnedAt time.Time
	// quantum is the longest between two surveys.
	quantum time.Duration
	// workedAt is when the node may last have changed the lines.
	workedAt time.Time
	// cursor is where arrivals are looked for from. earlier has two older ones.
	cursor                                workitem.Cursor
	earlier                               [2]workitem.Cursor
	surveyAt, rewindAt, rescanAt, resetAt time.Time
	straysAt, failedUntil, idleCheck      time.Time
}

type inbox struct {
	plan *plan.Plan
	// look asks for a look at the arrivals, survey at the lines too, rescan for
	// the whole of every line, and reset for all arrivals as well.
	look, survey, rescan, reset bool
	nodes                       int
	due                         []workitem.Mark
	batched                     []batched
}

// failurePause follows a failed database operation.
const failurePause = 250 * time.Millisecond

// New returns a dispatcher, which needs [Dispatcher.Configure] before it runs.
func New(options Options) *Dispatcher {
	d := &Dispatcher{Options: options, wake: make(chan struct{}, 1), nodes: 1}
	d.waker = options.Store.NewWaker(workitem.Alarms{
		Look:   func() { d.post(func(in *inbox) { in.look = true }) },
		Single: d.claimSingle,
		Signal: func() {
			d.newsUntil.Store(new(time.Now().Add(workitem.RenewEvery)))
			d.post(func(in *inbox) { in.survey = true })
			options.Signalled()
		},
	})
	return d
}

func (d *Dispatcher) post(change func(*inbox)) {
	d.mu.Lock()
	change(&d.inbox)
	d.mu.Unlock()
	d.Hungry()
}

// Hungry says that the pool may have room.
func (d *Dispatcher) Hungry() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// Due says that this node has put work in a line.
func (d *Dispatcher) Due(mark workitem.Mark) {
	d.post(func(in *inbox) { in.due = append(in.due, mark) })
}

// Renewed passes on what a renewal brought: the number of nodes, whether the
// queue was changed from outside, and whether the database had been away.
func (d *Dispatcher) Renewed(nodes int, rescan, recovered bool) {
	d.post(func(in *inbox) { in.nodes, in.rescan, in.reset = nodes, in.rescan || rescan, in.reset || recovered })
}

// Configure switches the loop and the pool to a plan. The returned function
// waits until the plan before it is out of use.
func (d *Dispatcher) Configure(next *plan.Plan) (wait func()) {
	d.post(func(in *inbox) {
		in.plan = next
		wait = d.Pool.Configure(next, next.Instance.Throttling.InProcessMessagesPerCPU*runtime.GOMAXPROCS(0))
	})
	return wait
}

// Run dispatches until ctx ends or, with untilIdle, nothing is due or in flight.
func (d *Dispatcher) Run(ctx context.Context, untilIdle bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer d.batching.Wait()
	defer cancel()
	d.batching.Go(func() { d.waker.Run(ctx) })

	timer := time.NewTimer(0)
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.wake:
		case <-timer.C:
		}
		wait, done := d.step(ctx, untilIdle)
		if done {
			return
		}
		timer.Reset(wait)
	}
}

// step takes a turn, and says how long the loop may then sleep.
func (d *Dispatcher) step(ctx context.Context, untilIdle bool) (wait time.Duration, done bool) {
	d.turning.Lock()
	defer d.turning.Unlock()
	if pause := time.Until(d.failedUntil); pause > 0 {
		return pause, false
	}
	d.turn(ctx)
	if untilIdle {
		return min(d.nextTurn(), idleCheckEvery), d.idle(ctx)
	}
	return d.nextTurn(), false
}

func (d *Dispatcher) turn(ctx context.Context) {
	d.mu.Lock()
	in := d.inbox
	d.inbox = inbox{}
	d.mu.Unlock()

	if in.plan != nil {
		d.adopt(in.plan)
		in.reset = true
	}
	if in.nodes > 0 {
		d.nodes = in.nodes
	}
	for _, b := range in.batched {
		d.finishBatch(b)
	}
	d.mark(in.due)
	if len(in.batched) > 0 || len(in.due) > 0 || d.Pool.Busy() {
		d.workedAt = time.Now()
	}

	d.turnBegan = time.Now()
	d.turnedAt = d.Store.At(d.turnBegan)
	d.look(ctx, in)
	d.startBatches(ctx)
	d.claim(ctx)
}

func (d *Dispatcher) adopt(next *plan.Plan) {
	d.plan, d.classes, d.classIDs, d.lines, d.quantum = next, nil, nil, map[workitem.Line]*line{}, defaultQuantum
	for _, compiled := range next.Classes {
		c := &class{Class: compiled}
		for i, bulk := range []bool{false, true} {
			c.unrouted[i] = &line{floor: workitem.Mark{Line: workitem.Line{Class: c.ID, Bulk: bulk}}}
			d.lines[c.unrouted[i].floor.Line] = c.unrouted[i]
			for _, route := range c.Routes {
				key := workitem.Line{Class: c.ID, Channel: route.Channel.Name, Bulk: bulk}
				d.lines[key] = &line{route: route, floor: workitem.Mark{Line: key}}
			}
		}
		d.classes, d.classIDs = append(d.classes, c), append(d.classIDs, c.ID)
		if quantum := deliver.Distributor(c.Application, d.Node).QuantumDuration; quantum > 0 {
			d.quantum = min(d.quantum, quantum)
		}
	}
}

func (d *Dispatcher) fail(ctx context.Context, doing string, err error) {
	if ctx.Err() == nil {
		d.Trouble(doing, err)
		d.workedAt, d.failedUntil = time.Now(), time.Now().Add(failurePause)
	}
}

// nextTurn is how long the loop may sleep if nothing wakes it. A line that is
// due and was not claimed waits for the pool, which says when it has room.
func (d *Dispatcher) nextTurn() time.Duration {
	local := time.Now()
	now, wait := d.Store.At(local), d.surveyAt.Sub(local)
	for _, c := range d.classes {
		if c.arrivals != 0 && c.restUntil.After(d.turnBegan) {
			wait = min(wait, c.restUntil.Sub(local))
		}
	}
	for _, l := range d.lines {
		switch {
		case l.due.IsZero():
		case l.due.After(d.turnedAt):
			wait = min(wait, l.due.Sub(now))
		case l.retry && !l.restUntil.IsZero():
			wait = min(wait, l.restUntil.Sub(local))
		}
	}
	return wait
}

const idleCheckEvery = 20 * time.Millisecond

// idle reports whether nothing that this node could deliver is due or in flight.
func (d *Dispatcher) idle(ctx context.Context) bool {
	if time.Now().Before(d.idleCheck) || d.Pool.Busy() || slices.ContainsFunc(d.classes, func(c *class) bool { return c.batching }) {
		return false
	}
	d.idleCheck = time.Now().Add(idleCheckEvery)
	var lines []workitem.Mark
	for _, l := range d.lines {
		if l.route == nil || !d.Pool.Held(l.route) {
			lines = append(lines, l.floor)
		}
	}
	idle, err := d.Store.Idle(ctx, d.classIDs, lines)
	if err != nil {
		d.fail(ctx, "looking for work", err)
	}
	return idle && err == nil
}
