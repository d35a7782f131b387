package pgdb

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Durability says whether a commit waits for the disk and any synchronous standby.
type Durability bool

const (
	// Durable commits as the server is set to, but never below a local flush.
	Durable Durability = true
	// Repeatable is for work that is simply done again if a crash undoes it.
	// A later Durable commit flushes it too.
	Repeatable Durability = false
)

// settings protect short statements from the server's defaults: compiling or
// parallelising them costs more than running them. The time-outs keep a stalled
// node from holding locks, and a user's lock from holding a node. $1 is the
// Durability, and $2 says whether they end with the transaction.
const settings = `SELECT set_config('jit', 'off', $2),
	set_config('max_parallel_workers_per_gather', '0', $2),
	set_config('lock_timeout', '2s', $2),
	set_config('idle_in_transaction_session_timeout', '5s', $2),
	set_config('synchronous_commit', CASE WHEN NOT $1 THEN 'off'
		ELSE replace(current_setting('synchronous_commit'), 'off', 'on') END, $2)`

const begin = "BEGIN ISOLATION LEVEL READ COMMITTED"

// A Tx is a READ COMMITTED transaction whose statements travel together: those
// queued are sent by Flush, or with the commit.
type Tx struct {
	pgx.Batch
	conn *pgx.Conn
	// implicit says that no BEGIN is needed unless there is a second round trip.
	implicit bool
}

// Flush sends the queued statements and runs their result callbacks.
func (tx *Tx) Flush(ctx context.Context) error {
	if tx.implicit {
		tx.implicit = false
		tx.QueuedQueries = slices.Insert(tx.QueuedQueries, 0, &pgx.QueuedQuery{SQL: begin})
	}
	return tx.send(ctx)
}

func (tx *Tx) send(ctx context.Context) error {
	batch := tx.Batch
	tx.Batch = pgx.Batch{}
	return tx.conn.SendBatch(ctx, &batch).Close()
}

// Conn returns the connection, for statements that cannot be queued. Call Flush first.
func (tx *Tx) Conn() *pgx.Conn { return tx.conn }

// Transact runs work in a transaction, and commits unless it returns an error.
// If work only queues statements, all of it takes one round trip.
func (db *DB) Transact(ctx context.Context, durability Durability, work func(*Tx) error) error {
	if db.durable && durability == Durable {
		return db.transact(ctx, true, work)
	}
	return db.transact(ctx, false, func(tx *Tx) error {
		tx.Queue(settings, bool(durability), true)
		return work(tx)
	})
}

func (db *DB) transact(ctx context.Context, implicit bool, work func(*Tx) error) error {
	conn, err := db.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	return transactOn(ctx, conn.Conn(), implicit, work)
}

func transactOn(ctx context.Context, conn *pgx.Conn, implicit bool, work func(*Tx) error) (err error) {
	tx := &Tx{conn: conn, implicit: implicit}
	if !implicit {
		tx.Queue(begin)
	}
	if err = work(tx); err == nil {
		if !tx.implicit {
			tx.Queue("COMMIT")
		}
		err = tx.send(ctx)
	}
	if err != nil && !tx.conn.IsClosed() && tx.conn.PgConn().TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		// If this fails, the pool discards the connection.
		_, _ = tx.conn.Exec(ctx, "ROLLBACK")
	}
	return err
}

// State returns the SQLSTATE of err, or "" if the server did not report it.
func State(err error) string {
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reported.Code
	}
	return ""
}

// Within returns a Tx for the transaction that conn is already in. The caller ends it.
func Within(conn *pgx.Conn) *Tx { return &Tx{conn: conn} }

// Try flushes what queue adds, under a savepoint, so that the transaction
// outlives an error in it.
func (tx *Tx) Try(ctx context.Context, queue func()) error {
	// Statements are prepared before any is run, so the savepoint goes ahead.
	tx.Queue("SAVEPOINT try")
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	queue()
	tx.Queue("RELEASE try")
	err := tx.Flush(ctx)
	if State(err) != "" {
		_, _ = tx.conn.Exec(ctx, "ROLLBACK TO try; RELEASE try") // If this fails, so does the next statement.
	}
	return err
}
