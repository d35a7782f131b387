// Package pgdb opens connection pools that behave alike on a direct connection
// and behind a transaction pooler, and runs transactions in few round trips.
package pgdb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A DB is a pool of connections.
type DB struct {
	*pgxpool.Pool

	// Direct says that each connection is a server session of its own, so that
	// prepared statements, LISTEN and session locks work.
	Direct bool

	// durable says that its sessions have the settings of a Durable transaction.
	durable bool
	sockets *sockets
}

const (
	connectTimeout = 5 * time.Second
	oldestVersion  = 14
)

// Connect checks that the database can be reached and used, and returns a pool
// of up to size connections that carry name in pg_stat_activity.
func Connect(ctx context.Context, url, name string, size int) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's own message can quote the password.
		return nil, errors.New("the database URL cannot be read; write postgres://user:password@host:5432/database, with special characters percent-encoded, and check any files that it names")
	}
	conn := config.ConnConfig
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	// Poolers pass on these parameters and refuse most others.
	conn.RuntimeParams["application_name"] = name
	conn.RuntimeParams["client_encoding"] = "UTF8"
	conn.RuntimeParams["DateStyle"] = "ISO"
	conn.RuntimeParams["TimeZone"] = "UTC"
	conn.RuntimeParams["standard_conforming_strings"] = "on"

	direct, err := inspect(ctx, conn)
	if err != nil {
		return nil, err
	}
	if !direct {
		conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	db := DB{Direct: direct, sockets: &sockets{open: map[*socket]struct{}{}}}
	conn.DialFunc = db.sockets.track(conn.DialFunc)
	return db.open(ctx, config, size)
}

// Sibling returns another pool on the same database, for work that must not
// wait for this one's connections.
func (db *DB) Sibling(ctx context.Context, size int) (*DB, error) {
	return db.open(ctx, db.Config(), size)
}

// DurableSibling is like [DB.Sibling], for a pool whose [Durable] transactions
// are many and short. They are spared their BEGIN and their settings.
func (db *DB) DurableSibling(ctx context.Context, size int) (*DB, error) {
	sibling, err := db.preset(ctx, size, settings, Durable)
	if err == nil {
		sibling.durable = db.Direct
	}
	return sibling, err
}

// preset opens a sibling whose sessions, if they are its own, begin with settings.
func (db *DB) preset(ctx context.Context, size int, settings string, durability Durability) (*DB, error) {
	config := db.Config()
	if db.Direct {
		config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, settings+`, set_config('default_transaction_isolation', 'read committed', $2)`, bool(durability), false)
			return err
		}
	}
	return db.open(ctx, config, size)
}

func (db *DB) open(ctx context.Context, config *pgxpool.Config, size int) (*DB, error) {
	config.MaxConns = int32(size)
	config.MaxConnIdleTime = 5 * time.Minute
	config.PingTimeout = 2 * time.Second
	// A connection that timed out would otherwise keep its place in the pool
	// while it waits for a goodbye from a server that has gone silent.
	config.BeforeClose = func(conn *pgx.Conn) {
		if conn.IsClosed() {
			_ = conn.PgConn().Conn().Close()
		}
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	return &DB{Pool: pool, Direct: db.Direct, sockets: db.sockets}, nil
}

func inspect(ctx context.Context, config *pgx.ConnConfig) (direct bool, err error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, fmt.Errorf("cannot reach the database at %s:%d; check --database-url or DATABASE_URL: %w", config.Host, config.Port, err)
	}
	defer func() { _ = conn.Close(ctx) }()

	var pid uint32
	var version int
	var encoding string
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid(), current_setting('server_version_num')::integer / 10000, current_setting('server_encoding')`,
		pgx.QueryExecModeSimpleProtocol).Scan(&pid, &version, &encoding)
	switch {
	case err != nil:
		return false, fmt.Errorf("querying the database at %s:%d: %w", config.Host, config.Port, err)
	case version < oldestVersion:
		return false, fmt.Errorf("the database runs PostgreSQL %d; %d or newer is needed", version, oldestVersion)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return false, fmt.Errorf("the database's encoding is %s, which cannot store every reply; use a UTF8 database", encoding)
	}
	// A pooler greets its clients with a process id of its own making.
	return pid == conn.PgConn().PID(), nil
}
