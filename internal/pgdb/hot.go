package pgdb

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// indexesOnly is for tables that swing between empty and huge, where a plan
// made from statistics goes bad.
const indexesOnly = settings + `, set_config('enable_seqscan', 'off', $2), set_config('enable_bitmapscan', 'off', $2),
	set_config('enable_memoize', 'off', $2), set_config('plan_cache_mode', 'force_generic_plan', $2)`

// A Hot is a pool for the statements that run all the time. They are planned
// once, on indexes alone, and all its transactions have one durability.
type Hot struct {
	db         *DB
	durability Durability
}

// Hot returns such a pool on the same database.
func (db *DB) Hot(ctx context.Context, size int, durability Durability) (*Hot, error) {
	pool, err := db.preset(ctx, size, indexesOnly, durability)
	return &Hot{pool, durability}, err
}

// Transact is like [DB.Transact].
func (h *Hot) Transact(ctx context.Context, work func(*Tx) error) error {
	return h.db.transact(ctx, h.db.Direct, func(tx *Tx) error {
		if !h.db.Direct {
			tx.Queue(indexesOnly, bool(h.durability), true)
		}
		return work(tx)
	})
}

// A Session is a connection like those of a [Hot] pool, for one goroutine to keep.
type Session struct{ *pgx.Conn }

// Session opens one. The database must be [DB.Direct].
func (h *Hot) Session(ctx context.Context) (Session, error) {
	config := h.db.Config()
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return Session{}, err
	}
	if err := config.AfterConnect(ctx, conn); err != nil {
		return Session{}, errors.Join(err, conn.Close(ctx))
	}
	return Session{conn}, nil
}

// Transact is like [DB.Transact].
func (s Session) Transact(ctx context.Context, work func(*Tx) error) error {
	return transactOn(ctx, s.Conn, true, work)
}

// Reset closes the pool's idle connections, and the others when they are released.
func (h *Hot) Reset() { h.db.Reset() }

// Close closes the pool.
func (h *Hot) Close() { h.db.Close() }
