// Package governor is the I/O around package throttle: it measures a node and
// its database, stores and logs what follows, and holds publishers back.
package governor

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"distributor/internal/pgdb"
	"distributor/throttle"
)

// Options are what a [Governor] works with.
type Options struct {
	// DB is the pool whose waits are watched. The governor's own queries use
	// other connections.
	DB  *pgdb.DB
	Log zerolog.Logger
	// Node is the id of the node's row in node_leases.
	Node     uuid.UUID
	NodeName string
	// Settings is nil for the defaults.
	Settings *throttle.Settings
	// Delivery is called a few times a second. It may be nil.
	Delivery func() DeliveryFigures
	// Changed is called after the gate changes, and must not block. It may be nil.
	Changed func()
}

// DeliveryFigures is a sample of the delivery threads.
type DeliveryFigures struct {
	// Incoming and Outgoing are running totals of the notifications handed to the
	// threads and of outcomes, without those of the slowest destination.
	Incoming, Outgoing uint64
	// InProcess messages, of at most Bound, have no committed outcome.
	InProcess, Bound int
}

// ChannelMarks are the backlogs between which a channel's publishers are refused.
type ChannelMarks struct {
	Channel           string
	PauseAt, ResumeAt int
}

// A Gate is what the delivery threads must do.
type Gate struct {
	// State is a [throttle.State].
	State int
	// Delay is the wait between sends to one destination.
	Delay time.Duration
	// Threads is the share of the usual work items to run: above 0, at most 1.
	Threads float64
	// Dehydrate asks for prefetched work to be handed back and caches dropped.
	Dehydrate bool
}

// Status is a node's throttling, for metrics.
type Status struct {
	*throttle.Report
	// Latency is the database's average.
	Latency time.Duration
	// BackOffs counts the times that a client was told to wait.
	BackOffs uint64
	// Refusals counts the requests that host throttling turned away.
	Refusals uint64
}

// A Governor throttles one node. It is safe for concurrent use.
type Governor struct {
	options Options

	configuration atomic.Pointer[configuration]
	report        atomic.Pointer[throttle.Report]
	overrides     atomic.Pointer[overrides]
	sizes         atomic.Pointer[sizes]
	// sampleNow and storeNow each cut a loop's sleep short.
	sampleNow, storeNow chan struct{}

	clientsMu sync.Mutex
	clients   throttle.Clients
	// slow says that the database is slow enough for back-offs, or just was.
	slow atomic.Bool

	offered, committed, refusals atomic.Uint64
	publishers                   publishers
}

type configuration struct {
	settings *throttle.Settings
	marks    []ChannelMarks
}

// New returns a governor that throttles nothing until it runs.
func New(options Options) *Governor {
	if options.Delivery == nil {
		options.Delivery = func() DeliveryFigures { return DeliveryFigures{} }
	}
	if options.Changed == nil {
		options.Changed = func() {}
	}
	g := &Governor{options: options, sampleNow: make(chan struct{}, 1), storeNow: make(chan struct{}, 1)}
	g.Configure(options.Settings, nil)
	g.overrides.Store(&overrides{})
	g.sizes.Store(&sizes{})
	g.report.Store(new(throttle.Host).Step(time.Now(), g.configuration.Load().settings, throttle.Figures{}))
	return g
}

// Configure replaces the settings, nil for the defaults, and the channels' marks.
func (g *Governor) Configure(settings *throttle.Settings, marks []ChannelMarks) {
	if settings == nil {
		settings = throttle.DefaultSettings()
	}
	marks = slices.DeleteFunc(slices.Clone(marks), func(m ChannelMarks) bool { return m.PauseAt <= 0 })
	g.configuration.Store(&configuration{settings, marks})
	g.clientsMu.Lock()
	defer g.clientsMu.Unlock()
	g.clients.Settings = settings
}

// Run samples the node and the database until ctx ends. While the database is
// away, it goes on with what it last knew of it.
func (g *Governor) Run(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { g.sample(ctx) })

	db, err := g.options.DB.Sibling(ctx, 2)
	if err != nil {
		g.options.Log.Error().Str("event", "throttle_unavailable").Err(err).Msg("throttling cannot watch the database")
		return
	}
	loops.Go(func() { g.scan(ctx, db) })
	g.exchange(ctx, db)
	loops.Wait()
	db.Close()
}

// Gate returns what the delivery threads must do now.
func (g *Governor) Gate() Gate { return gateOf(g.report.Load()) }

func gateOf(r *throttle.Report) Gate {
	d := &r.Delivery
	return Gate{State: int(d.State), Delay: d.Delay, Threads: d.Share, Dehydrate: d.Dehydrate}
}

// Status returns the latest sample.
func (g *Governor) Status() Status {
	g.clientsMu.Lock()
	defer g.clientsMu.Unlock()
	return Status{g.report.Load(), g.clients.Latency(time.Now()), g.clients.BackOffs(), g.refusals.Load()}
}

// Observe notes a client's database operation on some rows. One with no client
// is never throttled, and only tells the latency.
func (g *Governor) Observe(client string, took time.Duration, rows int) {
	g.clientsMu.Lock()
	defer g.clientsMu.Unlock()
	now := time.Now()
	g.clients.Observe(now, took, rows)
	if client != "" {
		g.clients.Operate(now, client)
	}
	g.noteSlowness(now)
}

// Request counts an operation that a client is about to start, or else returns
// how long the client must still wait.
func (g *Governor) Request(client string) time.Duration {
	g.clientsMu.Lock()
	defer g.clientsMu.Unlock()
	now := time.Now()
	wait := g.clients.Wait(now, client)
	if wait == 0 {
		g.clients.Operate(now, client)
	}
	return wait
}

func (g *Governor) noteSlowness(now time.Time) {
	slow := g.clients.BackOff(now) > 0
	if g.slow.Swap(slow) == slow {
		return
	}
	message := "the database has recovered; clients no longer back off"
	if slow {
		message = "the database is slow; greedy clients back off"
	}
	g.options.Log.Info().Str("event", "back_off_changed").Bool("active", slow).
		Float64("latency_ms", milliseconds(g.clients.Latency(now))).
		Float64("threshold_ms", milliseconds(g.clients.Settings.LatencyThreshold)).Msg(message)
}

// sleep waits for a while or for wake, and reports whether ctx goes on.
func sleep(ctx context.Context, while time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(while):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
