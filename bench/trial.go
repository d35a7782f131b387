package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// system is what differs between us and River.
type system interface {
	// insertMany publishes the ids from from up to to, with COPY.
	insertMany(from, to int) error
	// insert publishes one id to the last class, in tx or else in a transaction of its own.
	insert(tx pgx.Tx, seq int) error
	// unfinishedSQL tells cheaply whether any outcome is yet to be committed.
	unfinishedSQL() string
	// tallySQL counts the notifications by status, in our words.
	tallySQL() string
}

// trial is one run of one side of a workload.
type trial struct {
	workload
	options  options
	side     side
	ctx      context.Context
	abort    context.CancelCauseFunc
	dir      string
	url      string
	db       *pgxpool.Pool
	receiver *receiver
	system   system
	workers  []*process
	closers  []func()

	mu  sync.Mutex
	log []string // the children's last lines
}

func runTrial(ctx context.Context, o options, w workload, s side, serverURL string) ([]figure, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("not finished after %v", o.timeout))
	defer cancel()
	t := &trial{workload: w, options: o, side: s}
	t.ctx, t.abort = context.WithCancelCause(ctx)
	defer func() {
		t.abort(nil)
		for _, closer := range slices.Backward(t.closers) {
			closer()
		}
	}()
	figures, err := t.run(serverURL)
	if err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		return nil, errors.Join(err, context.Cause(t.ctx), errors.New(strings.Join(t.log, "")))
	}
	return figures, nil
}

func (t *trial) run(serverURL string) (_ []figure, err error) {
	if t.protocol == "" {
		return t.measure(t)
	}
	if t.dir, err = os.MkdirTemp("", "distributor-bench-"); err != nil {
		return nil, err
	}
	t.onClose(func() { _ = os.RemoveAll(t.dir) })
	if t.protocol != file {
		if t.receiver, err = startReceiver(t); err != nil {
			return nil, err
		}
	}
	if t.side == ceiling {
		return measureCeiling(t)
	}
	if err := t.createDatabase(serverURL); err != nil {
		return nil, err
	}
	switch t.side {
	case rival:
		t.system, err = startRiver(t)
	case plain:
		t.measure = measurePlain
		t.system, err = startPlain(t)
	default:
		t.system, err = startOurs(t)
	}
	if err != nil {
		return nil, err
	}
	// No run pays for the writes of the one before.
	if _, err := t.db.Exec(t.ctx, "CHECKPOINT"); err != nil {
		return nil, err
	}
	return t.measure(t)
}

func (t *trial) onClose(closer func()) { t.closers = append(t.closers, closer) }

func (t *trial) logged(line string) {
	if t.options.verbose {
		fmt.Fprint(os.Stderr, line)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.log = append(t.log[max(0, len(t.log)-4):], line)
}

func (t *trial) createDatabase(serverURL string) error {
	admin, err := pgx.Connect(t.ctx, serverURL)
	if err != nil {
		return err
	}
	t.onClose(func() {
		// If this fails, the next trial's CREATE says so.
		_, _ = admin.Exec(context.Background(), "DROP DATABASE IF EXISTS bench WITH (FORCE)")
		_ = admin.Close(context.Background())
	})
	if _, err := admin.Exec(t.ctx, "CREATE DATABASE bench"); err != nil {
		return err
	}
	address, err := url.Parse(serverURL)
	if err != nil {
		return err
	}
	address.Path = "/bench"
	t.url = address.String()
	if t.db, err = pgxpool.New(t.ctx, fmt.Sprintf("%s&pool_max_conns=%d", t.url, writers+2)); err != nil {
		return err
	}
	t.onClose(t.db.Close)
	return nil
}

func (t *trial) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
}

// pollWhile waits until the query says false. It looks less often as time
// passes, so that neither its load nor its lateness reaches 1% of a run.
func (t *trial) pollWhile(query string) error {
	for start := time.Now(); ; {
		var more bool
		if err := t.db.QueryRow(t.ctx, query).Scan(&more); err != nil || !more {
			return err
		}
		if err := t.sleep(max(2*time.Millisecond, time.Since(start)/200)); err != nil {
			return err
		}
	}
}

// finish waits until the receiver has accepted that many ids and every outcome is committed.
func (t *trial) finish(accepted int) error {
	if t.receiver != nil {
		if _, err := t.receiver.await(accepted); err != nil {
			return err
		}
	}
	return t.pollWhile(t.system.unfinishedSQL())
}

// verify checks that ids 0 to n-1 all arrived, and that the database agrees.
func (t *trial) verify(n, probes int) error {
	if err := t.checkArrivals(n); err != nil {
		return err
	}
	return t.checkTally(map[string]int{"delivered": n + probes})
}

func (t *trial) checkArrivals(n int) error {
	switch {
	case t.receiver != nil:
		return t.receiver.check(n)
	case t.side == rival:
		return nil // Its empty job leaves no trace.
	}
	return checkFile(t.outputFile(), n)
}

func (t *trial) checkTally(want map[string]int) error {
	rows, _ := t.db.Query(t.ctx, t.system.tallySQL()) // ForEachRow reports its error.
	got, status, count := map[string]int{}, "", 0
	if _, err := pgx.ForEachRow(rows, []any{&status, &count}, func() error { got[status] = count; return nil }); err != nil {
		return err
	}
	if !maps.Equal(got, want) {
		return fmt.Errorf("the database has %v, not %v", got, want)
	}
	return nil
}
