// Package workitem moves notifications through Postgres. In the order of one
// notification's path:
//
//   - wake.go and survey.go notice that it has arrived;
//   - batch.go, group.go, route.go and cut.go put it in a work item;
//   - claim.go leases the work item, and load.go reads its rows;
//   - record.go and outcome.go commit what became of it.
//
// lease.go keeps the node's leases alive. No transaction stays open across a send.
package workitem

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"distributor/internal/pgdb"
)

// A Store is one node's access to the queue. It is safe for concurrent use.
type Store struct {
	db *pgdb.DB
	// work batches, claims and reads. Recording outcomes and renewing leases have
	// their own connections, so as to wait for nothing else.
	work, outcomes, leases *pgdb.Hot

	node Node
	// skew is how far the database's clock is ahead of this machine's.
	skew atomic.Int64

	// These count the renewals in a row that got no answer, and the surveys in a
	// row that ran out of time.
	unanswered, slowSurveys int

	held  heldLeases
	loads loadGroups
}

// A Node is one running process.
type Node struct {
	// ID is new at each start.
	// As a uuid.UUID it would reach Postgres by way of text.
	ID [16]byte
	// Name and Version are for diagnostics.
	Name, Version string
}

// SessionName is the application_name of a node's connections, by which other
// nodes can end them if it freezes while it holds locks.
func SessionName(node uuid.UUID) string { return "distributor " + node.String() }

// Open returns a store on db, whose connections must carry the [SessionName].
func Open(ctx context.Context, db *pgdb.DB, node Node) (*Store, error) {
	work, workErr := db.Hot(ctx, 8, pgdb.Repeatable)
	outcomes, outcomesErr := db.Hot(ctx, 3, pgdb.Durable)
	leases, leasesErr := db.Hot(ctx, 3, pgdb.Repeatable)
	if err := cmp.Or(workErr, outcomesErr, leasesErr); err != nil {
		return nil, err
	}
	return &Store{db: db, work: work, outcomes: outcomes, leases: leases, node: node}, nil
}

// Close closes the connections that Open made.
func (s *Store) Close() {
	s.work.Close()
	s.outcomes.Close()
	s.leases.Close()
}

// Now estimates the database's clock, by which all schedules run.
func (s *Store) Now() time.Time { return s.At(time.Now()) }

// At converts a reading of this machine's clock to the database's.
func (s *Store) At(local time.Time) time.Time { return local.Add(time.Duration(s.skew.Load())) }

// Limits on one transaction, past which its connection is taken to be dead.
const (
	briefly   = 5 * time.Second
	patiently = 10 * time.Minute
)

// A transactor is a pool or a session.
type transactor interface {
	Transact(context.Context, func(*pgdb.Tx) error) error
}

// transact runs work within the time limit.
func transact(ctx context.Context, pool transactor, limit time.Duration, work func(context.Context, *pgdb.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return pool.Transact(ctx, func(tx *pgdb.Tx) error { return work(ctx, tx) })
}
