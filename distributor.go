// Package distributor delivers the notifications that applications insert into
// PostgreSQL. It is the engine of the distributor command, and a Go program can
// embed it, with protocols and formatters of its own.
//
// A definition comes from [adf.Load], or is built as Go values. [Open] creates
// its tables, and [Engine.Run] delivers.
package distributor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"distributor/adf"
	"distributor/eventlog"
	"distributor/format"
	"distributor/internal/deliver"
	"distributor/internal/dispatch"
	"distributor/internal/governor"
	"distributor/internal/pgdb"
	"distributor/internal/plan"
	"distributor/internal/version"
	"distributor/protocol"
	"distributor/workitem"
)

// Options configure an [Engine].
type Options struct {
	// DatabaseURL is a PostgreSQL connection string. It is required.
	DatabaseURL string
	// Node names this process in diagnostics, and picks its Distributor
	// element. The default is the host name.
	Node string
	// Log takes the events. The default is JSON lines on standard error.
	Log *zerolog.Logger
	// NoApply leaves the database's schema as it is, so that the role needs no
	// right to change it. The definition must have been applied already.
	NoApply bool
	// Protocols and Formatters are the program's own, beside the built-in ones.
	Protocols  []protocol.Driver
	Formatters []format.Driver
}

// An Engine is one node. Any number may run against one database.
type Engine struct {
	options Options
	log     zerolog.Logger
	trouble troubleLog

	// Publishers over HTTP have their own connections, and so has delivery, so
	// that neither can starve the operators or the other.
	db, requests *pgdb.DB

	store      *workitem.Store
	governor   *governor.Governor
	pool       *deliver.Pool
	dispatcher *dispatch.Dispatcher
	// signalled asks for a renewal at once.
	signalled chan struct{}

	plan    atomic.Pointer[plan.Plan]
	reloads sync.Mutex
}

const poolSize = 8

// Open checks the definition, connects to the database and applies the
// definition to it. Notifications can be published as soon as it returns. The
// caller must call [Engine.Close].
func Open(ctx context.Context, instance *adf.Instance, options Options) (_ *Engine, err error) {
	if options.DatabaseURL == "" {
		return nil, errors.New("distributor: Options.DatabaseURL is empty")
	}
	hostname, _ := os.Hostname() // Any name will do.
	options.Node = cmp.Or(options.Node, hostname, "node")
	e := &Engine{options: options, signalled: make(chan struct{}, 1)}
	e.log = *cmp.Or(options.Log, new(zerolog.New(os.Stderr).With().Timestamp().Logger()))
	e.trouble.log = e.log
	defer func() {
		if err != nil {
			err = errors.Join(err, e.Close())
		}
	}()

	compiled, err := e.compile(instance)
	if err != nil {
		return nil, err
	}
	e.plan.Store(compiled)

	node := workitem.Node{ID: uuid.New(), Name: options.Node, Version: version.String()}
	if e.db, err = pgdb.Connect(ctx, options.DatabaseURL, workitem.SessionName(node.ID), poolSize); err != nil {
		return nil, err
	}
	if e.requests, err = e.db.DurableSibling(ctx, poolSize); err != nil {
		return nil, err
	}
	if e.store, err = workitem.Open(ctx, e.db, node); err != nil {
		return nil, err
	}
	if err = e.bind(ctx, compiled); err != nil {
		return nil, err
	}
	e.wire(node)
	e.adopt(compiled)
	return e, nil
}

func (e *Engine) wire(node workitem.Node) {
	failures := eventlog.New(e.log)
	e.governor = governor.New(governor.Options{
		DB: e.requests, Log: e.log, Node: node.ID, NodeName: node.Name,
		Delivery: func() governor.DeliveryFigures { return e.pool.Figures() },
		Changed:  func() { go e.pool.GateChanged() },
	})
	e.pool = deliver.New(deliver.Options{
		Store: e.store, Node: node.Name, Governor: e.governor, Log: e.log, Failures: failures, Trouble: e.trouble.report,
		Hungry:   func() { e.dispatcher.Hungry() },
		Released: func(mark workitem.Mark) { e.dispatcher.Due(mark) },
	})
	e.dispatcher = dispatch.New(dispatch.Options{
		Store: e.store, Node: node.Name, Pool: e.pool, Failures: failures, Trouble: e.trouble.report, Signalled: e.renewNow,
	})
}

func (e *Engine) compile(instance *adf.Instance) (*plan.Plan, error) {
	compiled, problems := plan.Compile(instance, plan.Drivers{Protocols: e.options.Protocols, Formatters: e.options.Formatters})
	if err := problems.Err(); err != nil {
		_ = compiled.Close() // Nothing has been sent through it.
		return nil, err
	}
	return compiled, nil
}

func (e *Engine) bind(ctx context.Context, compiled *plan.Plan) error {
	if e.options.NoApply {
		return compiled.Bind(ctx, e.db)
	}
	return compiled.Apply(ctx, e.db)
}

// adopt puts a plan in force. The returned function waits until the one before
// it is out of use.
func (e *Engine) adopt(compiled *plan.Plan) (wait func()) {
	var marks []governor.ChannelMarks
	for _, channel := range compiled.Channels {
		if channel.PauseAt > 0 {
			marks = append(marks, governor.ChannelMarks{Channel: channel.Name, PauseAt: channel.PauseAt, ResumeAt: channel.ResumeAt})
		}
	}
	e.governor.Configure(compiled.Instance.Throttling, marks)
	e.plan.Store(compiled)
	return e.dispatcher.Configure(compiled)
}

// Reload applies a new definition and switches to it between messages, losing
// and repeating nothing. After an error the old definition stays in force.
func (e *Engine) Reload(ctx context.Context, instance *adf.Instance) error {
	e.reloads.Lock()
	defer e.reloads.Unlock()
	compiled, err := e.compile(instance)
	if err != nil {
		return err
	}
	if err := e.bind(ctx, compiled); err != nil {
		_ = compiled.Close() // Nothing has been sent through it.
		return err
	}
	old := e.plan.Load()
	outOfUse := e.adopt(compiled)
	e.renewNow()
	go func() {
		outOfUse()
		if err := old.Close(); err != nil {
			e.log.Warn().Str("event", "channel_close_failed").Err(err).Msg("closing the channels of the old definition")
		}
	}()
	return nil
}

// Close closes the channels and the connections. Call it after Run has returned.
func (e *Engine) Close() (err error) {
	if compiled := e.plan.Load(); compiled != nil {
		if err = compiled.Close(); err != nil {
			err = fmt.Errorf("closing the channels: %w", err)
		}
	}
	if e.db != nil {
		// A database that has gone silent must not keep the process alive.
		defer time.AfterFunc(time.Second, e.db.Sever).Stop()
	}
	if e.store != nil {
		e.store.Close()
	}
	for _, db := range []*pgdb.DB{e.requests, e.db} {
		if db != nil {
			db.Close()
		}
	}
	return err
}
