package workitem

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"distributor/internal/idset"
	"distributor/internal/pgdb"
	"distributor/internal/plan"
)

// batchSize is about the most notifications routed at once. A transaction of up
// to that many is never split between batches.
const batchSize = 20_000

// A BatchRequest says where a class may have work to batch.
type BatchRequest struct {
	// Class is the class to batch.
	Class *plan.Class
	// Arrivals is the oldest transaction that may have arrivals, or 0 for none.
	Arrivals uint64
	// Floors are those of the class's two unrouted lines.
	Floors [2]Mark
	// Nodes is how many nodes share the work.
	Nodes int
}

// Batched is what came of a [BatchRequest].
type Batched struct {
	// Busy says that another node is batching the class, so nothing was done.
	Busy bool
	// Arrivals is where more arrivals may be found, or 0.
	Arrivals uint64
	// Arrived counts the notifications that were taken from the arrivals.
	Arrived int
	// Due says which lines have work, and when.
	Due []Mark
	// Unroutable are the notifications that failed.
	Unroutable []Failure
}

// A Failure is notifications that failed for one reason.
type Failure struct {
	// IDs are the notifications.
	IDs idset.Set
	// Reason is what the user is told.
	Reason string
}

// A source is notifications on their way into a batch, with what they carry
// into their work items.
type source struct {
	ids idset.Set
	lineage
	// publishedAt is set unless they were already put off until they are due.
	publishedAt time.Time
}

type lineage struct {
	Bulk       bool      `json:"bulk,omitzero"`
	Requeued   bool      `json:"requeued,omitzero"`
	Generation int32     `json:"generation,omitzero"`
	AgeFrom    time.Time `json:"age_from,omitzero"`
}

// A batcher is the state of one batching transaction.
type batcher struct {
	BatchRequest
	tx      *pgdb.Tx
	now     time.Time
	sources []source
	queued  []queueRow
	result  Batched
	// anyChannel lets a preview leave the channel out where a publisher could not.
	anyChannel bool
}

// Batch turns what is due in a class into work items, in one transaction.
func (s *Store) Batch(ctx context.Context, request BatchRequest) (Batched, error) {
	b := &batcher{BatchRequest: request}
	limit := 6 * briefly
	if request.Class.Digest {
		limit = patiently
	}
	err := transact(ctx, s.work, limit, func(ctx context.Context, tx *pgdb.Tx) error {
		b.tx = tx
		gather := b.gather
		if b.Class.Digest {
			gather = b.gatherDigests
		}
		if err := gather(ctx); err != nil || b.result.Busy {
			return err
		}
		for _, source := range b.merged() {
			if err := b.route(ctx, source); err != nil {
				return err
			}
		}
		return b.store(ctx, s.node)
	})
	return b.result, err
}

// lock queues a try at the class's lock, and a look at the clock. The statements
// that take work ask for the lock again, and do nothing without it.
func (b *batcher) lock() {
	b.tx.Queue(`SELECT NOT distributor.try_lock_class($1), distributor.now()`, b.Class.ID).QueryRow(func(row pgx.Row) error {
		return row.Scan(&b.result.Busy, &b.now)
	})
}

// gather takes one batch of the class's arrivals and due unrouted rows.
func (b *batcher) gather(ctx context.Context) error {
	b.lock()
	if b.Arrivals != 0 {
		b.takeArrivals(b.Arrivals)
	}
	b.takeUnrouted(b.Floors, int64(b.size()))
	if err := b.tx.Flush(ctx); err != nil {
		return err
	}
	if b.result.Busy {
		// The lock may have come free between two statements.
		b.tx.Queue("ROLLBACK AND CHAIN")
	}
	b.putBackExcess()
	return nil
}

func (b *batcher) takeUnrouted(floors [2]Mark, size int64) {
	b.tx.Queue(`SELECT q.pending::text, q.bulk, q.requeued, q.generation, q.age_from,
			CASE WHEN q.waiting IS NULL AND NOT q.requeued THEN q.created_at END, q.due_at
		FROM (VALUES (false, $2::timestamptz), (true, $3)) line (bulk, floor), distributor.take_unrouted($1, line.bulk, line.floor, $4) q
		WHERE (SELECT distributor.try_lock_class($1))`,
		b.Class.ID, floors[0].At, floors[1].At, size).Query(func(rows pgx.Rows) error {
		var s source
		var due time.Time
		_, err := pgx.ForEachRow(rows, []any{&s.ids, &s.Bulk, &s.Requeued, &s.Generation, orZero{&s.AgeFrom}, orZero{&s.publishedAt}, &due}, func() error {
			// It may have come due since the clock was read.
			b.now = Latest(b.now, due)
			b.sources = append(b.sources, s)
			return nil
		})
		return err
	})
}

func (b *batcher) takeArrivals(from uint64) {
	b.tx.Queue(`SELECT more, ids::text, published_at, committed_at FROM distributor.take_arrivals($1, $2, $3, $4)
		WHERE (SELECT distributor.try_lock_class($1))`,
		b.Class.ID, from, b.size(), b.Class.Digest).Query(func(rows pgx.Rows) error {
		var more *uint64
		var s source
		_, err := pgx.ForEachRow(rows, []any{&more, &s.ids, orZero{&s.publishedAt}, orZero{&s.AgeFrom}}, func() error {
			if more != nil {
				b.result.Arrivals = *more
			} else {
				b.result.Arrived += s.ids.Len()
				b.sources = append(b.sources, s)
			}
			return nil
		})
		return err
	})
}

// size is batchSize, rounded up to whole work items.
func (b *batcher) size() int {
	each := max(b.Class.BatchSize, 1)
	return min((batchSize+each-1)/each*each, math.MaxInt32)
}

// putBackExcess keeps one batch of the huge transactions, and queues the rest
// in pieces, so that small ones are not kept waiting.
func (b *batcher) putBackExcess() {
	room := b.size()
	for i := range b.sources {
		s := &b.sources[i]
		if s.Bulk = s.Bulk || s.Requeued && s.ids.Len() > b.size(); !s.Bulk {
			continue
		}
		var excess idset.Set
		s.ids, excess = s.ids.Cut(room)
		room -= s.ids.Len()
		for piece := range excess.Chunks(10*b.size(), batchSize) {
			b.queue(queueRow{Pending: piece, lineage: s.lineage})
		}
	}
}

// merged joins the sources whose notifications can share a work item.
func (b *batcher) merged() []source {
	var order []lineage
	sets := map[lineage][]idset.Set{}
	ageFrom := map[lineage]time.Time{}
	for _, s := range b.sources {
		key := s.lineage
		key.AgeFrom = s.AgeFrom.Truncate(time.Second).UTC()
		if b.Class.ExpirationAge == 0 && !s.Requeued && !b.Class.Digest {
			key.AgeFrom, s.AgeFrom = time.Time{}, time.Time{}
		}
		if len(s.ids) == 0 {
			continue
		}
		if sets[key] == nil {
			order = append(order, key)
		}
		sets[key], ageFrom[key] = append(sets[key], s.ids), Latest(ageFrom[key], s.AgeFrom)
	}
	var merged []source
	for _, key := range order {
		s := source{ids: idset.Union(sets[key]...), lineage: key}
		s.AgeFrom = ageFrom[key]
		merged = append(merged, s)
	}
	return merged
}

// store writes what the batch came to.
func (b *batcher) store(ctx context.Context, node Node) error {
	const rowsAtOnce = 2000
	lines := map[Line]bool{}
	for _, row := range b.queued {
		lines[Line{b.Class.ID, row.Channel, row.Bulk}] = true
	}
	if len(b.queued) > 0 {
		b.tx.Queue(`SELECT nextval('distributor.batch_ids')`)
	}
	for rows := range slices.Chunk(b.queued, rowsAtOnce) {
		b.tx.Queue(`SELECT distributor.add_to_queue($1, currval('distributor.batch_ids'))`, rows)
		if len(rows) == rowsAtOnce {
			if err := b.tx.Flush(ctx); err != nil {
				return err
			}
		}
	}

	var failed journal
	for _, failure := range b.result.Unroutable {
		for id := range failure.IDs.All() {
			failed.add(Outcome{ID: id, Status: Failed, Reply: failure.Reason, Finished: b.now})
		}
	}
	if entries := failed.close(entryHeader{Class: b.Class.ID, Node: node.Name, Definition: b.Class.Hash}); len(entries) > 0 {
		b.tx.Queue(`SELECT distributor.add_outcomes($1)`, entries)
	}

	for line := range lines {
		if line.Channel != "" {
			b.result.Due = append(b.result.Due, Mark{line, b.now})
		}
	}
	if len(b.queued) > b.Nodes && b.Nodes > 1 {
		b.tx.Queue(`SELECT pg_notify('distributor', 'signal')`)
	}
	peek(b.tx, b.Floors[:], &b.result.Due)
	return nil
}
